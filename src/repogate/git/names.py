"""File names as git writes and reads them: ended by NULs, or quoted."""

import os
import re
from collections.abc import Iterable

_ESCAPES = dict(zip(b"abtnvfr", b"\a\b\t\n\v\f\r", strict=True))


def split_fields(output: bytes) -> list[str]:
    """The output of a command that was given -z."""
    return os.fsdecode(output).split("\0")[:-1]


def join_fields(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


def unquote(name: bytes) -> str:
    """A name as git writes it where there is no -z."""

    def unescape(found: re.Match[bytes]) -> bytes:
        return bytes([int(found[1], 8) if len(found[1]) == 3 else _ESCAPES.get(found[1][0], found[1][0])])

    if len(name) > 1 and name.startswith(b'"') and name.endswith(b'"'):
        name = re.sub(rb"\\([0-3][0-7]{2}|.)", unescape, name[1:-1])
    return os.fsdecode(name)
