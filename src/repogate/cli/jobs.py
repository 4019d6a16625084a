"""repogate jobs."""

import os
from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

from repogate.access import LOCAL
from repogate.cli.options import AllowWrite, Config, ReadOnly, Repos
from repogate.cli.terminal import local_time, say, say_diff, say_table
from repogate.cli.wiring import Selection, open_gate
from repogate.errors import SetupError
from repogate.run.output import STDERR_MARK, Output
from repogate.run.store import Job
from repogate.tools.job_report import headline, outcome
from repogate.tools.jobs import find_job, project_of
from repogate.tools.site import Site


class Action(StrEnum):
    LIST = "list"
    SHOW = "show"
    FOLLOW = "follow"


def jobs(
    action: Annotated[Action, typer.Argument(help="follow prints output until the job ends.")] = Action.LIST,
    job_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="By default the newest job.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to list.")] = 20,
    config: Config = None,
    repo: Repos = None,
    allow_write: AllowWrite = False,
    read_only: ReadOnly = False,
) -> None:
    """List the commands that were run, or show one's output."""
    with closing(open_gate(Selection(config, tuple(repo or ()), allow_write, read_only), os.environ)) as gate:
        site = gate.site
        found = [
            (job, alias) for job in site.runner.store.recent() if (alias := project_of(site, LOCAL, job))
        ]
        if action is Action.LIST:
            rows = [
                [job.id, local_time(job.started), alias, job.command, outcome(job), f"{job.seconds or 0:.1f}"]
                for job, alias in found[:limit]
            ]
            say_table(["ID", "Started", "Project", "Command", "Result", "Seconds"], rows, "No jobs.")
        elif job_id or found:
            _show(site, find_job(site, LOCAL, job_id) if job_id else found[0][0], action is Action.FOLLOW)
        else:
            raise SetupError(
                "No command has been run in these projects. Start one with: repogate call run_command"
            )


def _show(site: Site, job: Job, follow: bool) -> None:
    shown = 0
    while True:
        output = Output(site.runner.store.folder(job.id))
        for offset, block in output.blocks(shown, output.size):
            if offset > shown:
                say(f"[… {offset - shown:,} bytes were not kept …]")
            _print(block)
            shown = offset + len(block)
        if job.is_over or not follow:
            break
        job = site.runner.wait(job, 0.1)
    if output.unfinished:
        _print(output.unfinished)
    notes = [f"Job {headline(job)}", *job.notes, job.error, job.change_id and f"change_id {job.change_id}"]
    say_diff("\n".join([*(f"// {note}" for note in notes if note), *job.changes.splitlines()]))


def _print(lines: bytes) -> None:
    say(lines.replace(STDERR_MARK, b"").decode("utf-8", "replace").removesuffix("\n"))
