"""The reply to a change: which files, and a short diff."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from repogate.edit.journal import Change
from repogate.edit.plan import Put, Role, Step
from repogate.edit.preview import preview
from repogate.tools.site import Project
from repogate.tools.tool import ProjectPath, Result
from repogate.tools.wording import counted, some_of
from repogate.workspace.paths import show


@dataclass
class EditedFile:
    path: ProjectPath
    old_path: ProjectPath | None
    status: str
    hash: str | None


@dataclass(kw_only=True)
class Edited(Result):
    change_id: str | None = None
    files: list[EditedFile] = field(default_factory=list)
    diff: str = ""

    def render(self) -> str:
        return self.diff


def describe_steps(project: Project, steps: Sequence[Step], room: int, *, in_full: bool = False) -> Edited:
    """Every file is named before any gets its lines. Only `in_full` shows those of a new or deleted file."""
    diffs = list(preview(steps, project.worktree, 3 if in_full else 1))
    result = Edited(
        files=[EditedFile(diff.path, diff.old_path, diff.status, diff.hash) for diff in diffs[:1000]]
    )
    headings = [heading for diff in diffs if (room := room - len(heading := diff.heading()) - 1) >= 0]
    lines, is_cut = [], False
    for heading, diff in zip(headings, diffs, strict=False):
        rows = diff.rows if in_full or diff.status == "modified" else []
        kept = [row for row in rows[: max(room, 0)] if (room := room - len(row) - 1) >= 0]
        lines += [heading, *kept]
        is_cut |= len(kept) < len(rows)
    result.diff = "\n".join(lines)
    if len(headings) < len(diffs):
        result.notes.append(f"And {counted(len(diffs) - len(headings), 'more file')}.")
    elif is_cut:
        result.notes.append("The diff is cut short; read_file shows each file.")
    return result


def summary(project: Project, change: Change, room: int = 120) -> str:
    """One line for a list of changes. It names no file that is denied today."""
    steps = (step for step in change.steps if not (isinstance(step, Put) and step.is_folder))
    paths = [step.paths[-1] for step in steps if step.role is Role.SOURCE]
    names = some_of([show(path) for path in paths if not project.worktree.policy.denies(path)], room)
    if not any(step.role is Role.SOURCE for step in change.steps):
        names = "(ignored files only)"
    line = f"{change.origin.tool} {names}".rstrip()
    return f"{line} (undone by {change.undone_by})" if change.undone_by else line
