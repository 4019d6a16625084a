"""The command line's table of contents."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from repogate import __version__
from repogate.cli import audit, changes, connect, doctor, index, init, jobs, serve, tokens
from repogate.cli.terminal import say
from repogate.errors import Refusal, SetupError

_EXAMPLES: dict[Callable[..., None], str] = {
    init.init: "init ~/code/shop --yes --permission write --permission run",
    connect.connect: "connect claude-code",
    doctor.doctor: "doctor",
    serve.serve: "serve --transport http --public-url https://code.example.com/mcp",
    serve.call: 'call search_code query="class Cart" context_lines=2',
    index.index: "index --repo ~/code/shop",
    changes.changes: "changes 504cae23b0",
    changes.undo: "undo 504cae23b0 --dry-run",
    jobs.jobs: "jobs follow",
}
_GROUP_EXAMPLES: dict[Callable[..., None] | None, str] = {
    tokens.create: "token create reviewer --project shop --expires 30d",
    tokens.list_tokens: "token list",
    tokens.revoke: "token revoke laptop",
    tokens.pair: "token pair",
    audit.tail: "audit tail --lines 50",
    audit.verify: "audit verify",
}


def _epilog(example: str) -> str:
    return f"\b\nExample: repogate {example}"  # The mark keeps it on one line, to be copied.


app = typer.Typer(
    help="Lets an AI client work on chosen local repositories, and on nothing else.",
    epilog="To begin, in a project's folder: repogate init, then repogate connect CLIENT",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # The boxed form shows every flag as if it took a value.
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command, example in _EXAMPLES.items():
    app.command(epilog=_epilog(example))(command)
for member in (*tokens.app.registered_commands, *audit.app.registered_commands):
    member.epilog = _epilog(_GROUP_EXAMPLES[member.callback])
app.add_typer(tokens.app, name="token", epilog=_epilog("token create laptop --project shop"))
app.add_typer(audit.app, name="audit", epilog=_epilog("audit verify"))


def _show_version(is_asked: bool) -> None:
    if is_asked:
        say(f"repogate {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    try:
        app(prog_name="repogate")
    except SetupError as error:
        say(f"repogate: {error}", error=True)
        sys.exit(2)
    except Refusal as refusal:
        say(f"repogate: {refusal.message}", error=True)
        sys.exit(1)
