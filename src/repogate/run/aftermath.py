"""Brings what a command changed in its view into the project, and tells the job what came of it."""

import os
import re
from collections.abc import Sequence
from itertools import islice

from repogate.edit.journal import Origin
from repogate.edit.plan import Put, Role, Step
from repogate.edit.preview import preview
from repogate.errors import Refusal
from repogate.run.harvest import Harvest
from repogate.run.order import Order
from repogate.run.store import Job
from repogate.run.views import View
from repogate.snapshot.survey import Survey
from repogate.workspace.nodes import Kind
from repogate.workspace.paths import show

_MOST_FILES_LISTED = 100
_TOOL_CACHE = re.compile(r"(?:^|/)(?:__pycache__|\.(?:pytest|ruff|mypy)_cache)/")


def apply_changes(job: Job, order: Order, view: View, survey: Survey) -> None:
    if not os.listdir(view.written):
        return
    try:
        with order.engine.drafting() as draft:
            harvest = Harvest(draft, view, survey, installs=order.command.installs)
            steps = harvest.steps()
            if steps and order.may_write():
                listed = _headings(steps, order)
                origin = Origin(job.caller, f"run_command {order.name}")
                job.change_id = order.engine.commit(draft, steps, origin)
                job.changes = listed
                job.notes += _ignored_files_lost(steps, job.change_id)
            elif any(step.role is Role.SOURCE for step in steps):
                job.notes.append('What it changed was dropped: that needs the "write" permission.')
    except (Refusal, OSError) as error:
        cause = error.message if isinstance(error, Refusal) else f"{error.strerror}."
        job.notes.append(f"What it changed was dropped: {cause}")
        return
    for reason, paths in harvest.left_out.items():
        job.notes.append(f"Left out ({reason}): {_some_of(paths)}")


def _headings(steps: Sequence[Step], order: Order) -> str:
    lines = [diff.heading() for diff in islice(preview(steps, order.worktree, 0), _MOST_FILES_LISTED + 1)]
    if len(lines) > _MOST_FILES_LISTED:
        lines[-1] = "…"
    return "\n".join(lines)


def _some_of(paths: Sequence[str]) -> str:
    names = list(dict.fromkeys(map(show, paths)))
    return ", ".join(names[:5])[:300] + f" and {len(names) - 5} more" * (len(names) > 5)


def _ignored_files_lost(steps: Sequence[Step], change_id: str) -> list[str]:
    """They are mostly build output, so they are only counted. But git ignores local data too."""
    ignored = (step for step in steps if isinstance(step, Put) and step.role is not Role.SOURCE)
    ignored = (step for step in ignored if not _TOOL_CACHE.search(step.path))
    old = {step.path: step.before for step in ignored if step.before and step.before.kind is Kind.FILE}
    if not old:
        return []
    notes = [f"Ignored files replaced or deleted: {len(old):,} (change_id {change_id})."]
    if gone := [path for path, node in old.items() if node.body is None]:
        notes.append(f"Too large to keep for undo: {_some_of(gone)}")
    return notes
