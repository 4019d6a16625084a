"""Stops the work of a call that was cancelled or ran out of time. Long loops call `checkpoint`."""

import math
import time
from contextvars import ContextVar
from types import TracebackType


class Stopped(BaseException):
    """Not an Exception, so that no handler of ordinary failures swallows it."""


class Deadline:
    """Governs the calling thread while entered. Any thread may cancel it."""

    def __init__(self) -> None:
        self.cancelled = False
        self.expires = math.inf

    def within(self, seconds: float) -> "Deadline":
        self.expires = time.monotonic() + seconds
        return self

    def cancel(self) -> None:
        self.cancelled = True

    def is_over(self) -> bool:
        return self.cancelled or time.monotonic() > self.expires

    def __enter__(self) -> None:
        self._token = _current.set(self)

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        _current.reset(self._token)


_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def checkpoint() -> None:
    deadline = _current.get()
    if deadline and deadline.is_over():
        raise Stopped


def seconds_left() -> float:
    deadline = _current.get()
    return deadline.expires - time.monotonic() if deadline else math.inf
