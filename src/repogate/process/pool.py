"""Children that are kept between questions, since starting one costs more than its answer."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from repogate.process.child import Child

_MOST_IDLE = 2


@dataclass
class Loan:
    child: Child
    uses: int = 0
    is_in_step: bool = False  # The borrower sets it. A child that may have more to say is not kept.


class Pool:
    def __init__(self, start: Callable[[], Child], most_uses: float = math.inf) -> None:
        self._start = start
        self._most_uses = most_uses
        self._lock = threading.Lock()
        self._idle: list[Loan] = []
        self._is_closed = False

    @contextmanager
    def borrow(self) -> Iterator[Loan]:
        loan = self._take_idle() or Loan(self._start())
        loan.uses, loan.is_in_step = loan.uses + 1, False
        try:
            yield loan
        finally:
            with self._lock:
                is_wanted = not self._is_closed and len(self._idle) < _MOST_IDLE
                if is_wanted and loan.is_in_step and loan.uses < self._most_uses:
                    self._idle.append(loan)
                else:
                    loan.child.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().child.close()

    def _take_idle(self) -> Loan | None:
        with self._lock:
            while self._idle:
                if not (loan := self._idle.pop()).child.has_ended:
                    return loan
                loan.child.close()
        return None
