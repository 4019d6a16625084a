"""Prints text that came from a repository, so that a terminal takes it as text."""

import os
import re
import sys
import time
from collections.abc import Sequence

import typer

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")
_DIFF_COLOURS = {"+": "green", "-": "red", "/": "cyan"}
_STATE_COLOURS = {"ok": "green", "passed": "green", "failed": "red", "running": "yellow"}


def inert(text: str) -> str:
    return _CONTROLS.sub(lambda found: "".join(f"\\x{byte:02x}" for byte in found[0].encode()), text)


def say(text: str, *, error: bool = False) -> None:
    stream = sys.stderr if error else sys.stdout
    stream.buffer.write(inert(text).encode("utf-8", "replace") + b"\n")
    stream.flush()


def say_diff(text: str) -> None:
    """In colour on a terminal."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        say(text)
        return
    for line in inert(text).encode("utf-8", "replace").decode().split("\n"):
        typer.secho(line, fg=_DIFF_COLOURS.get(line[:1]), bold=line[:1].isalpha() or None)


def say_table(headings: Sequence[str], rows: Sequence[Sequence[str]], if_empty: str) -> None:
    """A table on a terminal; in a pipe, one line of tab-separated cells a row."""
    if not (rows and sys.stdout.isatty()):
        say("\n".join("\t".join(row) for row in rows) or if_empty, error=not rows)
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(inert(cell), style=_STATE_COLOURS.get(cell, "")) for cell in row))
    Console().print(table)


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
