"""Reads the config file. Every complaint names the file, the key and the fix."""

import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from repogate.config.settings import Settings
from repogate.config.table import Table
from repogate.encoding import encoding_of
from repogate.errors import SetupError, did_you_mean

_ADVICE = {
    "missing": "is required; add it",
    "tuple_type": 'must be a list, as in ["a", "b"]',
    "frozen_set_type": 'must be a list, as in ["a", "b"]',
    "model_type": "must be a table, as in [name]",
    "dict_type": "must be a table, as in [name]",
    "path_type": "must be a path in quotes",
    "string_pattern_mismatch": "is not a valid name; use letters, digits, _ and -",
}


def read_settings(file: Path, home: Path) -> Settings:
    return parse_settings(read_text(file), file, home)


def read_text(file: Path) -> str:
    """A file that a person keeps, however their editor saved it."""
    try:
        data = file.read_bytes()
    except OSError as error:
        raise SetupError(f"{file}: {error.strerror}. Check the path and its permissions.") from None
    return data.decode(encoding_of(data), "replace")


def parse_settings(text: str, file: Path, home: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text), context={"home": home})
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{file} is not valid TOML: {error}. Correct that line.") from None
    except ValidationError as error:
        raise SetupError("\n".join(f"{file}: {_explain(each)}" for each in error.errors())) from None


def _explain(error: ErrorDetails) -> str:
    key = ".".join(str(part) for part in error["loc"] if isinstance(part, str) and part != "[key]")
    if error["type"] == "extra_forbidden":
        known = _keys_of(error["loc"][:-1])
        hint = did_you_mean(str(error["loc"][-1]), known)
        return f"{key} is not a known key.{hint} The keys here are: {', '.join(known)}."
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{key} {_ADVICE.get(error['type'], message)}."


def _keys_of(location: tuple[int | str, ...]) -> list[str]:
    table: type[Table] = Settings
    parts = iter(location)
    for part in parts:
        annotation: Any = table.model_fields[str(part)].annotation
        if getattr(annotation, "__origin__", None) is dict:
            next(parts)  # A name that the operator chose.
        kinds = (annotation, *get_args(annotation))
        table = next(kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Table))
    return list(table.model_fields)
