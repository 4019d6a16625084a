"""Turns the question "which change?" into two sides and the files that differ between them."""

import os
import stat
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal
from weakref import WeakKeyDictionary

from pydantic import Field

from repogate.errors import Code, Refusal
from repogate.git.changes import Change, between_commits, merge_base, uncommitted, untracked
from repogate.git.log import describe_commit
from repogate.git.objects import LINK_MODE, SUBMODULE_MODE, Item
from repogate.git.repository import Repository, Tracked
from repogate.snapshot.base import Snapshot
from repogate.snapshot.lfs import matches_pointer
from repogate.tools.cursors import ListCursor
from repogate.tools.site import Project
from repogate.tools.tool import Arguments
from repogate.workspace.paths import is_within, lineage, parse, split
from repogate.workspace.policy import is_git_folder
from repogate.workspace.text import is_binary

WORKTREE, INDEX = "WORKTREE", "INDEX"
# The last comparison with the working tree: the status's files at the time, the question, and the answer.
_LATEST = WeakKeyDictionary[Repository, tuple[object, object, list[Change]]]()


class WhichChange(Arguments):
    base: str | None = Field(None, description="Compare from here; default: uncommitted work")
    head: str | None = Field(None, description="Default HEAD; WORKTREE adds uncommitted work")
    mode: Literal["merge_base", "direct"] = "merge_base"
    commit: str | None = Field(None, description="What this one commit changed")
    staged: bool | None = Field(None, description="Only the staged, or only the unstaged, work")
    paths: list[str] = []
    cursor: str | None = None


@dataclass
class Comparison:
    project: Project
    repository: Repository
    changes: list[Change]
    sides: list[Snapshot]  # Each may know of a git folder that the other does not.
    base: str | None
    head: str
    merge_base: str | None = None
    message: str | None = None
    notes: list[str] = field(default_factory=list)
    pinned: dict[str, object] = field(default_factory=dict)  # Arguments that name the same change again.

    def is_denied(self, change: Change) -> bool:
        paths = [change.path, *filter(None, [change.old_path])]
        return any(side.denies(path) for side in self.sides for path in paths) or (
            self.head in (WORKTREE, INDEX) and any(map(self._in_staged_git_folder, paths))
        )

    def _in_staged_git_folder(self, path: str) -> bool:
        return any(is_git_folder(partial(self._tracked.holds, folder)) for folder in lineage(split(path)[0]))

    @cached_property
    def _tracked(self) -> Tracked:
        return self.repository.tracked()

    @cached_property
    def cursor(self) -> ListCursor:
        return ListCursor(change.path for change in self.changes)

    def measured(self, change: Change) -> Change:
        """With the mode and line count of an untracked file, which git does not give."""
        if change.status != "untracked" or change.counts:
            return change
        if (status := self.project.workspace.status(change.path)) is None:
            return change
        if stat.S_ISLNK(status.st_mode):
            return replace(change, new=Item(LINK_MODE, ""), counts=(1, 0))
        if stat.S_ISDIR(status.st_mode):
            return replace(change, new=Item(SUBMODULE_MODE, ""), counts=(1, 0))
        change = replace(change, new=Item(0o100755 if status.st_mode & 0o100 else 0o100644, ""))
        for _, content in self.project.worktree.read_each([change.path]):
            if content and not is_binary(content.head):
                lines, block = 0, b""
                for block in content.blocks():
                    lines += block.count(b"\n")
                if block and not block.endswith(b"\n"):
                    lines += 1
                change = replace(change, counts=(lines, 0))
        return change

    def read(self, path: str, item: Item, most_bytes: int) -> bytes | None:
        """One side of a change as git would diff it. None if it is larger than that."""
        if not item.mode:
            return b""
        if item.mode == SUBMODULE_MODE:
            nested = None if item.oid else self.project.worktree.finder(path).find()
            return f"Subproject commit {item.oid or (nested and nested.find_commit('HEAD')) or '0' * 40}\n".encode()
        if item.mode == LINK_MODE and not item.oid:
            return os.fsencode(self.project.workspace.link_target(path))
        opened = self.repository.objects.open(item.oid) if item.oid else self.project.workspace.read(path)
        with opened as content:
            if is_binary(content.head):
                return content.head
            return content.whole() if content.size <= most_bytes else None


def compare(project: Project, args: WhichChange) -> Comparison:
    if sum([bool(args.base), bool(args.commit), args.staged is not None]) > 1:
        raise Refusal(Code.INVALID_ARGUMENT, "base, commit and staged each choose a change. Give only one.")
    if args.head and not args.base and (args.head != WORKTREE or args.commit):
        raise Refusal(Code.INVALID_ARGUMENT, "head needs a base to compare from. For one commit, use commit.")
    folders = [parse(path) for path in args.paths]
    repository = project.repository()
    if args.commit:
        comparison = _one_commit(project, repository, repository.resolve(args.commit))
    elif args.base:
        comparison = _range(project, repository, repository.resolve(args.base), args)
    else:
        comparison = _to_worktree(project, repository, repository.find_commit("HEAD"), args.staged)
    if folders:
        total, comparison.message = len(comparison.changes), None
        comparison.changes = [
            change
            for change in comparison.changes
            if any(
                is_within(path, folder) for folder in folders for path in (change.path, change.old_path or "")
            )
        ]
        if total and not comparison.changes:
            comparison.notes.append(
                f"None of the {total} changed files is in paths, which are literal and from the root."
            )
    return comparison


def _between(project: Project, repository: Repository, base: str | None, head: str) -> Comparison:
    changes = between_commits(repository, base or repository.empty_tree, head)
    sides: list[Snapshot] = [project.commit(repository, sha) for sha in (base, head) if sha]
    return Comparison(project, repository, changes, sides, base, head)


def _one_commit(project: Project, repository: Repository, sha: str) -> Comparison:
    parents, message = describe_commit(repository, sha)
    if parents and not repository.find_commit(parents[0]):
        raise Refusal(
            Code.INVALID_REF,
            "This clone is shallow and lacks that commit's parent, so what it changed is unknown. "
            "The operator can run git fetch --unshallow.",
        )
    comparison = _between(project, repository, parents[0] if parents else None, sha)
    # The message of a commit that touched only other folders is not this project's.
    comparison.message = message if comparison.changes or not repository.prefix else None
    if len(parents) > 1:
        comparison.notes.append("A merge: compared with its first parent.")
    elif not parents:
        comparison.notes.append("The first commit: compared with nothing.")
    comparison.pinned = {"commit": sha}
    return comparison


def _range(project: Project, repository: Repository, base: str, args: WhichChange) -> Comparison:
    head = repository.resolve("HEAD" if args.head == WORKTREE else args.head or "HEAD")
    fork = None if args.mode == "direct" else merge_base(repository, base, head)
    if args.head == WORKTREE:
        comparison = _to_worktree(project, repository, fork or base, None)
    else:
        comparison = _between(project, repository, fork or base, head)
    if fork == head != base and args.head != WORKTREE:
        comparison.notes.append("head is an ancestor of base, so it adds nothing. Did you mean to swap them?")
    return replace(comparison, base=base, merge_base=fork, pinned={"base": base, "head": comparison.head})


def _to_worktree(
    project: Project, repository: Repository, base: str | None, staged: bool | None
) -> Comparison:
    start = base or repository.empty_tree
    changes = uncommitted(repository, start, True) if staged else _working(project, repository, start, staged)
    sides: list[Snapshot] = [project.worktree, *([project.commit(repository, base)] if base else [])]
    return Comparison(project, repository, changes, sides, base, INDEX if staged else WORKTREE)


def _working(project: Project, repository: Repository, base: str, staged: bool | None) -> list[Change]:
    """The status keeps the very same list of files only while nothing is written, so pages share one answer."""
    status, latest = project.statuses.current(), _LATEST.get(repository)
    if latest and latest[0] is status.files and latest[1] == (base, staged):
        return latest[2]
    tracked = (
        change
        for change in uncommitted(repository, base, staged)
        if change.status != "modified"
        or change.new.oid
        or not matches_pointer(project.worktree, repository, change.path, change.old.oid)
    )
    changes = sorted([*tracked, *untracked(status)], key=lambda change: change.path)
    _LATEST[repository] = status.files, (base, staged), changes
    return changes
