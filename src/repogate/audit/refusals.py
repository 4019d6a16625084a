"""Records requests that were turned away, so sparingly that no flood can rotate real records out."""

import time
from dataclasses import dataclass, field

from repogate.audit.log import AuditLog
from repogate.audit.record import Record

_BURST = 10
_SECONDS_PER_RECORD = 600


@dataclass
class _Allowance:
    records: float = _BURST
    as_of: float = field(default_factory=time.monotonic)
    unrecorded: int = 0


class Refusals:
    """Past a burst of one kind, a record stands for all since the last, and gives their count."""

    def __init__(self, log: AuditLog) -> None:
        self._log = log
        self._allowances: dict[tuple[str, str], _Allowance] = {}

    def note(self, outcome: str, caller: str = "anonymous") -> None:
        allowance, now = self._allowances.setdefault((caller, outcome), _Allowance()), time.monotonic()
        allowance.records = min(_BURST, allowance.records + (now - allowance.as_of) / _SECONDS_PER_RECORD)
        allowance.as_of = now
        allowance.unrecorded += 1
        if allowance.records >= 1:
            allowance.records -= 1
            self._write(caller, outcome, allowance)

    def close(self) -> None:
        for (caller, outcome), allowance in self._allowances.items():
            if allowance.unrecorded:
                self._write(caller, outcome, allowance)

    def _write(self, caller: str, outcome: str, allowance: _Allowance) -> None:
        self._log.write(Record(caller, outcome=outcome, count=allowance.unrecorded))
        allowance.unrecorded = 0
