"""Mount points below a root. A bind mount keeps its device number, so only the kernel's table shows it."""

import os
import re
import select
import threading
from pathlib import Path

_TABLE = "/proc/self/mountinfo"


class Mounts:
    def __init__(self, root: Path) -> None:
        self._prefix = f"{root}/"
        self._lock = threading.Lock()
        self._changes = select.poll()
        self._table = os.open(_TABLE, os.O_RDONLY) if os.path.exists(_TABLE) else None
        self._points: frozenset[str] = frozenset()
        if self._table is not None:
            self._changes.register(self._table, select.POLLPRI)
            self._read()

    def current(self) -> frozenset[str]:
        with self._lock:
            if self._changes.poll(0):
                self._read()
            return self._points

    def close(self) -> None:
        if self._table is not None:
            os.close(self._table)

    def _read(self) -> None:
        escaped = (line.split(b" ")[4] for line in Path(_TABLE).read_bytes().splitlines())
        points = (
            os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), e)) for e in escaped
        )
        self._points = frozenset(p.removeprefix(self._prefix) for p in points if p.startswith(self._prefix))
