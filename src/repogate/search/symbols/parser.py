"""The definitions in a text, from a process that the text may crash."""

import hashlib
import json
import logging
import threading
from collections import OrderedDict

from repogate.deadline import checkpoint
from repogate.errors import Code, Refusal
from repogate.process.pool import Pool
from repogate.process.worker import start_worker
from repogate.search.symbols.languages import LANGUAGES, Definition, language_of

_MOST_CACHED_DEFINITIONS = 50_000
_log = logging.getLogger("repogate")


class Parser:
    """Asks long-lived children, and remembers their answers by content, so that none can be stale."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._workers = Pool(lambda: start_worker("repogate.search.symbols.worker"))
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
        self._workers.close()

    def _ask(self, request: bytes) -> bytes:
        """Less than a line if the text ended the worker."""
        try:
            with self._workers.borrow() as loan:
                loan.child.send(request)
                if not loan.child.read(1):
                    raise _not_started(loan.child.errors.decode("utf-8", "replace"))
                answer = loan.child.read_until(b"\n")
                loan.is_in_step = answer.endswith(b"\n")
                return answer
        except OSError as error:
            raise _not_started(str(error)) from None


def _not_started(cause: str) -> Refusal:
    _log.error("The parser did not start: %s", cause)
    return Refusal(
        Code.INTERNAL,
        "The parser did not start; the server's standard error has the cause. Tell the operator. "
        "search_code and reading by lines do not need it.",
    )
