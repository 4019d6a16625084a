"""repogate serve, and repogate call."""

import json
import os
import sys
from contextlib import closing
from enum import StrEnum
from typing import Annotated, Any

import typer

from repogate.access import LOCAL
from repogate.cli.listen import listen, with_flags
from repogate.cli.options import AllowWrite, Config, ReadOnly, Repos
from repogate.cli.terminal import say
from repogate.cli.wiring import Selection, open_gate
from repogate.errors import SetupError
from repogate.tools.registry import TOOLS


class Transport(StrEnum):
    STDIO = "stdio"
    HTTP = "http"


def serve(
    transport: Annotated[
        Transport, typer.Option(help="Over HTTP every request must be signed in.")
    ] = Transport.STDIO,
    host: Annotated[str | None, typer.Option(help="For HTTP. Default 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="For HTTP. Default 3333.")] = None,
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The HTTPS address of your tunnel. Turns OAuth on."),
    ] = None,
    config: Config = None,
    repo: Repos = None,
    allow_write: AllowWrite = False,
    read_only: ReadOnly = False,
    structured: Annotated[
        bool, typer.Option("--structured", help="Also send results as data, with output schemas.")
    ] = False,
) -> None:
    """Run the MCP server."""
    if transport is Transport.STDIO and (host or public_url or port is not None):
        raise SetupError("--host, --port and --public-url are for HTTP. Add --transport http.")
    selection = Selection(config, tuple(repo or ()), allow_write, read_only, structured=structured)
    with closing(open_gate(selection, os.environ)) as gate:
        gate.site.recover()
        if transport is Transport.HTTP:
            listen(gate, with_flags(gate.site.settings.http, host=host, port=port, public_url=public_url))
            return
        from repogate.server.stdio import serve_stdio  # The SDK takes most of a second to import.

        serve_stdio(gate)


def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help=f"One of: {', '.join(TOOLS)}.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="Repeat a name, or give JSON, for a list."),
    ] = None,
    config: Config = None,
    repo: Repos = None,
    allow_write: AllowWrite = False,
    read_only: ReadOnly = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the structured result.")] = False,
) -> None:
    """Call one tool as a client would, and print its reply."""
    selection = Selection(
        config, tuple(repo or ()), allow_write, read_only, structured=as_json, is_brief=True
    )
    with closing(open_gate(selection, os.environ, echo_audit=not sys.stderr.isatty())) as gate:
        gate.site.recover()
        reply = gate.call(LOCAL, tool, _by_name(arguments or []))
        say(json.dumps(reply.structured, indent=2) if as_json and not reply.is_error else reply.text)
        if tool == "run_command" and gate.site.runner.is_busy:
            gate.site.runner.join()  # A job ends with its process.
    raise typer.Exit(int(reply.is_error))


def _by_name(pairs: list[str]) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise SetupError(f"{pair} is not NAME=VALUE. Write it as in path=src/app.py.")
        # Bytes that are not UTF-8 take the form in which replies show them.
        values.setdefault(name, []).append(os.fsencode(value).decode("utf-8", "backslashreplace"))
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}
