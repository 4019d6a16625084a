"""repogate init, connect and doctor. What they import is slow to load, and so waits until it is needed."""

import os
import shlex
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from repogate.access import READ_ONLY, Permission, in_order
from repogate.cli.options import AllowWrite, Config, ReadOnly, Repos
from repogate.cli.terminal import say, say_table
from repogate.cli.wiring import Selection, find_host, open_gate, refuse_secret_root
from repogate.config.selection import checked_root, read_config
from repogate.errors import SetupError
from repogate.onboarding.names import ClientName

_QUESTIONS = {
    Permission.WRITE: "May the model edit files? Every change can be undone.",
    Permission.RUN: "May it run these commands, in the sandbox?",
}
_FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "PROJECTS_CONFIG")


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's folder.")] = Path(),
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing; grant only what --permission names.")
    ] = False,
    permission: Annotated[
        list[Permission] | None,
        typer.Option(help="Grant this besides read, search and git. May be repeated."),
    ] = None,
    config: Config = None,
) -> None:
    """Add a project and its test commands to the config file."""
    from repogate.onboarding.project import alias_in, examine, record

    host = find_host(os.environ, config)
    settings, root = read_config(Selection(), host), checked_root(folder, "init", host.home)
    refuse_secret_root(root, host)
    alias, findings = alias_in(settings, root), examine(root, host)
    granted = {
        *(settings.projects[alias].permissions if alias in settings.projects else READ_ONLY),
        *(permission or ()),
    }
    say(f"Project {alias} at {root}")
    rows = [[each.name, shlex.join(each.argv)] for each in findings.commands]
    say_table(
        ["Command", "Runs"], rows, "No command was found in its build files. You can add some to the config."
    )
    for line in (*(f"Commands may read {path}" for path in findings.read), *findings.left_out):
        say(line)
    for each, question in _QUESTIONS.items():
        if not yes and each not in granted and (rows or each is Permission.WRITE) and _confirm(question):
            granted |= {each, Permission.READ}
    has_changed = record(host, alias, root, granted, findings)
    say(
        f"{'Saved to' if has_changed else 'Already in'} {host.config_file}, with {', '.join(in_order(granted))}."
    )
    flag = f" --config {shlex.quote(str(host.config_file))}" * bool(config)
    say(f"Next: repogate connect CLIENT{flag}   ({', '.join(ClientName)})")
    if Permission.RUN in granted and rows:
        say(f"Try:  repogate call run_command project={alias} command={rows[0][0]}{flag}")


def _confirm(question: str) -> bool:
    try:
        return typer.confirm(question)
    except typer.Abort:
        raise SetupError(
            "No answer came, so nothing was saved. To ask nothing, pass --yes and --permission."
        ) from None


def connect(
    client: Annotated[ClientName, typer.Argument(metavar="CLIENT", help=", ".join(ClientName))],
    only_print: Annotated[bool, typer.Option("--print", help="Only show the entry.")] = False,
    config: Config = None,
    repo: Repos = None,
    allow_write: AllowWrite = False,
    read_only: ReadOnly = False,
) -> None:
    """Register the server with a client. A handshake confirms that it works."""
    from repogate.onboarding.clients import register, settings_file, with_entry

    selection = Selection(config, tuple(repo or ()), allow_write, read_only)
    with closing(open_gate(selection, os.environ)) as gate:
        host, projects = gate.site.host, gate.site.settings.projects
    # A client starts the server in a folder of its own choosing, so the current one must be named.
    names_folders = repo or not (host.env.get("PROJECTS_CONFIG") or read_config(selection, host).projects)
    program = Path(sys.executable).with_name("repogate")
    argv = [*([str(program)] if program.exists() else [sys.executable, "-P", "-m", "repogate"]), "serve"]
    argv += (
        ["--config", str(host.config_file)] * bool(config)
        + ["--allow-write"] * allow_write
        + ["--read-only"] * read_only
    )
    argv += [word for each in projects.values() if names_folders for word in ("--repo", str(each.root))]
    env = {name: host.env[name] for name in _FOLDER_VARIABLES if host.env.get(name)}
    entry, file = {"command": argv[0], "args": argv[1:], "env": env}, settings_file(client, host)
    if only_print:
        say(f"For {file}:", error=True)
        say(with_entry(client, "", entry).strip())
        return
    from repogate.server.handshake import count_tools

    count = count_tools(argv, {"HOME": str(host.home), "PATH": os.defpath, **env})
    say(f"The server answers, with {count} tools for {', '.join(projects)}.")
    say(
        f"Added to {file}. Restart {client} to use it."
        if register(client, file, entry)
        else f"Already in {file}."
    )


def doctor(
    config: Config = None, repo: Repos = None, allow_write: AllowWrite = False, read_only: ReadOnly = False
) -> None:
    """Check config, git, state, sandbox, index and commands. Exits 1 if a check fails."""
    from repogate.onboarding.checks import run_checks

    with closing(open_gate(Selection(config, tuple(repo or ()), allow_write, read_only), os.environ)) as gate:
        checks = list(run_checks(gate.site))
    say_table(
        ["", "Check", "Detail"],
        [["ok" if ok else "failed", subject, detail] for subject, ok, detail in checks],
        "",
    )
    raise typer.Exit(int(not all(check.is_ok for check in checks)))
