"""The definitions in a file, and the lines that hold a name."""

import hashlib
import json
import logging
import os
import re
import sys
import threading
from collections import OrderedDict
from collections.abc import Generator, Iterable
from pathlib import Path

import re2

from repogate.deadline import checkpoint
from repogate.process.child import Child
from repogate.search.languages import LANGUAGES, SEPARATOR, Definition, has_grammar, language_of
from repogate.search.matcher import Matcher
from repogate.search.scan import Hit, Scan
from repogate.snapshot.base import Snapshot
from repogate.workspace.text import Content, Utf8Text, is_binary

LARGEST_PARSED = 2 << 20
_MOST_CACHED_DEFINITIONS = 50_000
_IDLE_WORKERS = 2
_NOT_IN_A_WORD = r"[^\w\x{80}-\x{10FFFF}]"
_log = logging.getLogger("repogate")


class Name:
    """What a caller looks for: `total`, `Cart.total`, `Cart::total`, or a heading."""

    def __init__(self, written: str) -> None:
        self.written = " ".join(written.split())
        self._parts = [part for part in SEPARATOR.split(self.written.removesuffix("()")) if part]
        self.word = self._parts[-1] if self._parts else self.written

    def means(self, definition: Definition) -> bool:
        names = definition.names
        return definition.kind != "impl" and (
            names[-1] == self.written or names[-len(self._parts) :] == self._parts
        )

    def lines(self, snapshot: Snapshot, paths: Iterable[str]) -> Generator[Hit]:
        """Those with its last part as a whole word."""
        before = f"(?:^|{_NOT_IN_A_WORD})" if re.match(r"\w", self.word) else ""
        after = f"(?:$|{_NOT_IN_A_WORD})" if re.search(r"\w$", self.word) else ""
        return Scan(
            snapshot, Matcher(before + re2.escape(self.word) + after, regex=True, case_sensitive=True)
        ).hits(paths)


def files_holding(snapshot: Snapshot, paths: Iterable[str], word: str) -> tuple[list[str], int]:
    """Also as part of a longer word; and how many files could not be read."""
    scan = Scan(snapshot, Matcher(word, regex=False, case_sensitive=True))
    return [hit.path for hit in scan.hits(paths, first_only=True)], scan.unreadable


def source_of(path: str, content: Content, encoding: str | None) -> bytes | None:
    """The text, if the file is one to parse."""
    if not has_grammar(path) or content.size > LARGEST_PARSED or is_binary(content.head):
        return None
    return b"".join(Utf8Text(content.blocks(), encoding)).replace(b"\r\n", b"\n")


class Parser:
    """Asks long-lived children, and remembers their answers by content, so that none can be stale."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._closed = False
        self._known: OrderedDict[tuple[int, bytes], list[Definition] | None] = OrderedDict()
        self._weight = 0

    def definitions(self, path: str, source: bytes) -> list[Definition] | None:
        """In the file's order, and shared between calls. None if the parser gave up."""
        row = LANGUAGES.index(language_of(path, source))
        key = row, hashlib.sha256(source).digest()
        with self._lock:
            if key in self._known:
                self._known.move_to_end(key)
                return self._known[key]
        checkpoint()  # A call that is being tried on the event loop leaves it here.
        if (answer := self._ask(b"%d %d\n%s" % (row, len(source), source))) is None:
            return None
        found = [Definition(*fields) for fields in json.loads(answer)] if answer.endswith(b"\n") else None
        with self._lock:
            if key not in self._known:
                self._known[key] = found
                self._weight += 1 + len(found or ())
            while self._weight > _MOST_CACHED_DEFINITIONS:
                self._weight -= 1 + len(self._known.popitem(last=False)[1] or ())
        return found

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def _ask(self, request: bytes) -> bytes | None:
        """Less than a line if the text ended the worker. None if no worker began on it."""
        while True:
            with self._lock:
                waiting = self._idle.pop() if self._idle else None
            worker, answer = waiting or _start_worker(), b""
            try:
                worker.send(request)
                if worker.read(1):
                    answer = worker.read_until(b"\n")
                    return answer
            finally:
                self._release(worker, in_step=answer.endswith(b"\n"))
            if not waiting:
                _log.error("The parser did not start: %s", worker.errors.decode("utf-8", "replace"))
                return None

    def _release(self, worker: Child, *, in_step: bool) -> None:
        with self._lock:
            if in_step and not self._closed and len(self._idle) < _IDLE_WORKERS:
                self._idle.append(worker)
                return
        worker.close()


def _start_worker() -> Child:
    # `python -m` puts the current folder on the path, and that may be a served repository.
    folders = sys.path if sys.flags.safe_path else sys.path[1:]
    env = {"PYTHONPATH": os.pathsep.join([*folders, str(Path(__file__).parents[2])])}
    return Child([sys.executable, "-P", "-S", "-m", "repogate.search.symbols_worker"], env, Path("/"))
