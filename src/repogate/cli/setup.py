"""repogate init, connect and doctor. What they import is slow to load, and so waits until it is needed."""

import os
import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from repogate.access import Permission, in_order, lacking_read
from repogate.cli.options import AllowWrite, Config, ReadOnly, Repos
from repogate.cli.terminal import say, say_table
from repogate.cli.wiring import Selection, find_host, open_gate, refuse_secret_root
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
    from repogate.onboarding.project import Findings, alias_in, examine, record

    host = find_host(os.environ, config)
    settings, root = read_config(Selection(), host), checked_root(folder, "init", host.home)
    refuse_secret_root(root, host)
    alias = alias_in(settings, root)
    project = settings.projects.get(alias) or ProjectSettings(root=root)
    findings = examine(root, host).beyond(project, host)
    say(f"Project {alias} at {root}")
    rows = [[name, shlex.join(each.argv)] for name, each in project.commands.items()]
    rows += [[each.name, shlex.join(each.argv)] for each in findings.commands]
    say_table(
        ["Command", "Runs"], rows, "No command was found in its build files. You can add some to the config."
    )
    for line in (*(f"Commands may read {path}" for path in findings.read), *findings.left_out):
        say(line)
    granted = {*project.permissions, *(permission or ())}
    if not yes:
        if Permission.WRITE not in granted and _confirm(
            "May the model edit files? Every change can be undone."
        ):
            granted.add(Permission.WRITE)
        where = "in the sandbox" if project.sandbox.enabled else "with NO sandbox"
        may_run = f"May it run these commands, {where}?"
        if rows and Permission.RUN not in granted and _confirm(may_run):
            granted.add(Permission.RUN)
        # An earlier yes was for the commands and folders of that day.
        is_widened = Permission.RUN in project.permissions and (findings.commands or findings.read)
        if is_widened and not _confirm(f"Some of this is new. {may_run}"):
            findings, rows = Findings(), rows[: len(project.commands)]
    if lacking_read(granted):
        granted.add(Permission.READ)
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
    from repogate.onboarding.clients import register, server_entry, settings_file, with_entry

    selection = Selection(config, tuple(repo or ()), allow_write, read_only)
    with closing(open_gate(selection, os.environ)) as gate:
        host, projects = gate.site.host, gate.site.settings.projects
    roots = [each.root for each in projects.values()]
    flags = ["--config", str(host.config_file)] * bool(config)
    flags += ["--allow-write"] * allow_write + ["--read-only"] * read_only
    # A client starts the server in a folder of its own choosing, so the current one must be named.
    if repo or not (host.env.get("PROJECTS_CONFIG") or read_config(selection, host).projects):
        flags += [word for root in roots for word in ("--repo", str(root))]
    entry, file = server_entry(flags, host, roots), settings_file(client, host)
    if only_print:
        say(f"For {file}:", error=True)
        say(with_entry(client, "", entry).strip())
        return
    from repogate.server.handshake import count_tools

    env = {"HOME": str(host.home), "PATH": os.defpath, **entry.get("env", {})}
    count = count_tools([entry["command"], *entry["args"]], env)
    say(f"The server answers, with {count} tools for {', '.join(projects)}.")
    say(
        f"Saved to {file}. Restart {client} to use it."
        if register(client, file, entry)
        else f"Already in {file}."
    )
    if "--repo" in flags and not repo:
        say(
            "It serves this folder alone. To serve the config file's projects, connect again after: repogate init"
        )


def doctor(
    config: Config = None, repo: Repos = None, allow_write: AllowWrite = False, read_only: ReadOnly = False
) -> None:
    """Check config, git, state, sandbox, index and commands. Exits 1 if a check fails."""
    from repogate.onboarding.checks import Check, run_checks

    try:
        gate = open_gate(Selection(config, tuple(repo or ()), allow_write, read_only), os.environ)
    except SetupError as error:
        checks = [Check("config", False, line) for line in str(error).splitlines()]
        if not (repo or os.path.lexists(find_host(os.environ, config).config_file)):
            checks.append(Check("config", False, "There is none. To make one: repogate init DIR"))
    else:
        with closing(gate):
            checks = list(run_checks(gate.site))
    say_table(
        ["", "Check", "Detail"],
        [["ok" if ok else "failed", subject, detail] for subject, ok, detail in checks],
        "",
    )
    raise typer.Exit(int(not all(check.is_ok for check in checks)))
