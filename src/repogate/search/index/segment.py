"""One index file, which is written once and never changed.

A file is cut into parts at line ends, and each part has a signature. Signatures of one width are stored
bit-sliced: row i holds bit i of every part, so a query reads a few rows. Every row and table has a checksum
and is read, not mapped, so damage at any time is noticed and can only cost time.

Layout: the rows of each width, the tables, a JSON directory, and the directory's length and checksum.
"""

import heapq
import json
import os
import re
import struct
import weakref
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from repogate.search.index.grams import hashes_of
from repogate.search.literals import Needs
from repogate.workspace.text import Part

FORMAT = 2
FOOTER = struct.Struct("<II")
_SOME_BIT = re.compile(rb"[^\0]")
_BITS = [[bit for bit in range(8) if byte >> bit & 1] for byte in range(256)]


class Damaged(Exception):
    """Truncated, corrupt or of another format."""


def sealed(data: bytes, salt: int) -> bytes:
    return data + zlib.crc32(data, salt & 0xFFFFFFFF).to_bytes(4, "little")


class _Slices(NamedTuple):
    width: int
    offset: int
    parts: "array[int]"  # The part behind each bit of a row.


class Segment:
    def __init__(self, file: Path) -> None:
        self._descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        weakref.finalize(self, os.close, self._descriptor)  # A search may outlast the index's interest in it.
        self.size = os.fstat(self._descriptor).st_size
        try:
            length, checksum = FOOTER.unpack(os.pread(self._descriptor, FOOTER.size, self.size - FOOTER.size))
            text = os.pread(self._descriptor, min(length, 1 << 16), self.size - FOOTER.size - length)
            if zlib.crc32(text, FORMAT) != checksum:
                raise Damaged
        except (struct.error, OSError):
            raise Damaged from None
        directory = json.loads(text)
        self._salt: int = directory["salt"]
        tables = {name: self._read(*place) for name, place in directory["tables"].items()}
        self.paths = os.fsdecode(tables.pop("paths")).split("\0")[:-1]
        self.stamps = array("q", tables.pop("stamps"))
        # For each part: its file, and its place there. A length of 0 stands for the whole file.
        self._files, self._offsets, self._lengths, self._lines = (
            array("q", tables[name]) for name in ("files", "offsets", "lengths", "lines")
        )
        self._slices = [
            _Slices(int(width), offset, array("q", tables[f"parts{width}"]))
            for width, offset in directory["rows"].items()
        ]

    def stamp(self, path: str) -> int | None:
        at = bisect_left(self.paths, path)
        return self.stamps[at] if self.paths[at : at + 1] == [path] else None

    def verify(self) -> None:
        """A search reads, and so checks, only a few rows."""
        for slices in self._slices:
            for row in range(1 << slices.width):
                self._bits(slices, [row], 1)

    def candidates(self, needs: Needs, start: str) -> Iterator[tuple[str, list[Part]]]:
        """From that path on, in order. All rows are read before this returns."""
        first = bisect_left(self._files, bisect_left(self.paths, start))
        hashed = _hashed(needs)
        found = [
            self._parts(each, self._bits(each, hashed, (1 << len(each.parts)) - 1), first)
            for each in self._slices
        ]
        return self._by_file(heapq.merge(*found))

    def _by_file(self, parts: Iterator[int]) -> Iterator[tuple[str, list[Part]]]:
        for file, same in groupby(parts, self._files.__getitem__):
            stamp = self.stamps[file]
            places = [
                Part(self._offsets[part], self._lengths[part], self._lines[part], stamp) for part in same
            ]
            yield self.paths[file], places if all(place.length for place in places) else []

    def _bits(self, slices: _Slices, needs: "Hashed", bits: int) -> int:
        row_bytes = (len(slices.parts) + 7) // 8
        for need in needs:
            if not bits:
                break
            if isinstance(need, int):
                offset = slices.offset + (need & ((1 << slices.width) - 1)) * (row_bytes + 4)
                bits &= int.from_bytes(self._read(offset, row_bytes), "little")
            else:
                possible, bits = bits, 0
                for alternative in need:
                    bits |= self._bits(slices, alternative, possible)
        return bits

    @staticmethod
    def _parts(slices: _Slices, bits: int, first: int) -> Iterator[int]:
        row, skipped = bits.to_bytes((bits.bit_length() + 7) // 8, "little"), bisect_left(slices.parts, first)
        for found in _SOME_BIT.finditer(row, skipped // 8):
            at = found.start()
            for bit in _BITS[row[at]]:
                if (part := slices.parts[8 * at + bit]) >= first:
                    yield part

    def _read(self, offset: int, length: int) -> bytes:
        try:
            stored = os.pread(self._descriptor, length + 4, offset)
        except OSError:
            raise Damaged from None
        if stored != sealed(data := stored[:length], self._salt + offset):
            raise Damaged
        return data


Hashed = list["int | tuple[Hashed, ...]"]


def _hashed(needs: Needs) -> Hashed:
    hashed: Hashed = []
    for need in needs:
        hashed += hashes_of(need) if isinstance(need, str) else [tuple(map(_hashed, need))]
    return hashed


def can_narrow(needs: Needs) -> bool:
    return any(hashes_of(need) if isinstance(need, str) else all(map(can_narrow, need)) for need in needs)
