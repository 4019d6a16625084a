"""The definitions in a text, from a process that the text may crash."""

import hashlib
import json
import logging
import threading
from collections import OrderedDict

from repogate.deadline import checkpoint
from repogate.errors import Code, Refusal
from repogate.process.child import Child
from repogate.process.worker import start_worker
from repogate.search.symbols.languages import LANGUAGES, Definition, language_of

_MOST_CACHED_DEFINITIONS = 50_000
_IDLE_WORKERS = 2
_log = logging.getLogger("repogate")


class Parser:
    """Asks long-lived children, and remembers their answers by content, so that none can be stale."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._closed = False
        self._known: OrderedDict[tuple[int, bytes], list[Definition] | None] = OrderedDict()
        self._weight = 0

    def definitions(self, path: str, source: bytes) -> list[Definition] | None:
        """In the file's order, and shared between calls. None if the text defeated the parser."""
        row = LANGUAGES.index(language_of(path, source))
        key = row, hashlib.sha256(source).digest()
        with self._lock:
            if key in self._known:
                self._known.move_to_end(key)
                return self._known[key]
        checkpoint()  # A call that is being tried on the event loop leaves it here.
        answer = self._ask(b"%d %d\n%s" % (row, len(source), source))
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

    def _ask(self, request: bytes) -> bytes:
        """Less than a line if the text ended the worker."""
        while True:
            with self._lock:
                waiting = self._idle.pop() if self._idle else None
            try:
                worker, answer = waiting or start_worker("repogate.search.symbols.worker"), b""
            except OSError as error:
                raise _not_started(str(error)) from None
            try:
                worker.send(request)
                if worker.read(1):
                    answer = worker.read_until(b"\n")
                    return answer
            finally:
                self._release(worker, in_step=answer.endswith(b"\n"))
            if not waiting:
                raise _not_started(worker.errors.decode("utf-8", "replace"))

    def _release(self, worker: Child, *, in_step: bool) -> None:
        with self._lock:
            if in_step and not self._closed and len(self._idle) < _IDLE_WORKERS:
                self._idle.append(worker)
                return
        worker.close()


def _not_started(cause: str) -> Refusal:
    _log.error("The parser did not start: %s", cause)
    return Refusal(
        Code.INTERNAL,
        "The parser did not start; the server's standard error has the cause. Tell the operator. "
        "search_code and reading by lines do not need it.",
    )
