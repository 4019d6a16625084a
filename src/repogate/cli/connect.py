"""repogate connect. What is slow to load is imported only once the command runs."""

import os
from contextlib import closing
from typing import Annotated

import typer

from repogate.cli.options import AllowWrite, Config, ReadOnly, Repos
from repogate.cli.terminal import say
from repogate.cli.wiring import Selection, open_gate
from repogate.config.selection import read_config
from repogate.onboarding.names import ClientName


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
    flags = ["--config", str(host.config_file)] if config else []
    if allow_write:
        flags.append("--allow-write")
    if read_only:
        flags.append("--read-only")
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
    if register(client, file, entry):
        say(f"Saved to {file}. Restart {client} to use it.")
    else:
        say(f"Already in {file}.")
    if "--repo" in flags and not repo:
        say(
            "It serves this folder alone. To serve the config file's projects, connect again after: repogate init"
        )
