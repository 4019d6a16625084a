"""repogate index."""

import os
import sys
from contextlib import closing

import typer

from repogate.access import Permission
from repogate.cli.options import AllowWrite, Config, ReadOnly, Repos
from repogate.cli.terminal import say
from repogate.cli.wiring import Selection, open_gate
from repogate.errors import Refusal
from repogate.tools.site import Site


def index(
    config: Config = None, repo: Repos = None, allow_write: AllowWrite = False, read_only: ReadOnly = False
) -> None:
    """Build the search index now. The first search then need not read every file."""
    selection = Selection(config, tuple(repo or ()), allow_write, read_only, is_brief=True)
    has_failed = False
    with closing(open_gate(selection, os.environ)) as gate:
        for alias in gate.site.settings.projects:
            try:
                say(f"{alias}: {_build(gate.site, alias)}")
            except Refusal as refusal:
                say(f"{alias}: {refusal.message}", error=True)
                has_failed = True
    raise typer.Exit(int(has_failed))


def _build(site: Site, alias: str) -> str:
    from rich.console import Console
    from rich.progress import Progress

    project = site.project(alias)
    if Permission.SEARCH not in project.settings.permissions:
        return "not searched"
    if site.settings.index.enabled:
        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
            task = bar.add_task(alias, total=None)
            project.index.drop_if_damaged()
            project.index.build(lambda done, total: bar.update(task, completed=done, total=total))
    return project.index.state()
