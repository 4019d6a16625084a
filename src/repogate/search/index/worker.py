"""Writes one index file. It is a process of its own, so that it takes neither the server's time nor its memory.

Its input is one line of JSON, and it ends when that input does. It prints how many files it has read.
"""

import json
import os
import secrets
import sys
import tempfile
import threading
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import stringzilla

from repogate.config.settings import ProjectSettings
from repogate.errors import Refusal
from repogate.host_paths import has_settled
from repogate.search.index.grams import (
    GRAM_BYTES,
    KEPT_PAIRS,
    NARROWEST,
    PAIR_DISTANCE,
    WIDEST,
    folded,
    hashed,
    paired,
)
from repogate.search.index.segment import FOOTER, FORMAT, sealed
from repogate.workspace.nodes import stamp_of
from repogate.workspace.policy import Policy
from repogate.workspace.root import Trail, Workspace
from repogate.workspace.text import Content, Part, Utf8Text, is_binary

_PART_BYTES = 48 << 10
_WHOLE_FILE = Part(0, 0, 1)
_CELLS_AT_ONCE = 2 << 20
Signed = list[tuple[Part, tuple[int, bytes]]]  # Each part, with its signature's width and bits.


def signature(text: bytes) -> tuple[int, bytes]:
    """The narrowest in which at most two bits in five are set."""
    count = max(0, len(text := folded(text)) - GRAM_BYTES + 1)
    width = min(WIDEST, max(NARROWEST, (2 * count).bit_length()))
    grams = np.ndarray((count,), "<u4", text, strides=(1,)).copy()
    pairs = paired(grams[:-PAIR_DISTANCE], grams[PAIR_DISTANCE:])
    hashes = hashed(np.concatenate([grams, pairs.compress(pairs < KEPT_PAIRS)]))
    bits = np.zeros(1 << width, np.bool_)
    hashes &= (1 << width) - 1
    bits[hashes.astype(np.intp)] = True
    while width > NARROWEST:
        half = 1 << (width - 1)
        if np.count_nonzero(narrower := bits[:half] | bits[half:]) > 0.4 * half:
            break
        bits, width = narrower, width - 1
    return width, np.packbits(bits, bitorder="little").tobytes()


class Builder:
    def __init__(self, scratch: Path, encoding: str | None, *, mask_keys: bool = True) -> None:
        self._encoding = encoding
        self._mask_keys = mask_keys
        self._paths: list[str] = []
        self._tables = {name: array("q") for name in ("stamps", "files", "offsets", "lengths", "lines")}
        # By width, in files without names: in memory they would outweigh the server.
        self._signatures = defaultdict[int, BinaryIO](lambda: tempfile.TemporaryFile(dir=scratch))  # noqa: SIM115

    def add(self, path: str, stamp: int, parts: Signed) -> None:
        tables = self._tables
        for place, (width, bits) in parts:
            tables.setdefault(f"parts{width}", array("q")).append(len(tables["files"]))
            self._signatures[width].write(bits)
            tables["files"].append(len(self._paths))
            tables["offsets"].append(place.offset)
            tables["lengths"].append(place.length)
            tables["lines"].append(place.first_line)
        self._paths.append(path)
        tables["stamps"].append(stamp)

    def parts_of(self, content: Content) -> Signed | None:
        """None if a line is too long to be seen whole."""
        if is_binary(content.head):
            return []
        parts, offset, line, is_cut = [], 0, 1, False
        text = Utf8Text(content.blocks(), self._encoding, self._mask_keys)
        for block in text:
            if is_cut:
                return None
            is_cut = not block.endswith(b"\n")
            for part in _cut(block):
                place = _WHOLE_FILE
                if content.size > _PART_BYTES:
                    # Only ASCII that is the file's very bytes reads the same on its own.
                    if text.is_verbatim or (part.isascii() and content.head.startswith(part, offset)):
                        place = Part(offset, len(part), line)
                    offset, line = offset + len(part), line + stringzilla.count(part, b"\n")
                parts.append((place, signature(part)))
        return parts

    def write(self, file: BinaryIO) -> None:
        salt, rows, tables = secrets.randbits(32), {}, {}
        for width in sorted(self._signatures):
            rows[width] = offset = file.tell()
            with self._signatures.pop(width) as signatures:
                for row in _rows(signatures, width):
                    offset += file.write(sealed(row, salt + offset))
        contents = {name: table.tobytes() for name, table in self._tables.items()}
        contents["paths"] = os.fsencode("".join(f"{path}\0" for path in self._paths))
        for name, data in contents.items():
            tables[name] = file.tell(), len(data)
            file.write(sealed(data, salt + file.tell()))
        directory = json.dumps({"salt": salt, "rows": rows, "tables": tables}).encode()
        file.write(directory + FOOTER.pack(len(directory), zlib.crc32(directory, FORMAT)))


def _cut(block: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(block):
        end = block.find(b"\n", start + _PART_BYTES) + 1 or len(block)
        yield block[start:end]
        start = end


def _rows(signatures: BinaryIO, width: int) -> Iterator[bytes]:
    size = 1 << (width - 3)
    step = max(1, _CELLS_AT_ONCE * size // signatures.tell())
    for start in range(0, size, step):
        signatures.seek(0)
        blocks = (np.frombuffer(block, np.uint8) for block in iter(lambda: signatures.read(1 << 20), b""))
        columns = np.hstack([block.reshape(-1, size)[:, start : start + step].T.copy() for block in blocks])
        planes = [np.packbits(columns & np.uint8(1 << bit), axis=1, bitorder="little") for bit in range(8)]
        for rows in np.stack(planes, axis=1):
            yield from (row.tobytes() for row in rows)


def _signed(disk: Trail, builder: Builder, path: str) -> tuple[int, Signed] | None:
    """A file's stamp and parts. One that cannot be had now stays a candidate for every search."""
    with suppress(OSError, Refusal):
        if (status := disk.status(path)) and has_settled(status.st_ctime_ns):
            with disk.read(path) as content:
                parts = builder.parts_of(content)
            return None if parts is None else (stamp_of(status), parts)
    return None


def _exit_when_input_ends() -> None:
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_exit_when_input_ends, daemon=True).start()
    os.nice(order["nice"])
    settings = ProjectSettings.model_validate(order["project"])
    workspace = Workspace(settings, Policy(), watch=False)
    builder = Builder(Path(order["file"]).parent, settings.encoding, mask_keys=settings.mask_keys)
    with Trail(workspace) as disk:
        for count, path in enumerate(order["paths"]):
            if signed := _signed(disk, builder, path):
                builder.add(path, *signed)
            if count % 500 == 0:
                print(count, flush=True)
    with Path(order["file"]).open("xb") as file:
        builder.write(file)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(error.errno or 1)
