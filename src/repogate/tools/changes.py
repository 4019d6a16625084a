"""list_changed_files, and the entry for a changed file that get_diff builds on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Generic, TypeVar

from repogate.access import Permission
from repogate.git.changes import Change
from repogate.tools.comparison import Comparison, WhichChange, compare
from repogate.tools.cursors import cursor_number
from repogate.tools.patches import Patch, Patcher
from repogate.tools.tool import Call, Page, ProjectPath, tool
from repogate.tools.wording import clipped, counted
from repogate.workspace.paths import show

_LETTERS = {"untracked": "?"}


@dataclass(kw_only=True)
class ChangedFile:
    path: ProjectPath
    old_path: ProjectPath | None
    status: str
    additions: int | None
    deletions: int | None
    is_binary: bool
    is_test: bool
    is_denied: bool
    mode_change: str | None

    def render(self) -> str:
        facts = [
            f"from {show(self.old_path)}" if self.old_path else "",
            f"+{self.additions} -{self.deletions}" if self.additions or self.deletions else "",
            f"mode {self.mode_change}" if self.mode_change else "",
            *(name for name in ("binary", "test", "denied") if getattr(self, f"is_{name}")),
        ]
        letter = _LETTERS.get(self.status, self.status[0].upper())
        return f"{letter} {show(self.path)}\t{' '.join(filter(None, facts))}".rstrip("\t")


def patcher_for(call: Call, comparison: Comparison, context_lines: int) -> Patcher:
    return Patcher(call.site.git, comparison, context_lines, call.site.settings.limits.file_bytes)


def with_counts(patcher: Patcher, changes: Iterable[Change], room: int) -> Iterator[Patch]:
    """Diffs only the files whose lines are not counted yet, which also tells UTF-16 from binary."""
    comparison = patcher.comparison
    measured = (change if comparison.is_denied(change) else comparison.measured(change) for change in changes)
    for is_counted, group in groupby(measured, lambda change: change.counts is not None):
        if is_counted:
            yield from map(Patch, group)
        else:
            yield from patcher.patches(list(group), room)


def describe_file(comparison: Comparison, patch: Patch) -> ChangedFile:
    change, counts = patch.change, patch.change.counts
    modes = change.old.mode, change.new.mode
    return ChangedFile(
        path=change.path,
        old_path=change.old_path,
        status=change.status,
        additions=counts[0] if counts else None,
        deletions=counts[1] if counts else None,
        is_binary=patch.omitted == "binary",
        is_test=comparison.project.test_files.selects(change.path),
        is_denied=patch.omitted == "denied" or comparison.is_denied(change),
        mode_change=f"{modes[0]:o} to {modes[1]:o}" if all(modes) and modes[0] != modes[1] else None,
    )


F = TypeVar("F", bound=ChangedFile)


@dataclass(kw_only=True)
class ChangeSet(Page, Generic[F]):
    base: str | None
    head: str
    merge_base: str | None
    total_files: int
    message: str | None
    files: list[F]

    def render(self) -> str:
        fork = f" (merge base {self.merge_base})" if self.merge_base not in (None, self.base) else ""
        lines = [f"// {self.base or 'nothing'}{fork} to {self.head}: {counted(self.total_files, 'file')}"]
        if self.message:
            lines += [f"| {_inert(line)}".rstrip() for line in self.message.split("\n")]
        return "\n".join(lines + [file.render() for file in self.files])


def _inert(line: str) -> str:
    words = line.expandtabs(4).strip(" \r")
    return " " * (len(line) - len(line.lstrip(" "))) + show(words)


def heading_fields(comparison: Comparison, cursor: str | None, budget: int) -> dict[str, Any]:
    """What the first lines of a change's reply say. Later pages do not repeat the message."""
    message = None if cursor or not comparison.message else clipped(comparison.message, budget // 2)
    notes = [] if cursor else list(comparison.notes)
    if message and message != comparison.message:
        notes.append(f"The message is cut after {budget // 2} characters.")
    return {
        "base": comparison.base,
        "head": comparison.head,
        "merge_base": comparison.merge_base,
        "total_files": len(comparison.changes),
        "message": message,
        "notes": notes,
    }


@tool(Permission.GIT)
def list_changed_files(call: Call, args: WhichChange) -> ChangeSet[ChangedFile]:
    """Files changed by uncommitted work (the default), a branch or a commit, with line counts."""
    comparison = compare(call.project, args)
    result = ChangeSet[ChangedFile](**heading_fields(comparison, args.cursor, call.budget), files=[])
    room, first = call.budget - len(result.render()), cursor_number(comparison.cursor.read(args.cursor))
    patches = with_counts(patcher_for(call, comparison, 0), comparison.changes[first:], room)
    for index, patch in enumerate(patches, first):
        file = describe_file(comparison, patch)
        if (room := room - len(file.render()) - 1) < 0 and result.files:
            result.continue_at(comparison.cursor.at(index), call, **comparison.pinned)
            break
        result.files.append(file)
    return result
