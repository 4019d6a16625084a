"""Writes docs/tools.md from the registry. A test fails while that page is stale."""

from pathlib import Path

from repogate.gate.schema import input_schema, output_schema
from repogate.tools.registry import TOOLS

PAGE = Path(__file__).parent.parent / "docs/tools.md"
INTRODUCTION = """# Tools

Generated from the registry by `.venv/bin/python scripts/tool_reference.py`.

A tool is listed only if some project grants the caller its permission. A tool that works on a project also
takes `project`, which may be left out when only one is served. Anything at a `ref` needs `git` as well.
[Replies](replies.md) describes what comes back.
"""


def describe(tool) -> str:
    schema = input_schema(tool.arguments)
    lines = [f"## {tool.name}", "", f"{tool.description} Permission: {tool.permission or 'any'}.", ""]
    if schema["properties"]:
        lines += ["| Argument | Type | Notes |", "|---|---|---|"]
        for name, field in schema["properties"].items():
            kind = " or ".join(f"`{value}`" for value in field.get("enum", ())) or field["type"]
            notes = ["Required"] * (name in schema.get("required", ())) + [field.get("description", "")]
            if item := field.get("items", {}).get("properties"):
                notes.append("Each has " + ", ".join(f"`{key}`" for key in item))
            lines.append(f"| `{name}` | {kind} | {'. '.join(filter(None, notes))} |")
        lines.append("")
    fields = [name for name in output_schema(tool.result)["properties"] if name not in ("notes", "next_call")]
    return "\n".join([*lines, f"Structured result: {', '.join(f'`{name}`' for name in fields)}.", ""])


def reference() -> str:
    return "\n".join([INTRODUCTION, *map(describe, TOOLS.values())])


if __name__ == "__main__":
    PAGE.write_text(reference())
