"""repogate changes, and repogate undo."""

import os
import sys
from contextlib import closing
from dataclasses import replace
from typing import Annotated

import typer

from repogate.access import LOCAL
from repogate.cli.options import AllowWrite, Config, ReadOnly, Repos
from repogate.cli.terminal import local_time, say, say_diff, say_table
from repogate.cli.wiring import Selection, open_gate
from repogate.edit.journal import Change
from repogate.edit.plan import Put
from repogate.tools.edited import describe_steps, summary
from repogate.tools.site import Project, Site

ChangeId = Annotated[str, typer.Argument(metavar="ID", help="From a reply, or from repogate changes.")]


def changes(
    change_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this change's diff.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to list.")] = 20,
    config: Config = None,
    repo: Repos = None,
    allow_write: AllowWrite = False,
    read_only: ReadOnly = False,
) -> None:
    """List the changes that can be undone, or show one."""
    with closing(open_gate(Selection(config, tuple(repo or ()), allow_write, read_only), os.environ)) as gate:
        if change_id:
            _show(*_find(gate.site, change_id))
            return
        projects = map(gate.site.project, gate.site.settings.projects)
        found = [
            (change, project)
            for project in projects
            for change in gate.site.journal.recent(project.settings.root, limit)
        ]
        rows = [
            [
                change.id,
                local_time(change.time),
                project.alias,
                change.origin.caller,
                summary(project, change),
            ]
            for change, project in sorted(found, key=lambda pair: -pair[0].time)[:limit]
        ]
        say_table(["ID", "Time", "Project", "Caller", "Change"], rows, "No changes.")


def undo(
    change_id: ChangeId,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be restored.")] = False,
    config: Config = None,
    repo: Repos = None,
    allow_write: AllowWrite = False,
    read_only: ReadOnly = False,
) -> None:
    """Restore what a change altered."""
    # The operator may undo a change whatever the model may do today.
    selection = Selection(config, tuple(repo or ()), allow_write, read_only, as_operator=True)
    with closing(open_gate(selection, os.environ, echo_audit=not sys.stderr.isatty())) as gate:
        project, _ = _find(gate.site, change_id)
        reply = gate.call(
            LOCAL, "undo", {"project": project.alias, "change_id": change_id, "dry_run": dry_run}
        )
    if reply.is_error:
        say(reply.text)
    else:
        say_diff(reply.text)
    raise typer.Exit(int(reply.is_error))


def _find(site: Site, change_id: str) -> tuple[Project, Change]:
    for alias, settings in site.settings.projects.items():
        if change := site.journal.find(settings.root, change_id):
            return site.project(alias), change
    say(
        f"There is no change {change_id} in these projects. See repogate changes, or pass --repo DIR.",
        error=True,
    )
    raise typer.Exit(1)


def _show(project: Project, change: Change) -> None:
    filled = project.engine.journal.filled
    steps = [
        replace(step, before=filled(step.before), after=filled(step.after)) if isinstance(step, Put) else step
        for step in change.steps
    ]
    say(f"{change.id} {local_time(change.time)} {change.origin.caller}: {summary(project, change)}")
    say_diff(describe_steps(project, steps, sys.maxsize, in_full=True).diff)
