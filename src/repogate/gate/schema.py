"""A tool's schemas, flat and short: several clients reject `anyOf` and `$ref`, and all pay by the character."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter

from repogate.tools.tool import Arguments, Result

Schema = dict[str, Any]
_KEPT = ("type", "enum", "description", "items", "properties", "required", "additionalProperties")


@cache
def input_schema(arguments: type[Arguments]) -> Schema:
    schema = arguments.model_json_schema()
    flat = _flatten(schema, schema.get("$defs", {}), keep_null=False)
    flat.pop("description", None)
    return flat


@cache
def adapter(result: type) -> TypeAdapter[Result]:
    return TypeAdapter(result)


@cache
def output_schema(result: type) -> Schema:
    schema = adapter(result).json_schema(mode="serialization")
    return _flatten(schema, schema.get("$defs", {}), keep_null=True)


def _flatten(schema: Schema, definitions: dict[str, Schema], *, keep_null: bool) -> Schema:
    if "$ref" in schema:
        flat = _flatten(definitions[schema["$ref"].rpartition("/")[2]], definitions, keep_null=keep_null)
        flat.pop("description", None)
        return flat
    flat = {key: schema[key] for key in _KEPT if key in schema}
    if "anyOf" in schema:  # Only ever "this or null".
        flat = _flatten(schema["anyOf"][0], definitions, keep_null=keep_null) | flat
        if keep_null:
            flat["type"] = [flat["type"], "null"]
            if "enum" in flat:
                flat["enum"] = [*flat["enum"], None]
    if "items" in schema:
        flat["items"] = _flatten(schema["items"], definitions, keep_null=keep_null)
    if "properties" in schema:
        flat["properties"] = {
            name: _flatten(field, definitions, keep_null=keep_null)
            for name, field in schema["properties"].items()
        }
    if flat.get("additionalProperties") is False:
        del flat["additionalProperties"]  # The gate refuses an unknown argument, and names the right one.
    return flat
