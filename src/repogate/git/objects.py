"""Objects by name, through long-lived `git cat-file` children."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from repogate.git.launcher import Launcher, missing_object
from repogate.process.child import Child
from repogate.workspace.text import BLOCK_BYTES, Content

FOLDER_MODE, LINK_MODE, SUBMODULE_MODE, ABSENT_MODE = 0o40000, 0o120000, 0o160000, 0
_IDLE_CHILDREN = 2


class Item(NamedTuple):
    mode: int
    oid: str


class Objects:
    def __init__(self, git: Launcher) -> None:
        self._git = git
        self._lock = threading.Lock()
        self._idle: dict[str, list[Child]] = {"--batch": [], "--batch-check": []}
        self._closed = False
        self.tree = lru_cache(maxsize=4096)(self._read_tree)

    def describe(self, name: str) -> tuple[str, int] | None:
        """The id and size of what a name means."""
        child = self._take("--batch-check")
        in_step = False
        try:
            answer = _ask(child, name)
            in_step = bool(answer)  # Some names make git exit.
            return _found(answer)
        finally:
            self._release("--batch-check", child, in_step)

    @contextmanager
    def open(self, oid: str) -> Iterator[Content]:
        child = self._take("--batch")
        in_step = False
        try:
            if not (found := _found(_ask(child, oid))):
                raise missing_object()
            size = found[1]
            if size <= BLOCK_BYTES:
                content = Content(size, child.read(size + 1)[:-1])
                in_step = True
                yield content
            else:
                later = (min(BLOCK_BYTES, size - offset) for offset in range(BLOCK_BYTES, size, BLOCK_BYTES))
                yield Content(size, child.read(BLOCK_BYTES), map(child.read, later))
        finally:
            self._release("--batch", child, in_step)

    def read(self, oid: str) -> bytes:
        with self.open(oid) as content:
            return content.whole()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for children in self._idle.values():
                while children:
                    children.pop().close()

    def _take(self, mode: str) -> Child:
        with self._lock:
            if self._idle[mode]:
                return self._idle[mode].pop()
        return self._git.start("cat-file", mode)

    def _release(self, mode: str, child: Child, in_step: bool) -> None:
        """A child that may have more to say cannot take the next question."""
        with self._lock:
            if in_step and not self._closed and len(self._idle[mode]) < _IDLE_CHILDREN:
                self._idle[mode].append(child)
                return
        child.close()

    def _read_tree(self, oid: str) -> dict[str, Item]:
        entries = re.findall(rb"(?s)([0-7]{1,7}) ([^\0]*+)\0(.{%d})" % (len(oid) // 2), self.read(oid))
        # A crafted tree can hold names that a checkout would refuse.
        return {
            os.fsdecode(name): Item(int(mode, 8), raw.hex())
            for mode, name, raw in entries
            if name not in (b"", b".", b"..") and b"/" not in name
        }


def _ask(child: Child, name: str) -> bytes:
    child.send(os.fsencode(name) + b"\n")
    return child.read_until(b"\n")


def _found(answer: bytes) -> tuple[str, int] | None:
    words = answer.split()
    return (words[0].decode(), int(words[2])) if len(words) == 3 and words[2].isdigit() else None
