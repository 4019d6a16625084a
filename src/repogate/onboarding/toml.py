"""Sets values in TOML, and touches nothing else.

Beside dotted keys, and in a table that is spread over the file, tomlkit misplaces or drops a new table. So a new
table is appended as text, and every edit is parsed again and compared with what was meant.
"""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable


def with_values(text: str, values: Mapping[str, Any], at: Sequence[str] = ()) -> str:
    """Merges tables. Raises ValueError if the text is not TOML, or has something other than a table on the way."""
    for key, value in values.items():
        meant = read(text)
        table = _table_at(meant, at)
        if isinstance(value, dict) and key in table:
            if not isinstance(table[key], dict):
                raise ValueError(f"{key} is not a table")
            text = with_values(text, value, [*at, key])
        elif table.get(key) != value:
            table[key] = read(tomlkit.dumps({"value": value}))["value"]
            text = _first_that_means(meant, _edits(text, at, key, value), ".".join([*at, key]))
    return text


def inline(values: Mapping[str, Any]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update({key: inline(value) if isinstance(value, dict) else value for key, value in values.items()})
    return table


def read(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=str)  # A nan would differ from itself.


def _table_at(table: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        table = table[key]
    return table


def _edits(text: str, at: Sequence[str], key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        nested = value
        for outer in reversed([*at, key]):
            nested = {outer: nested}
        gap = "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
        yield text + gap + tomlkit.dumps(nested)
    with suppress(TOMLKitError):
        document = tomlkit.parse(text)
        table = _table_at(document, at)
        if isinstance(old := table.get(key), list) and isinstance(value, list) and value[: len(old)] == old:
            old.extend(value[len(old) :])  # The comments between its items stay.
        else:
            table[key] = inline(value) if isinstance(value, dict) else value
        yield document.as_string()


def _first_that_means(meant: dict[str, Any], edits: Iterator[str], name: str) -> str:
    for text in edits:
        with suppress(tomllib.TOMLDecodeError):
            if read(text) == meant:
                return text
    raise ValueError(f"{name} cannot be set unless its table is written in one piece, under a [header]")
