"""The name that is sought: which definitions it means, and which lines hold it."""

import re
from functools import cached_property

import re2

from repogate.search.matcher import Matcher
from repogate.search.symbols.languages import Definition
from repogate.search.symbols.spelling import parts_of, title_of

# The range is in plain characters: the index can use only a pattern that Python reads too.
_NOT_IN_A_WORD = "[^\\w\x80-\U0010ffff]"
_PACKAGE = re.compile(rb"(?m)^(?:<\?php )?(?:package|namespace) +([\w.\\]+)")


class Name:
    """What a caller looks for: `total`, `Cart.total`, `Cart::total`, or a heading."""

    def __init__(self, written: str) -> None:
        self.written = title_of(" ".join(written.split()))
        self._parts = parts_of(re.sub(r"(?<=.)(?<!\boperator)(?<!\boperator )\(\)$", "", self.written))
        self.word = self._parts[-1]
        self.owner = self._parts[-2] if len(self._parts) > 1 else None

    def among(self, definitions: list[Definition], path: str, source: bytes) -> list[Definition]:
        """Those of a file that it means. It may start with the file's module, folders or package."""
        package = _PACKAGE.search(source) if self.owner else None
        places = {*words_of(path), *words_of(package[1].decode() if package else "")}
        return [each for each in definitions if each.kind != "impl" and self._means(each.names, places)]

    def _means(self, names: list[str], places: set[str]) -> bool:
        return (
            names[-1] == self.written
            or names[-len(self._parts) :] == self._parts
            or (self._parts[-len(names) :] == names and places.issuperset(self._parts[: -len(names)]))
        )

    @cached_property
    def matcher(self) -> Matcher:
        """Takes the lines that have its last part as a whole word."""
        before = f"(?:^|{_NOT_IN_A_WORD})" if re.match(r"\w", self.word) else ""
        after = f"(?:$|{_NOT_IN_A_WORD})" if re.search(r"\w$", self.word) else ""
        # A file may have a space after `operator`, and backticks in a heading.
        gap = "[ `]?" if re.search(r" |^operator\W", self.word) else ""
        word = gap.join(map(re2.escape, re.findall(r"\w+|\W", self.word)))
        return Matcher(before + word + after, regex=True, case_sensitive=True)


def words_of(place: str) -> list[str]:
    return re.split(r"[./\\]", place)
