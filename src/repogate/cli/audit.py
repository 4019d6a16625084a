"""repogate audit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from repogate.audit.log import AuditLog
from repogate.cli.terminal import say
from repogate.cli.wiring import find_host, open_audit
from repogate.errors import SetupError

app = typer.Typer(help="Show and check the audit log.", no_args_is_help=True)


@contextmanager
def _log() -> Iterator[AuditLog]:
    host = find_host(os.environ)
    try:
        yield open_audit(host)
    except OSError as error:
        raise SetupError(
            f"The audit log in {host.state} cannot be read: {error.strerror}. It must be yours, and no link."
        ) from None


@app.command()
def tail(lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How many records.")] = 20) -> None:
    """Print the newest records."""
    with _log() as log:
        records = [line for _, file in log.read() for line in file]
    for record in records[-lines:]:
        say(record.decode("utf-8", "replace").rstrip("\n"))


@app.command()
def verify() -> None:
    """Check the chain of hashes. Exits 1 at the first bad record."""
    with _log() as log:
        count, problem = log.verify()
    say(f"The chain is broken at {problem}." if problem else f"The chain is whole: {count} records.")
    raise typer.Exit(int(problem is not None))
