"""Mount points below a root. A bind mount keeps its device number, so only the kernel's table shows it."""

import os
import re
import select
import threading
from pathlib import Path

_TABLE = "/proc/self/mountinfo"
_LOCAL = re.compile(rb"ext\d|xfs|btrfs|zfs|tmpfs|overlay|f2fs|bcachefs|ecryptfs|vfat|exfat|ntfs3")


class Mounts:
    def __init__(self, root: Path) -> None:
        self._prefix = f"{root}/"
        self._lock = threading.Lock()
        self._changes = select.poll()
        self._table = os.open(_TABLE, os.O_RDONLY) if os.path.exists(_TABLE) else None
        self._points: frozenset[str] = frozenset()
        self.is_local = False  # Whether every write to the root passes through this kernel.
        if self._table is not None:
            self._changes.register(self._table, select.POLLPRI)
            self._read()

    def current(self) -> frozenset[str]:
        with self._lock:
            if self._changes.poll(0):
                self._read()
            return self._points

    def close(self) -> None:
        with self._lock:  # A call that is still under way keeps the last table.
            if self._table is not None:
                self._changes.unregister(self._table)
                os.close(self._table)
            self._table = None

    def _read(self) -> None:
        # The kernel escapes a newline in a name, but not a carriage return.
        lines = Path(_TABLE).read_bytes().split(b"\n")[:-1]
        kinds = {_unescaped(line.split(b" ")[4]): line.partition(b" - ")[2].split(b" ")[0] for line in lines}
        self._points = frozenset(p.removeprefix(self._prefix) for p in kinds if p.startswith(self._prefix))
        holder = max((p for p in kinds if self._prefix.startswith(p.rstrip("/") + "/")), key=len, default="")
        self.is_local = bool(_LOCAL.fullmatch(kinds.get(holder, b"")))


def _unescaped(point: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), point))
