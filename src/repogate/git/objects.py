"""Objects by name, through long-lived `git cat-file` children."""

import os
import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from repogate.git.launcher import Launcher, missing_object
from repogate.process.child import Child
from repogate.process.pool import Pool
from repogate.workspace.text import BLOCK_BYTES, Content

FOLDER_MODE, LINK_MODE, SUBMODULE_MODE, ABSENT_MODE = 0o40000, 0o120000, 0o160000, 0
_ASKED_AT_ONCE = 128


class Item(NamedTuple):
    mode: int
    oid: str


class Objects:
    def __init__(self, git: Launcher) -> None:
        self._describers = Pool(lambda: git.start("cat-file", "--batch-check"))
        self._readers = Pool(lambda: git.start("cat-file", "--batch"))
        self.tree = lru_cache(maxsize=4096)(self._read_tree)

    def describe(self, name: str) -> tuple[str, int] | None:
        """The id and size of what a name means."""
        with self._describers.borrow() as loan:
            _ask(loan.child, [name])
            answer = loan.child.read_until(b"\n")
            loan.is_in_step = bool(answer)  # Some names make git exit.
            return _found(answer)

    @contextmanager
    def open(self, oid: str) -> Iterator[Content]:
        with closing(self.open_each([oid])) as contents:
            yield next(contents)

    def open_each(self, oids: Iterable[str]) -> Generator[Content]:
        """Each lasts until the next is taken. Many are asked for at once, so git works while we do."""
        unasked, waiting = iter(oids), deque[str]()
        while waiting := waiting or deque(islice(unasked, _ASKED_AT_ONCE)):
            with self._readers.borrow() as loan:
                _ask(loan.child, waiting)
                read = partial(_read_exactly, loan.child)
                while waiting:
                    waiting.popleft()
                    if not (found := _found(loan.child.read_until(b"\n"))):
                        raise missing_object()
                    if (size := found[1]) > BLOCK_BYTES:
                        later = (min(BLOCK_BYTES, size - at) for at in range(BLOCK_BYTES, size, BLOCK_BYTES))
                        yield Content(size, read(BLOCK_BYTES), map(read, later))
                        break  # It may be left half read, so another child is asked for the rest.
                    content = Content(size, read(size + 1)[:-1])
                    loan.is_in_step = not waiting
                    yield content

    def read(self, oid: str) -> bytes:
        with self.open(oid) as content:
            return content.whole()

    def close(self) -> None:
        self._describers.close()
        self._readers.close()

    def _read_tree(self, oid: str) -> dict[str, Item]:
        entries = re.findall(rb"(?s)([0-7]{1,7}) ([^\0]*+)\0(.{%d})" % (len(oid) // 2), self.read(oid))
        # A crafted tree can hold names that a checkout would refuse.
        return {
            os.fsdecode(name): Item(int(mode, 8), raw.hex())
            for mode, name, raw in entries
            if name not in (b"", b".", b"..") and b"/" not in name
        }


def _ask(child: Child, names: Iterable[str]) -> None:
    child.send(os.fsencode("\n".join(names) + "\n"))


def _read_exactly(child: Child, count: int) -> bytes:
    """Git stops part way through a damaged object."""
    if len(data := child.read(count)) < count:
        raise missing_object()
    return data


def _found(answer: bytes) -> tuple[str, int] | None:
    words = answer.split()
    return (words[0].decode(), int(words[2])) if len(words) == 3 and words[2].isdigit() else None
