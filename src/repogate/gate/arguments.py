"""From what a client sent to a tool's arguments: lenient about form, strict about names and limits."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from repogate.config.settings import Limits
from repogate.errors import Code, Refusal, did_you_mean
from repogate.tools.tool import A, Arguments
from repogate.tools.wording import clipped
from repogate.workspace.paths import show

# What other servers call an argument, and what it may be here.
_SYNONYMS = {
    "file": ("path", "paths"),
    "filepath": ("path", "paths"),
    "filename": ("path", "paths"),
    "directory": ("path",),
    "source": ("path",),
    "destination": ("new_path",),
    "oldstring": ("old_text",),
    "newstring": ("new_text",),
    "pattern": ("query", "globs"),
    "limit": ("max_results", "end_line"),
    "offset": ("start_line",),
    "maxcount": ("limit",),
    "revision": ("ref", "commit"),
    "ref": ("commit",),
    "branch": ("ref", "head"),
}


def validate(model: type[A], sent: Mapping[str, Any], limits: Limits) -> A:
    lists = _list_fields(model)
    values = {
        name: _as_list(value) if name in lists else value
        for name, value in sent.items()
        if value is not None or name not in model.model_fields
    }
    for name, value in values.items():
        _check_size(name, value, limits)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt argument also makes the right one missing; the first says it all.
        errors = [each for each in error.errors() if each["type"] == "extra_forbidden"] or error.errors()
        sentences = [sentence for each in errors[:3] for sentence in _explain(model, each)]
        # The list of arguments is said once, last.
        unique = reversed(dict.fromkeys(reversed(sentences)))
        raise Refusal(Code.INVALID_ARGUMENT, " ".join(unique)) from None


@cache
def _list_fields(model: type[Arguments]) -> frozenset[str]:
    return frozenset(
        name for name, field in model.model_fields.items() if get_origin(field.annotation) is list
    )


def _as_list(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):  # It may be a name such as [id].js.
            value = json.loads(value)
    items = [value] if isinstance(value, str | dict) else value
    return [_without_nulls(item) for item in items] if isinstance(items, list) else items


def _without_nulls(item: object) -> object:
    if not isinstance(item, dict):
        return item
    return {name: value for name, value in item.items() if value is not None}


def _check_size(name: str, value: object, limits: Limits) -> None:
    if isinstance(value, list):
        if len(value) > limits.paths_per_call and name != "args":
            raise Refusal(
                Code.TOO_LARGE,
                f"{_named(name)} has over {limits.paths_per_call} items (limits.paths_per_call). Split the call.",
            )
        if name == "globs":
            for glob in value:
                _check_size("query", glob, limits)
        elif name == "edits":
            texts = (text for edit in value if isinstance(edit, dict) for text in edit.values())
            _check_size("content", "".join(text for text in texts if isinstance(text, str)), limits)
    elif name in ("content", "patch") and len(str(value).encode("utf-8", "replace")) > limits.content_bytes:
        raise Refusal(
            Code.TOO_LARGE,
            f"The text is over {limits.content_bytes:,} bytes (limits.content_bytes). Send it in parts.",
        )
    elif (
        name in ("query", "grep", "pickaxe", "until")
        and isinstance(value, str)
        and len(value) > limits.query_chars
    ):
        raise Refusal(
            Code.TOO_LARGE,
            f"The text to match is over {limits.query_chars} characters (limits.query_chars). Shorten it.",
        )


def _named(name: object) -> str:
    return clipped(show(str(name)), 60)


def _explain(model: type[Arguments], error: ErrorDetails) -> list[str]:
    location = ".".join(map(_named, error["loc"]))
    if error["type"] == "missing":
        return [f"{location} is required."]
    if error["type"] == "string_pattern_mismatch":
        return [f"{location} holds a character that it cannot."]
    if error["type"] != "extra_forbidden":
        return [f"{location}: {error['msg'].removeprefix('Value error, ')}."]
    if len(error["loc"]) > 1:
        model = get_args(model.model_fields[str(error["loc"][0])].annotation)[0]
    known, name = list(model.model_fields), str(error["loc"][-1])
    synonym = next((each for each in _SYNONYMS.get(name.lower().replace("_", ""), ()) if each in known), name)
    return [
        f"{location} is not an argument.{did_you_mean(synonym, known)}",
        f"There are: {', '.join(known) or 'none'}.",
    ]
