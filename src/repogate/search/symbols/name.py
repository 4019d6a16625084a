"""The name that is sought: which definitions it means, and which lines hold it."""

import re
from functools import cached_property

import re2

from repogate.search.matcher import Matcher
from repogate.search.symbols.languages import SEPARATOR, Definition

# The range is in plain characters: the index can use only a pattern that Python reads too.
_NOT_IN_A_WORD = "[^\\w\x80-\U0010ffff]"


class Name:
    """What a caller looks for: `total`, `Cart.total`, `Cart::total`, or a heading."""

    def __init__(self, written: str) -> None:
        self.written = " ".join(written.split())
        self._parts = [part for part in SEPARATOR.split(self.written.removesuffix("()")) if part]
        self.word = self._parts[-1] if self._parts else self.written
        self.owner = self._parts[-2] if len(self._parts) > 1 else None

    def means(self, definition: Definition) -> bool:
        names = definition.names
        return definition.kind != "impl" and (
            names[-1] == self.written or names[-len(self._parts) :] == self._parts
        )

    @cached_property
    def matcher(self) -> Matcher:
        """Takes the lines that have its last part as a whole word."""
        before = f"(?:^|{_NOT_IN_A_WORD})" if re.match(r"\w", self.word) else ""
        after = f"(?:$|{_NOT_IN_A_WORD})" if re.search(r"\w$", self.word) else ""
        return Matcher(before + re2.escape(self.word) + after, regex=True, case_sensitive=True)
