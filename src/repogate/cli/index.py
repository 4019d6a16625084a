"""repogate index."""

import os
import sys
from contextlib import closing

from repogate.cli.options import AllowWrite, Config, ReadOnly, Repos
from repogate.cli.terminal import say
from repogate.cli.wiring import Selection, open_gate


def index(
    config: Config = None, repo: Repos = None, allow_write: AllowWrite = False, read_only: ReadOnly = False
) -> None:
    """Build the search index now, so that the first search need not read every file."""
    from rich.console import Console
    from rich.progress import Progress

    selection = Selection(config, tuple(repo or ()), allow_write, read_only, is_brief=True)
    with closing(open_gate(selection, os.environ)) as gate:
        for alias in gate.site.settings.projects:
            project_index = gate.site.project(alias).index
            if gate.site.settings.index.enabled:
                with Progress(
                    console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
                ) as bar:
                    task = bar.add_task(alias, total=None)
                    project_index.build(lambda done, total: bar.update(task, completed=done, total=total))  # noqa: B023
            say(f"{alias}: {project_index.state()}")
