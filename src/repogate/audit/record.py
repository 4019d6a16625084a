"""One line of the audit log, and the chain that ties it to the line before."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

RECORD_BYTES = 4096
FIRST_LINK = "0" * 64
_HASH_FIELD = b',"hash":"'
_to_json = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(slots=True)
class Record:
    """Has no room for arguments, queries, contents, output, URLs or exception text."""

    caller: str
    project: str | None = None
    tool: str | None = None
    outcome: str = "ok"
    duration_ms: float = 0
    request_chars: int = 0
    reply_chars: int = 0
    paths: list[str] | None = None
    count: int = 1  # How many refused requests this stands for.

    def seal(self, previous: str) -> bytes:
        fields = {name: getattr(self, name) for name in self.__slots__}
        paths = fields.pop("paths")
        if self.count == 1:
            del fields["count"]
        fields = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), **fields, "prev": previous}
        if paths:
            fields["paths"] = _leading(paths, RECORD_BYTES - 1024)
        body = _to_json(fields).encode()[:-1]
        return body + _HASH_FIELD + hashlib.sha256(body).hexdigest().encode() + b'"}\n'


def _leading(paths: list[str], room: int) -> list[str]:
    return [path for path in paths if (room := room - len(_to_json(path)) - 1) >= 0]


def hash_of(line: bytes) -> str:
    return line.rpartition(_HASH_FIELD)[2][:64].decode("ascii", "replace")


def first_break(lines: Iterable[bytes], previous: str | None) -> tuple[int, str] | None:
    """The number of the first bad line and its fault. With no `previous`, the first link is trusted."""
    for number, line in enumerate(lines, 1):
        body, _, ending = line.rpartition(_HASH_FIELD)
        if ending != hashlib.sha256(body).hexdigest().encode() + b'"}\n':
            return number, "it was altered"
        if previous is not None and f'"prev":"{previous}"'.encode() not in body:
            return number, "a record before it was removed, added or moved"
        previous = hash_of(line)
    return None
