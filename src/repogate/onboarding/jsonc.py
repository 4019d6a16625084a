"""Sets values in JSON that may have comments and trailing commas, and touches nothing else."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*[\s\S]*?\*/")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """With spaces in their place, so that positions still hold."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _plain(text: str) -> str:
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def read(text: str) -> Any:
    return json.loads(_plain(text))


def with_values(text: str, values: Mapping[str, Any]) -> str:
    """Merges objects. Raises ValueError if the text is not JSON, or has something other than an object on the way."""
    if not _plain(text).strip():
        text += "{}\n" if not text or text.endswith("\n") else "\n{}\n"
    return _merged(text, values, [])


def _merged(text: str, values: Mapping[str, Any], at: Sequence[str]) -> str:
    for key, value in reversed(list(values.items())):  # Each new one goes first.
        plain = _plain(text)
        old, start, end = json.loads(plain), len(plain) - len(plain.lstrip()), len(plain.rstrip())
        for outer in at:
            old, (start, end) = old[outer], _members(plain, start)[outer]
        if not isinstance(old, dict):
            raise ValueError(f"{'.'.join(at) or 'the top level'} is not an object")
        if key not in old:
            text = _with_member(text, plain, start, end, {key: value}, is_alone=not old)
        elif isinstance(value, dict):
            text = _merged(text, value, [*at, key])
        elif old[key] != value:
            start, end = _members(plain, start)[key]
            text = text[:start] + json.dumps(value) + text[end:]
    return text


def _members(plain: str, start: int) -> dict[str, tuple[int, int]]:
    def after_gap(position: int) -> int:
        return next(_GAP.finditer(plain, position)).end()

    members, position = {}, after_gap(start + 1)
    while plain[position] != "}":
        key, position = _DECODER.raw_decode(plain, position)
        first = after_gap(position)
        members[key] = first, _DECODER.raw_decode(plain, first)[1]
        position = after_gap(members[key][1])
    return members


def _with_member(
    text: str, plain: str, start: int, end: int, member: dict[str, Any], *, is_alone: bool
) -> str:
    """It goes first, where no comma has to be added to what is there."""
    margin = re.findall(r"\A[ \t]*", plain[plain.rfind("\n", 0, start) + 1 :])[0]
    unit = next(iter(re.findall(r'\n([ \t]+)"', plain)), "  ")
    lines = textwrap.indent(json.dumps(member, indent=unit)[2:-2], margin)
    comma = "" if is_alone else ","
    at = start + 1
    line_end = plain.find("\n", at, end)
    # A comment that follows the brace stays on its line.
    if line_end > 0 and not plain[at:line_end].strip() and "/*" not in text[at:line_end]:
        return f"{text[:line_end]}\n{lines}{comma}{text[line_end:]}"
    return f"{text[:at]}\n{lines}{comma}\n{margin}{text[at:]}"
