"""Writes to standard error without waiting: a client that never reads it must not stall the server."""

import logging
import os
import select
import threading
from contextlib import suppress

_lock = threading.Lock()


def offer(data: bytes) -> None:
    """What does not fit at once is dropped."""
    with _lock, suppress(OSError):
        while data and select.select([], [2], [], 0)[1]:
            data = data[os.write(2, data[: select.PIPE_BUF]) :]


class OfferingHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        offer(self.format(record).encode("utf-8", "replace") + b"\n")
