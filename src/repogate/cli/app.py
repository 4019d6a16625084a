"""The command line's table of contents."""

import sys

import typer

from repogate.cli import audit, changes, index, jobs, serve, tokens
from repogate.cli.terminal import say
from repogate.errors import Refusal, SetupError

app = typer.Typer(
    help="Lets an AI client work on chosen local repositories, and on nothing else.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(serve.call)
app.command()(changes.changes)
app.command()(changes.undo)
app.command()(jobs.jobs)
app.command()(index.index)
app.add_typer(tokens.app, name="token")
app.add_typer(audit.app, name="audit")


def run() -> None:
    try:
        app(prog_name="repogate")
    except SetupError as error:
        say(f"repogate: {error}", error=True)
        sys.exit(2)
    except Refusal as refusal:
        say(f"repogate: {refusal.message}", error=True)
        sys.exit(1)
