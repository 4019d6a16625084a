"""The one matcher. RE2 decides, so no pattern can hang the server; a literal search only speeds it up."""

import re
from collections.abc import Iterator

import re2
import stringzilla

from repogate.errors import Code, Refusal
from repogate.search.literals import Needs, needs_of
from repogate.workspace.paths import show

_UNSUPPORTED = {
    r"\(\?<[=!]": "a look-behind",
    r"\(\?[=!]": "a look-ahead",
    r"\\[1-9]|\(\?P=": "a back-reference",
    r"\(\?>|[*+?]\+": "an atomic group or possessive repeat",
}


class Matcher:
    def __init__(self, query: str, *, regex: bool, case_sensitive: bool) -> None:
        if "\n" in query:
            raise Refusal(
                Code.INVALID_ARGUMENT, "A match lies within one line. Search for one line of the text."
            )
        options = re2.Options()
        options.case_sensitive = case_sensitive
        options.literal = not regex
        options.never_nl = options.never_capture = True
        options.log_errors = False
        pattern = query.encode("utf-8", "replace")
        try:
            self._pattern = re2.compile(pattern, options)
            if regex:
                self._pattern = re2.compile(b"(?m)" + pattern, options)
        except re2.error as error:
            raise _invalid(query, error.args[0]) from None
        self._needle = None if regex else pattern
        self.needs: Needs = needs_of(query) if regex else [query]
        # Sought in any case, as the pattern may have (?i) in it.
        self._clue = max((need for need in self.needs if isinstance(need, str)), key=len, default="").encode()
        self._find = stringzilla.find if case_sensitive else stringzilla.utf8_uncased_search
        # An ASCII literal is the same bytes in every encoding that we know without a byte order mark.
        self.works_on_raw_bytes = not regex and query.isascii()

    def may_match(self, text: bytes) -> bool:
        """False only if no line matches."""
        if self._needle is not None:
            return bool(self._find(text, self._needle) >= 0)
        if len(self._clue) > 1 and stringzilla.utf8_uncased_search(text, self._clue) < 0:
            return False
        return b"\r" in text or self._pattern.search(text) is not None

    def lines(self, text: bytes) -> Iterator[tuple[int, int, int]]:
        """For each matching line of UTF-8 text with LF endings: its start, its first match, its end."""
        start = 0
        while start < len(text):
            if self._needle is None:
                found = self._pattern.search(text, start)
                position = found.start() if found else -1
            else:
                position = self._find(text, self._needle, start)
            if position < 0 or (position == len(text) and text.endswith(b"\n")):
                return
            start = text.rfind(b"\n", 0, position) + 1
            end = text.find(b"\n", position)
            end = len(text) if end < 0 else end
            # Beyond ASCII the literal search folds more than git does: it takes ss for ß.
            if self._needle is None or self._is_confirmed(text[start:end]):
                yield start, position, end
            start = end + 1

    def _is_confirmed(self, line: bytes) -> bool:
        return (self.works_on_raw_bytes and line.isascii()) or self._pattern.search(line) is not None


def _invalid(query: str, reason: bytes) -> Refusal:
    for sign, feature in _UNSUPPORTED.items():
        if found := re.search(sign, query):
            problem = f"has {feature} ({found[0]}), which linear-time matching rules out"
            break
    else:
        problem = f"is invalid ({show(reason.decode('utf-8', 'replace')[:200])})"
    return Refusal(
        Code.INVALID_ARGUMENT, f"The regex {problem}. Use RE2 syntax, or regex=false for plain text."
    )
