"""The one matcher. RE2 decides, so no pattern can hang the server; a literal search only speeds it up."""

import re
from collections.abc import Iterator

import re2
import stringzilla

from repogate.deadline import checkpoint
from repogate.encoding import WIDE_BOMS
from repogate.errors import Code, Refusal
from repogate.search.literals import Needs, needs_of
from repogate.workspace.paths import show
from repogate.workspace.text import Content, is_binary

_STRETCH_BYTES = 1024  # So that a clue on every line does not cost a call of RE2 for each.
_MOST_AT_ONCE = 64 << 10
_LARGEST_PROGRAM = 10_000
_ESCAPE = re.compile(rb"(?s)\\Q.*?(?:\\E|\Z)|\\.")
_LINE_ANCHORS = {rb"\A": b"^", rb"\z": b"$"}  # Text comes in pieces, so only a line has a start and an end.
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
                pattern = _ESCAPE.sub(lambda found: _LINE_ANCHORS.get(found[0], found[0]), pattern)
                self._pattern = re2.compile(b"(?m)" + pattern, options)
        except re2.error as error:
            raise _invalid(query, error.args[0]) from None
        if regex and self._pattern.programsize > _LARGEST_PROGRAM:
            raise Refusal(Code.TOO_LARGE, "The regex would be too slow. Use lower counts in {n}, or * and +.")
        self._is_regex = regex
        self.needs: Needs = needs_of(query) if regex else [query]
        longest = max((need for need in self.needs if isinstance(need, str)), key=len, default="")
        # Text that every match holds. One letter of a regex is too common to be worth seeking.
        self._clue = b"" if regex and len(longest) < 2 else longest.encode("utf-8", "replace")
        # A regex may have (?i) in it.
        self._find = stringzilla.find if case_sensitive and not regex else stringzilla.utf8_uncased_search

    def may_match(self, raw: bytes) -> bool:
        """For bytes that are not yet decoded. False only if no line matches as it is stored."""
        # An ASCII clue is the same bytes in every encoding that we know without a byte order mark.
        if not ((self._clue.isascii() and not raw.startswith(WIDE_BOMS)) or raw.isascii()):
            return True
        if self._clue:
            return bool(self._find(raw, self._clue) >= 0)
        return b"\r" in raw or not raw.isascii() or self._search(raw, 0, len(raw)) >= 0

    def may_match_large(self, content: Content) -> bool:
        """`may_match` for a file of several blocks, if those can be read again afterwards."""
        if (
            isinstance(content.rest, Iterator)
            or is_binary(content.head)
            or not (self._clue and self._clue.isascii())
        ):
            return True
        seam = 3 * len(self._clue)  # Another case of a letter can take three bytes.
        before = b""
        for block in content.blocks():
            if self.may_match(block) or self.may_match(before + block[:seam]):
                return True
            before = block[-seam:]
        return False

    def lines(self, text: bytes) -> Iterator[tuple[int, int, int]]:
        """For each matching line of UTF-8 text with LF endings: its start, its first match, its end."""
        start = 0
        while start < len(text):
            position = (
                self._seek_regex(text, start) if self._is_regex else self._find(text, self._clue, start)
            )
            if position < 0 or (position == len(text) and text.endswith(b"\n")):
                return
            start, end = line_start(text, position), line_end(text, position)
            # Beyond ASCII the literal search folds more than git does: it takes ss for ß.
            if self._is_regex or self._is_confirmed(text[start:end]):
                yield start, position, end
            start = end + 1

    def _seek_regex(self, text: bytes, start: int) -> int:
        """RE2 reads only the lines round each clue, as the search for the clue is many times faster."""
        if not self._clue:
            return self._search(text, start, len(text))
        while start < len(text) and (clue := self._find(text, self._clue, start)) >= 0:
            end = line_end(text, clue + _STRETCH_BYTES)
            if (position := self._search(text, line_start(text, clue), end)) >= 0:
                return position
            start = end + 1
        return -1

    def _search(self, text: bytes, start: int, end: int) -> int:
        """In stretches of whole lines, as RE2 cannot be stopped within one."""
        while True:
            stop = end if end - start < _MOST_AT_ONCE else min(end, line_end(text, start + _MOST_AT_ONCE))
            if found := self._pattern.search(text, start, stop):
                return int(found.start())
            if (start := stop + 1) > end:
                return -1
            checkpoint()

    def _is_confirmed(self, line: bytes) -> bool:
        return (self._clue.isascii() and line.isascii()) or self._search(line, 0, len(line)) >= 0


def line_start(text: bytes, position: int) -> int:
    return text.rfind(b"\n", 0, position) + 1


def line_end(text: bytes, position: int) -> int:
    end = text.find(b"\n", position)
    return len(text) if end < 0 else end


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
