"""Turns what a command did to its view into a plan for the change engine."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from repogate.deadline import checkpoint
from repogate.edit.draft import Draft, too_large_to_undo
from repogate.edit.plan import Put, Role, Step
from repogate.errors import Refusal
from repogate.git.stub import STUB_NAMES
from repogate.run.views import MASK_TIME_NS, OPAQUE, View
from repogate.snapshot.base import DEEPEST_FOLDER
from repogate.snapshot.ignores import Ignores
from repogate.snapshot.survey import Survey
from repogate.workspace.nodes import NEW_FOLDER, Kind, Node, alike, kind_of, read_node, stamp_of
from repogate.workspace.paths import follow, is_within, join, lineage, split
from repogate.workspace.policy import looks_installed
from repogate.workspace.text import BLOCK_BYTES

_PROTECTED, _RACED = "denied or write-protected", "changed by someone else meanwhile"
_MOST_BYTES_IN_HOLES = 64 << 20


class Harvest:
    """No process of the command lives, so its view holds still."""

    def __init__(self, draft: Draft, view: View, survey: Survey, *, installs: bool) -> None:
        self._draft = draft
        self._disk = draft.writer
        self._view = view
        self._survey = survey
        self._installs = installs
        self._dependencies = set(survey.dependencies)
        self._masked = {*survey.denied_files, *survey.denied_folders}
        self._disk_room = shutil.disk_usage(draft.worktree.workspace.root).free // 2
        self._room = draft.limits.change_bytes
        self._removals: list[Put] = []
        self._additions: list[Put] = []
        self.left_out: dict[str, list[str]] = {}

    def steps(self) -> list[Step]:
        ignores = self._draft.worktree.ignores_above("")
        self._folder("", self._view.written, ignores, is_whole=self._view.copied is not None, role=None)
        steps = [*self._removals, *self._additions]
        for sign in self._draft.git_folder_signs(list(steps)):
            folder = split(sign)[0]
            unwanted = folder if folder and not self._disk.status(folder) else sign
            self._leave(unwanted, "would make a git folder")
            steps = [step for step in steps if not is_within(step.path, unwanted)]
        source = [
            node for step in steps if step.role is Role.SOURCE for node in (step.before, step.after) if node
        ]
        self._room -= sum(node.size for node in source)
        if self._room < 0:
            raise too_large_to_undo(self._draft.limits)
        return [self._with_old_bytes(step) for step in steps]

    def _with_old_bytes(self, step: Put) -> Put:
        """Those of source are kept always, and those of build output while they fit."""
        before = step.before
        if before is None or before.kind is not Kind.FILE:
            return step
        if step.role is not Role.SOURCE:
            if before.size > self._room:
                return step
            self._room -= before.size
        kept = self._disk.node(step.path, before.size)
        if kept and alike(kept, before):
            return replace(step, before=replace(before, body=kept.body))
        return step

    def _leave(self, path: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(path)

    def _folder(self, folder: str, source: Path, outer: Ignores, is_whole: bool, role: Role | None) -> None:
        """With `is_whole`, the source holds all that the folder should; else only what was written."""
        source.chmod(0o700)
        names = sorted(os.listdir(source))
        rules = source / ".gitignore"
        # Only in a new folder: else a command could pass its edits off as build output.
        has_new_rules = not self._is_folder(folder) and os.path.isfile(rules) and not rules.is_symlink()
        new_rules = _read(rules) if has_new_rules else None
        ignores = self._draft.worktree.ignores_within(folder, outer, new_rules)
        if is_whole and self._is_folder(folder):
            known = self._survey.at(folder)
            # What appeared during the run is somebody else's. So is what a copy left out.
            for name in sorted(set(self._disk.names(folder)) - set(names)):
                if role or (known and (name in known.folders or self._was_in_view(join(folder, name)))):
                    self._remove(join(folder, name), ignores, role)
        for name in names:
            path = join(folder, name)
            try:
                self._entry(path, source / name, ignores, is_whole, role)
            except (Refusal, OSError):
                self._leave(path, _PROTECTED)

    def _entry(self, path: str, source: Path, ignores: Ignores, is_whole: bool, role: Role | None) -> None:
        checkpoint()
        status = source.lstat()
        kind, is_mask = kind_of(status), not status.st_size and status.st_mtime_ns == MASK_TIME_NS
        if stat.S_ISCHR(status.st_mode) and not status.st_rdev:  # An overlay's mark for a deletion.
            self._remove(path, ignores, role)
        elif kind is Kind.SPECIAL or path.count("/") > DEEPEST_FOLDER:
            self._leave(path, "special file")
        elif kind is Kind.FOLDER:
            self._subfolder(path, source, ignores, is_whole, role)
        elif not is_mask and (self._view.copied or {}).get(path) != stamp_of(status):
            if self._takes_room(status):
                self._file(path, source, ignores, role)
            else:
                self._leave(path, "too large for the disk, or mostly holes")

    def _takes_room(self, status: os.stat_result) -> bool:
        """A file's holes cost a command nothing, but would be read and written out in full."""
        if status.st_size > min(self._disk_room, status.st_blocks * 512 * 16 + _MOST_BYTES_IN_HOLES):
            return False
        self._disk_room -= status.st_size
        return True

    def _subfolder(
        self, path: str, source: Path, ignores: Ignores, is_whole: bool, role: Role | None
    ) -> None:
        source.chmod(0o700)
        is_git = split(path)[1] == ".git"
        is_masked = path == ".git" or (path in self._masked and (is_git or self._is_folder(path)))
        if is_git or is_masked or (not role and self._draft.worktree.policy.denies_folder(path)):
            # Git refreshes its own files at any look, which is not worth a word.
            if not is_masked or self._is_written(path, source, STUB_NAMES if is_git else frozenset()):
                self._leave(path + "/", _PROTECTED)
            return
        if not role and (path in self._dependencies or self._is_new_install(path, source, ignores)):
            is_laid_in = self._view.copied is not None and path in self._dependencies
            source, is_whole = self._view.installed.get(path, source), is_whole and not is_laid_in
            if not self._installs or (is_laid_in and path not in self._view.installed):
                has_packages = any(not name.startswith(".") for name in os.listdir(source))
                if has_packages and (self._installs or not self._is_folder(path)):
                    self._leave(path + "/", "dependency folder; needs installs = true and an overlay")
                return
            role = Role.INSTALLED
        if not self._is_folder(path):
            if self._survey.at(path) and not self._disk.status(path):
                self._leave(path + "/", _RACED)
                return
            if not role:
                self._draft.protection.check(path, Kind.FOLDER)
            if self._disk.status(path) and not self._remove(path, ignores, role):
                return
            is_output = self._hides_itself(path, source, ignores)
            self._additions.append(Put(path, None, NEW_FOLDER, role or _role(is_output)))
        self._folder(path, source, ignores, is_whole or _is_opaque(source), role)

    def _is_written(self, folder: str, source: Path, harmless: frozenset[str]) -> bool:
        """Whether a masked folder holds more than was put there."""
        copied, names = self._view.copied or {}, set(os.listdir(source)) - harmless
        return any(copied.get(join(folder, name)) != stamp_of((source / name).lstat()) for name in names)

    def _is_new_install(self, path: str, source: Path, ignores: Ignores) -> bool:
        """Nothing in a dependency folder is checked, so a command may not choose an existing or protected place."""
        is_installed = looks_installed(split(path)[1], lambda name: os.path.lexists(source / name))
        if not is_installed or self._disk.status(path) or not self._hides_itself(path, source, ignores):
            return False
        if not self._draft.protection.in_dependency_folder(path, Kind.FOLDER):
            # Like a link, it decides what the names below it hold.
            self._draft.protection.check(path, Kind.LINK)
        return True

    def _hides_itself(self, path: str, source: Path, ignores: Ignores) -> bool:
        """Ignored from above, or, as caches and virtual environments do, by an ignore file of its own."""
        own = source / ".gitignore"
        is_new_cache = (
            not self._is_folder(path)
            and own.is_file()
            and not own.is_symlink()
            and b"*" in _read(own).split()
        )
        return is_new_cache or ignores.hides(path, is_folder=True)

    def _file(self, path: str, source: Path, ignores: Ignores, role: Role | None) -> None:
        new = _node_of(source)
        if not role:
            self._draft.protection.check(path, new.kind)
            if new.kind is Kind.LINK and self._leads_outside(path):
                self._leave(path, "link to outside")
                return
        if _is_racy_bytecode(path, source, new):
            return
        if self._is_folder(path) and not self._remove(path, ignores, role):
            return
        old = None if self._is_folder(path) else self._disk.node(path)
        step = Put(path, old, new, role or _role(ignores.hides(path, is_folder=False)))
        if alike(old, new) and (step.role is Role.SOURCE or (old and old.mtime_ns == new.mtime_ns)):
            return
        if self._is_folder(path) or self._is_as_surveyed(path, step.role):
            if old and old.kind is new.kind:
                new = replace(new, owner=old.owner, attributes=old.attributes)
            self._additions.append(replace(step, after=new))

    def _remove(self, path: str, ignores: Ignores, role: Role | None) -> bool:
        """Whether all of it goes. Source goes whole or stays whole; of build output, what may go does."""
        is_folder = self._is_folder(path)
        if is_folder and path in self._dependencies and self._installs:
            role = Role.INSTALLED
        steps, staying = [], set[str]()
        for each, kind, each_role in self._held(path, ignores, role):
            try:
                if not role:
                    self._draft.protection.check(each, kind)
                if kind is Kind.FOLDER or self._is_as_surveyed(each, each_role):
                    steps.append(Put(each, self._disk.node(each), None, each_role))
                    continue
            except Refusal:
                self._leave(each if each == path else path + "/", _PROTECTED)
                if each_role is Role.SOURCE or not ignores.hides(path, is_folder=is_folder):
                    return False
            staying.update(lineage(each))
        self._removals += [step for step in reversed(steps) if step.path not in staying and step.before]
        return not staying

    def _held(self, path: str, ignores: Ignores, role: Role | None) -> Iterator[tuple[str, Kind, Role]]:
        if status := self._disk.status(path):
            kind = kind_of(status)
            yield path, kind, role or _role(ignores.hides(path, is_folder=kind is Kind.FOLDER))
            if kind is Kind.FOLDER and (role or self._survey.at(path)):
                inner = self._draft.worktree.ignores_within(path, ignores)
                for name in self._disk.names(path):
                    yield from self._held(join(path, name), inner, role)

    def _is_as_surveyed(self, path: str, role: Role) -> bool:
        status = self._disk.status(path)
        if role is Role.INSTALLED or self._survey.stamp(path) == (stamp_of(status) if status else None):
            return True
        if role is Role.SOURCE:
            self._leave(path, _PROTECTED if path in self._masked else _RACED)
        return False

    def _was_in_view(self, path: str) -> bool:
        if self._view.copied is not None:
            return path in self._view.copied
        return self._survey.stamp(path) is not None

    def _is_folder(self, path: str) -> bool:
        status = self._disk.status(path)
        return not path or (status is not None and kind_of(status) is Kind.FOLDER)

    def _leads_outside(self, path: str) -> bool:
        workspace = self._draft.worktree.workspace

        def look_up(folder: str, name: str) -> tuple[str, str | None]:
            written = self._view.written / folder / name
            if os.path.lexists(written):
                return name, os.readlink(written) if written.is_symlink() else None
            with suppress(OSError):
                return name, workspace.link_target(join(folder, name))
            return name, None

        with suppress(Refusal):
            follow(path, look_up, str(workspace.root))
            return False
        return True


def _role(is_ignored: bool) -> Role:
    return Role.OUTPUT if is_ignored else Role.SOURCE


def _read(file: Path) -> bytes:
    with suppress(OSError), file.open("rb") as opened:
        return opened.read(BLOCK_BYTES)
    return b""


def _is_opaque(folder: Path) -> bool:
    with suppress(OSError):
        return os.getxattr(folder, OPAQUE) == b"y"
    return False


def _node_of(source: Path) -> Node:
    status = source.lstat()
    if kind_of(status) is Kind.FILE and not status.st_mode & stat.S_IRUSR:
        source.chmod(0o600)
    parent = os.open(source.parent, os.O_DIRECTORY)
    try:
        node = read_node(parent, source.name, status, 0)
    finally:
        os.close(parent)
    body = source if node.kind is Kind.FILE else node.body
    return replace(node, mode=status.st_mode & 0o777, owner=None, attributes={}, body=body)


def _is_racy_bytecode(path: str, source: Path, node: Node) -> bool:
    """Python knows its source by size and whole second, so an edit within this second would go unseen."""
    if not path.endswith(".pyc") or node.kind is not Kind.FILE:
        return False
    return abs(int.from_bytes(_read(source)[8:12], "little") - time.time()) < 1.1
