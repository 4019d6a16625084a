"""A change as a short diff with line numbers."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from repogate.edit.lines import differences
from repogate.edit.plan import Move, Put, Role, Step
from repogate.snapshot.base import Snapshot
from repogate.workspace.nodes import Kind, Node
from repogate.workspace.paths import show, split
from repogate.workspace.text import is_binary, short_hash, split_lines

_LONGEST_LINE = 300


@dataclass
class FileDiff:
    path: str
    status: str
    old_path: str | None = None
    hash: str | None = None
    fact: str = ""
    rows: list[str] = field(default_factory=list)

    def heading(self) -> str:
        signs = [row[0] for row in self.rows]
        facts = [
            f"from {show(self.old_path)}" if self.old_path else "",
            f"+{signs.count('+')} -{signs.count('-')}" if self.rows else "",
            self.fact,
            f"hash {self.hash}" if self.hash else "",
        ]
        return f"{self.status[0].upper()} {show(self.path)}\t{' '.join(filter(None, facts))}".rstrip("\t")


def preview(steps: Sequence[Step], snapshot: Snapshot, context_lines: int) -> Iterator[FileDiff]:
    """Leaves out build output, and folders that only come or go with what they hold."""
    shown = [step for step in steps if step.role is Role.SOURCE]
    holders = {split(path)[0] for step in steps for path in step.paths}
    for step in sorted(shown, key=lambda step: step.paths[-1]):
        if isinstance(step, Move):
            yield FileDiff(step.new_path, "renamed", step.path)
        elif not (step.is_folder and step.path in holders):
            yield _file_diff(step, snapshot, context_lines)


def _file_diff(step: Put, snapshot: Snapshot, context_lines: int) -> FileDiff:
    old, new = step.before, step.after
    diff = FileDiff(
        step.path + "/" * step.is_folder, "modified" if old and new else "added" if new else "deleted"
    )
    diff.hash = short_hash(new.digest) if new and new.kind is Kind.FILE else None
    if old and new and old.mode != new.mode:
        diff.fact = f"mode {old.mode:o} to {new.mode:o}"
    before, after = _lines(old, snapshot), _lines(new, snapshot)
    if before is None or after is None:
        diff.fact = "binary"
    else:
        diff.rows = line_diff(before, after, context_lines)
    return diff


def _lines(node: Node | None, snapshot: Snapshot) -> list[str] | None:
    if node is None or node.body is None:
        return []
    data = node.data
    if node.kind is Kind.LINK:
        return [show(os.fsdecode(data))]
    return None if is_binary(data) else split_lines(b"".join(snapshot.text([data])).decode())


def line_diff(old: list[str], new: list[str], context_lines: int, offset: int = 0) -> list[str]:
    """Rows of a sign, a line number, a tab and the line."""

    def rows(sign: str, lines: list[str], start: int, end: int) -> list[str]:
        return [
            f"{sign}{number}\t{line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + '…'}"
            for number, line in enumerate(lines[start:end], offset + start + 1)
        ]

    result, shown = list[str](), 0
    blocks = differences(old, new)
    for index, (old_start, old_end, start, end) in enumerate(blocks):
        following = blocks[index + 1][2] if index + 1 < len(blocks) else len(new)
        result += rows(" ", new, max(shown, start - context_lines), start)
        result += rows("-", old, old_start, old_end) + rows("+", new, start, end)
        shown = min(following, end + context_lines)
        result += rows(" ", new, end, shown)
    return result
