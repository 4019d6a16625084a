"""repogate init. What is slow to load is imported only once the command runs."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from repogate.access import Permission, in_order, lacking_read
from repogate.cli.options import Config
from repogate.cli.terminal import say, say_table
from repogate.cli.wiring import Selection, find_host, refuse_secret_root
from repogate.config.selection import checked_root, read_config
from repogate.config.settings import ProjectSettings
from repogate.errors import SetupError
from repogate.onboarding.names import ClientName


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder.")] = Path(),
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing; grant only what --permission names.")
    ] = False,
    permission: Annotated[
        list[Permission] | None,
        typer.Option(
            metavar="NAME", help="Grant write, run or sync, besides read, search and git. May be repeated."
        ),
    ] = None,
    config: Config = None,
) -> None:
    """Add a project and its test commands to the config file."""
    from repogate.onboarding.project import Findings, alias_in, examine, from_home, record

    host = find_host(os.environ, config)
    settings, root = read_config(Selection(), host), checked_root(folder, "init", host.home)
    refuse_secret_root(root, host)
    alias = alias_in(settings, root)
    project = settings.projects.get(alias) or ProjectSettings(root=root)
    findings = examine(root, host).beyond(project, host)
    say(f"Project {alias} at {root}")
    commands: dict[str, Sequence[str]] = {name: each.argv for name, each in project.commands.items()}
    commands |= {each.name: each.argv for each in findings.commands}
    rows = [[name, shlex.join(argv)] for name, argv in commands.items()]
    say_table(
        ["Command", "Runs"], rows, "No command was found in its build files. You can add some to the config."
    )
    # Also what the entry has already, since the questions below are about all of it.
    for path in (*(from_home(each, host) for each in project.sandbox.read), *findings.read):
        say(f"Commands may read {path}")
    for each in project.sandbox.write:
        say(f"Commands may write {from_home(each, host)}")
    for line in findings.warnings:
        say(line)
    granted = {*project.permissions, *(permission or ())}
    where = "in the sandbox" if project.sandbox.enabled else "with NO sandbox"
    may_run = f"May it run these commands, {where}?"
    if not yes:
        may_write = "May the model edit files? Every change can be undone."
        if Permission.WRITE not in granted and _confirm(may_write):
            granted.add(Permission.WRITE)
        if rows and Permission.RUN not in granted and _confirm(may_run):
            granted.add(Permission.RUN)
    # An earlier yes was for the commands and folders of that day.
    if Permission.RUN in project.permissions and (findings.commands or findings.read):
        is_agreed = (
            Permission.RUN in (permission or ()) if yes else _confirm(f"Some of this is new. {may_run}")
        )
        if not is_agreed:
            say(
                "No command or folder was added. To add them without a question, pass --yes --permission run."
            )
            findings, rows = Findings(), rows[: len(project.commands)]
    if lacking_read(granted):
        granted.add(Permission.READ)
    outcome = "Saved to" if record(host, alias, root, granted, findings) else "Already in"
    say(f"{outcome} {host.config_file}, with {', '.join(in_order(granted))}.")
    flag = f" --config {shlex.quote(str(host.config_file))}" if config else ""
    say(f"Next: repogate connect CLIENT{flag}   ({', '.join(ClientName)})")
    for other, entry in settings.projects.items():
        if not entry.root.is_dir():
            say(
                f"The server will not start: {entry.root} is gone. Correct or remove projects.{other} in that file."
            )
    if Permission.RUN in granted and project.sandbox.enabled and not shutil.which("bwrap"):
        say("Commands need Linux and its package bubblewrap. Install that, then run: repogate doctor")
    elif Permission.RUN in granted and rows:
        say(f"Try:  repogate call run_command project={alias} command={rows[0][0]}{flag}")


def _confirm(question: str) -> bool:
    try:
        return typer.confirm(question)
    except typer.Abort:
        raise SetupError(
            "No answer came, so nothing was saved. To ask nothing, pass --yes and --permission."
        ) from None
