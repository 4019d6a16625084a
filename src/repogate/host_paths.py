"""Paths on the host, outside any workspace: where one leads, and whether its file has changed."""

import os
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


def canonical(path: str | Path) -> Path:
    """Unlike `Path.resolve` before Python 3.13, this does not raise at a loop of links."""
    return Path(os.path.realpath(path))
