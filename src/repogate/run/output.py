"""A job's output: cleaned for a model, and kept on disk in bounded space.

It is a series of files, each named by the offset at which it starts. When they pass the limit, those
after the first go, so the start and the end are kept. A line from standard error starts with one marker byte.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from repogate.workspace.keys import Masker, cut_between_keys

STDERR_MARK = b"\x01"
_PARTS = 8
_LONGEST_LINE = 1 << 16
_LAST_FRAMES_BYTES = 2048
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])")
_OVERWRITTEN = re.compile(rb"(?m)^[^\n]*\r")
_CONTROLS = bytes([*range(9), 11, 12, *range(14, 32), 127])


class Cleaner:
    def __init__(self, root: Path, home: Path) -> None:
        self._places = [(os.fsencode(root), b"", b"."), (os.fsencode(home), b"~/", b"~")]

    def __call__(self, lines: bytes) -> bytes:
        if b"\x1b" in lines:
            lines = _ESCAPES.sub(b"", lines)
        lines = lines.translate(None, _CONTROLS)
        if b"\r" in lines:
            lines = _OVERWRITTEN.sub(b"", re.sub(rb"(?<!\r)\r++(?=\n|\Z)", b"", lines))
        for place, as_folder, alone in self._places:
            if place in lines:
                start = rb"(?:file://)?(?<![\w.-])" + re.escape(place)
                lines = re.sub(
                    start + rb"(?![\w.-])", alone, re.sub(start + rb"/(?=[^\s'\"])", as_folder, lines)
                )
        return lines if lines.isascii() else lines.decode("utf-8", "replace").encode()


class OutputWriter:
    """Nothing can be read until `release`, so that the caller can first see that no secret has come into view."""

    def __init__(self, folder: Path, most_bytes: int, clean: Cleaner, *, mask_keys: bool) -> None:
        self._folder = folder
        self._most_bytes = most_bytes
        self._part_bytes = max(1, most_bytes // _PARTS)
        self._clean = clean
        self._maskers = {False: Masker(), True: Masker()} if mask_keys else {}
        self._unfinished = {False: b"", True: b""}  # By whether it is standard error.
        self._held = bytearray()
        self._parts = [(0, 0)]  # Where each starts and ends.
        self._shown_unfinished = b""
        self.has_news = False

    @property
    def is_full(self) -> bool:
        return len(self._held) > 2 << 20

    def take(self, is_error: bool, data: bytes) -> None:
        lines, ending, rest = (self._unfinished[is_error] + data).rpartition(b"\n")
        # A progress bar must not grow without end.
        rest = rest[rest.rfind(b"\r", 0, -_LAST_FRAMES_BYTES) + 1 :]
        if len(rest) > _LONGEST_LINE:
            cut = cut_between_keys(rest)
            lines, ending, rest = lines + ending + rest[:cut], b"\n", rest[cut:]
        self._unfinished[is_error] = rest
        lines, mask = self._clean(lines + ending), self._maskers.get(is_error)
        self._held += _marked(is_error, mask(lines) if mask else lines)
        self.has_news = True

    def end_lines(self) -> None:
        for is_error, rest in self._unfinished.items():
            if rest:
                self.take(is_error, b"\n")

    def release(self) -> None:
        while self._held:
            self._store_some()
        unfinished = b"".join(self._so_far(kind) for kind, rest in self._unfinished.items() if rest)
        if unfinished != self._shown_unfinished:
            (self._folder / "unfinished.new").write_bytes(unfinished)
            (self._folder / "unfinished.new").replace(self._folder / "unfinished")
            self._shown_unfinished = unfinished
        self.has_news = False

    def _store_some(self) -> None:
        start, size = self._parts.pop()
        if size - start >= self._part_bytes:
            self._parts.append((start, size))
            start = size
        count = self._held.find(b"\n", start + self._part_bytes - size - 1) + 1 or len(self._held)
        self._parts.append((start, size + count))
        while len(self._parts) > 2 and sum(last - first for first, last in self._parts) > self._most_bytes:
            (self._folder / str(self._parts.pop(1)[0])).unlink()
        with open(self._folder / str(start), "ab") as part:
            part.write(self._held[:count])
        del self._held[:count]

    def _so_far(self, is_error: bool) -> bytes:
        line, mask = self._clean(self._unfinished[is_error]), self._maskers.get(is_error)
        return _marked(is_error, (mask.peek(line) if mask else line) + b"\n")


def _marked(is_error: bool, lines: bytes) -> bytes:
    if is_error and lines:
        return STDERR_MARK + lines[:-1].replace(b"\n", b"\n" + STDERR_MARK) + b"\n"
    return lines


class Output:
    """What had been released when this was made."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._parts: list[tuple[int, int]] = []
        self.unfinished = b""
        with suppress(FileNotFoundError):
            for start in sorted(int(name) for name in os.listdir(folder) if name.isdigit()):
                with suppress(FileNotFoundError):
                    self._parts.append((start, start + os.path.getsize(folder / str(start))))
            self.unfinished = (folder / "unfinished").read_bytes()
        self.size = self._parts[-1][1] if self._parts else 0

    def blocks(self, start: int, end: int, *, backwards: bool = False) -> Iterator[tuple[int, bytes]]:
        """Each with its offset. Where output was dropped, one does not start where the other ends."""
        for first, last in reversed(self._parts) if backwards else self._parts:
            if max(start, first) < min(end, last):
                with suppress(FileNotFoundError), open(self._folder / str(first), "rb") as part:
                    part.seek(max(start, first) - first)
                    yield max(start, first), part.read(min(end, last) - max(start, first))

    def lines(
        self,
        start: int,
        end: int,
        *,
        backwards: bool = False,
        may_hold: Callable[[bytes], bool] | None = None,
    ) -> Iterator[tuple[int, int, bytes | None]]:
        """Where each line that reaches into the range starts and ends, and all of it, with mark and ending.

        None stands for output that was dropped. `may_hold` rules out whole blocks.
        """
        borders = sorted({border for part in self._parts for border in part}, reverse=backwards)
        for first, last in map(sorted, pairwise(borders)):
            if max(start, first) >= min(end, last):
                continue
            block = b"".join(block for _, block in self.blocks(first, last))
            if not block:
                yield max(start, first), min(end, last), None
            elif may_hold is None or may_hold(block):
                for left, right in _spans(
                    block, max(0, start - first), min(end - first, len(block)), backwards
                ):
                    yield first + left, first + right, block[left:right]


def _spans(block: bytes, start: int, end: int, backwards: bool) -> Iterator[tuple[int, int]]:
    while start < end:
        inside = end - 1 if backwards else start
        left, right = block.rfind(b"\n", 0, inside) + 1, block.find(b"\n", inside) + 1 or len(block)
        yield left, right
        start, end = (start, left) if backwards else (right, end)
