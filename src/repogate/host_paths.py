"""Paths on the host, outside any workspace: where one leads, and whether its file has changed."""

import os
import time
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int


def stamp(path: str | Path) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def has_settled(ctime_ns: int) -> bool:
    """Else a second write within the same tick of the file system's clock would leave the same stamp."""
    tick_ns = 20_000_000 if ctime_ns % 10**9 else 2 * 10**9
    return abs(time.time_ns() - ctime_ns) > tick_ns


def canonical(path: str | Path) -> Path:
    """Unlike `Path.resolve` before Python 3.13, this does not raise at a loop of links."""
    return Path(os.path.realpath(path))
