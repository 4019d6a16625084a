"""From a tool's result to what goes out: bounded, and safe to encode."""

import json
from dataclasses import dataclass
from typing import Any

from repogate.errors import Refusal
from repogate.gate.schema import adapter
from repogate.tools.tool import LEAST_BUDGET, NextCall, Result
from repogate.tools.wording import clipped
from repogate.workspace.keys import MASK

_ROOM_FOR_NOTES = 500
_ROOM_FOR_CURSOR = 200
compact_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, default=str).encode


@dataclass(frozen=True)
class Reply:
    text: str
    is_error: bool = False
    structured: dict[str, Any] | None = None
    image: tuple[str, bytes] | None = None


def budget_for(request_chars: int, reply_chars: int) -> int:
    """What is left for a result's own text, since the next call repeats the request."""
    repeated = request_chars if request_chars <= reply_chars // 2 else _ROOM_FOR_CURSOR
    return max(LEAST_BUDGET, reply_chars - _ROOM_FOR_NOTES - repeated)


def failure(refusal: Refusal, reply_chars: int) -> Reply:
    return Reply(clipped(_encodable(str(refusal)), reply_chars), is_error=True)


def success(result: Result, request: dict[str, Any], reply_chars: int, kind: type | None) -> Reply:
    """With `kind`, the result also goes out as data of that type."""
    body = _encodable(result.render())
    if MASK.search(body):
        result.notes.append(
            "Keys are masked here. The files hold the real ones, so do not write a mask back."
        )
    ending = [f"// {note}" for note in result.notes]
    if result.next_call:
        ending.append(_next_line(result.next_call, request, reply_chars))
    footer = clipped(_encodable("\n".join(ending)), reply_chars - 100)
    if len(body) + len(footer) >= reply_chars:
        cut = "\n// Cut at the reply limit; ask for less."
        body = body[: reply_chars - len(footer) - len(cut) - 1] + cut
    structured = _cleaned(adapter(kind).dump_python(result)) if kind else None
    return Reply("\n".join(filter(None, [body, footer])), False, structured, result.image())


def _next_line(call: NextCall, request: dict[str, Any], reply_chars: int) -> str:
    if len(compact_json(request)) <= reply_chars // 2:
        return f"// Next: {call.tool} {compact_json(call.arguments)}"
    changed = {name: value for name, value in call.arguments.items() if request.get(name) != value}
    return f"// Next: the same call with {compact_json(changed)}"


def _encodable(text: str) -> str:
    """A lone surrogate, as from a name that is not UTF-8, would end the transport."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return _encodable(str(value))
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(each) for key, each in value.items()}
    return [_cleaned(each) for each in value] if isinstance(value, list) else value
