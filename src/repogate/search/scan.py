"""Runs the matcher over files, in bounded memory."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

import stringzilla

from repogate.deadline import checkpoint
from repogate.search.matcher import Matcher, line_end, line_start
from repogate.snapshot.base import Snapshot
from repogate.workspace.text import BLOCK_BYTES, WHOLE, Content, Parts, is_binary

_LONGEST_LINE_SHOWN = 500
_WINDOW_BEFORE, _WINDOW_AFTER = 120, 240
_OVERLAP = 8192


@dataclass(slots=True)
class Hit:
    path: str
    line: int
    text: str
    before: list[str]
    after: list[str]


class Scan:
    def __init__(self, snapshot: Snapshot, matcher: Matcher, context_lines: int = 0) -> None:
        self._snapshot = snapshot
        self._matcher = matcher
        self._context_lines = context_lines
        self.unreadable = 0

    def hits(self, paths: Iterable[str], parts: Parts = WHOLE, *, first_only: bool = False) -> Generator[Hit]:
        """In the order of the paths. Close the iterator to stop early."""
        may_match, done = self._matcher.may_match, None
        with closing(self._snapshot.read_each(paths, WHOLE if self._context_lines else parts)) as files:
            for path, content in files:
                if content is None:
                    self.unreadable += 1
                    continue
                _, head, rest, first_line = content
                if path == done or not (self._matcher.may_match_large(content) if rest else may_match(head)):
                    continue
                if first_line > 1 or not is_binary(head):
                    for hit in self._hits_in(path, content):
                        yield hit
                        if first_only:
                            done = path
                            break

    def _hits_in(self, path: str, content: Content) -> Iterator[Hit]:
        first_line, reported, carried = content.first_line, 0, b""
        for block in chain(self._snapshot.text(content.blocks()), [b""]):
            if not block and not carried.endswith(b"\n"):
                return
            text = carried + block
            if b"\r" in text:
                text = text.replace(b"\r\n", b"\n")
            if block and text.endswith(b"\n"):
                # The last lines wait for the context after them, and keep the context before them.
                waiting = _lines_back(text, len(text), self._context_lines)
                kept = _lines_back(text, waiting, self._context_lines)
            else:
                # An enormous line comes in pieces, and a match may lie across the cut.
                waiting, kept = len(text), max(len(text) - _OVERLAP, text.rfind(b"\n") + 1)
            line, counted = first_line, 0
            for start, position, end in self._matcher.lines(text):
                checkpoint()
                if start >= waiting:
                    break
                line += stringzilla.count(text, b"\n", counted, start)
                counted = start
                if line > reported:
                    reported = line
                    window = _window(text, start, position, end)
                    yield Hit(path, line, window, *self._context(text, start, end))
            checkpoint()
            first_line += stringzilla.count(text, b"\n", 0, kept)
            carried = text[kept:]

    def _context(self, text: bytes, start: int, end: int) -> tuple[list[str], list[str]]:
        before, after = list[str](), list[str]()
        while start > 0 and len(before) < self._context_lines:
            stop, start = start - 1, line_start(text, start - 1)
            before.insert(0, _window(text, start, start, stop))
        while end + 1 < len(text) and len(after) < self._context_lines:
            start, end = end + 1, line_end(text, end + 1)
            after.append(_window(text, start, start, end))
        return before, after


def _lines_back(text: bytes, start: int, count: int) -> int:
    """The start of the line `count` lines before this one, or of a nearer one if they are too long to keep."""
    floor = start - BLOCK_BYTES
    for _ in range(count):
        if start == 0 or (earlier := line_start(text, start - 1)) < floor:
            break
        start = earlier
    return start


def _window(text: bytes, start: int, position: int, end: int) -> str:
    """A line, or the part of a long one that lies round the match."""
    if end - start <= _LONGEST_LINE_SHOWN:
        return text[start:end].decode("utf-8", "ignore")
    first, last = max(start, position - _WINDOW_BEFORE), min(end, position + _WINDOW_AFTER)
    return "…" * (first > start) + text[first:last].decode("utf-8", "ignore") + "…" * (last < end)
