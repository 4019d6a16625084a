"""Where a paged reply goes on."""

import os
import zlib
from collections.abc import Iterable

from repogate.errors import Code, Refusal


def bad_cursor() -> Refusal:
    return Refusal(
        Code.INVALID_ARGUMENT, "That cursor is not from this call. Copy it exactly, or leave it out."
    )


def cursor_number(text: str | None) -> int:
    if text and not (text.isascii() and text.isdigit() and len(text) < 19):
        raise bad_cursor()
    return int(text or 0)


class ListCursor:
    """Marks a place in a list that is made anew for each page, and notices if it is not the same list."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)  # Summed only if a cursor is read or made.

    def at(self, place: object) -> str:
        checksum = zlib.crc32(os.fsencode("\0".join(self._names)))
        return f"{checksum:x}-{place}"

    def read(self, cursor: str | None) -> str | None:
        if cursor and "-" not in cursor:
            raise bad_cursor()
        if cursor and not cursor.startswith(self.at("")):
            raise Refusal(
                Code.CONFLICT,
                "The set of changed files is not that of the last page. Start without a cursor.",
            )
        return cursor and cursor.partition("-")[2]
