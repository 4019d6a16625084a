"""The tree as it will be: what a tool means to write, laid over what is on disk."""

import hashlib
import os
import stat
from dataclasses import replace

from repogate.config.settings import Limits
from repogate.deadline import checkpoint
from repogate.edit.document import too_large_to_edit
from repogate.edit.plan import Move, Put, Step
from repogate.edit.protection import Protection
from repogate.errors import Code, Refusal
from repogate.snapshot.worktree import Worktree
from repogate.workspace.nodes import NEW_FILE, NEW_FOLDER, Kind, Node, alike, kind_of
from repogate.workspace.paths import is_within, join, lineage, parse, show, split
from repogate.workspace.policy import denial, fold, is_git_folder
from repogate.workspace.root import spellings
from repogate.workspace.writer import Writer

_LONGEST_NAME = 255
_GIT_SIGNS = ("head", "objects", "refs", "commondir")


def taken(path: str, advice: str = "Choose another name, or change the one that is there.") -> Refusal:
    return Refusal(Code.ALREADY_EXISTS, f"{show(path)} already exists. {advice}")


class Draft:
    def __init__(self, writer: Writer, worktree: Worktree, protection: Protection, limits: Limits) -> None:
        self.writer = writer
        self.worktree = worktree
        self.protection = protection
        self.limits = limits
        self._old: dict[str, Node | None] = {}
        self._new: dict[str, Node | None] = {}
        self._moves: list[Move] = []
        self._kept_bytes = 0

    def locate(self, requested: str, *, follow: bool = True) -> str:
        """The real path behind a request. Without `follow`, a link is itself what is meant."""
        asked = parse(requested)
        if self.worktree.policy.denies_folder(asked):
            raise denial(asked)
        if follow:
            self.protection.check(asked)
            path = self.worktree.resolve(asked)
            self.protection.check(path)
        else:
            folder, name = self.worktree.resolve(split(asked)[0]), split(asked)[1]
            if self.worktree.policy.denies_folder(folder):
                raise denial(asked)
            paths = [join(folder, spelling) for spelling in spellings(name)]
            path = next(filter(self.writer.status, paths), paths[0])
        if not path or not asked:
            raise Refusal(Code.INVALID_ARGUMENT, "That is the project's root. Name a file or folder in it.")
        if any(len(os.fsencode(name)) > _LONGEST_NAME for name in path.split("/")):
            raise Refusal(Code.INVALID_ARGUMENT, f"A name is over {_LONGEST_NAME} bytes. Shorten it.")
        return path

    def node(self, path: str) -> Node | None:
        return self._new[path] if path in self._new else self.original(path)

    def original(self, path: str) -> Node | None:
        if path not in self._old:
            if status := self.writer.status(path):
                self.check_entry(path, status)
                self._keep(status.st_size if kind_of(status) is Kind.FILE else 0)
            self._old[path] = self.writer.node(path, self.limits.change_bytes)
        return self._old[path]

    def file(self, path: str) -> Node | None:
        """A file whose text is to change."""
        status = None if path in self._new else self.writer.status(path)
        if status and status.st_size > self.limits.file_bytes:
            raise too_large_to_edit(path, self.limits.file_bytes)
        node = self.node(path)
        if node and node.kind is not Kind.FILE:
            raise Refusal(Code.INVALID_ARGUMENT, f"{show(path)} is a {node.kind}. Name a file.")
        if node and not node.mode & stat.S_IWUSR:
            raise Refusal(
                Code.PATH_DENIED, f"{show(path)} is read-only. The operator can run chmod u+w on it."
            )
        return node

    def write(self, path: str, data: bytes, like: Node | None = None) -> None:
        self.put(path, (like or self.node(path) or NEW_FILE).holding(data))

    def put(self, path: str, node: Node | None) -> None:
        checkpoint()
        self.original(path)
        if node:
            self._make_folders(split(path)[0])
        self._new[path] = node

    def delete(self, path: str, *, recursive: bool) -> None:
        if not recursive and self._require(path) is Kind.FOLDER and self.writer.names(path):
            raise Refusal(
                Code.INVALID_ARGUMENT, f"{show(path)} is a folder that is not empty. Pass recursive=true."
            )
        for each, _ in self._carried(path):
            self.put(each, None)

    def drop_empty_folders(self, path: str) -> None:
        """As git does above a file that a patch deletes."""
        for folder in reversed([*lineage(split(path)[0])]):
            paths = (join(folder, name) for name in self.writer.names(folder))
            if any(each not in self._new or self._new[each] for each in paths):
                return
            self.put(folder, None)

    def move(self, path: str, new_path: str) -> Move:
        self.protection.check(new_path, self._require(path))
        is_respelling = fold(path) == fold(new_path) and not self.writer.is_listed(new_path)
        if (status := self.writer.status(new_path)) and not is_respelling:
            if kind_of(status) is Kind.FOLDER:
                raise taken(new_path, f"To move into it, give {show(join(new_path, split(path)[1]))}.")
            raise taken(new_path)
        if is_within(new_path, path):
            raise Refusal(
                Code.INVALID_ARGUMENT, f"{show(path)} cannot move into itself. Choose another new_path."
            )
        digest = hashlib.sha256()
        for each, kind in self._carried(path):
            self.protection.check(new_path + each[len(path) :], kind)
            node = self.writer.node(each) or NEW_FILE
            digest.update(os.fsencode(f"{each[len(path) :]}\0{node.kind} {node.digest}\0"))
        self._make_folders(split(new_path)[0])
        self._moves.append(Move(path, new_path, digest.hexdigest()))
        return self._moves[-1]

    def steps(self) -> list[Step]:
        """Removals from the inside out, then additions from the outside in."""
        removals, additions = list[Step](), list[Step]()
        for path, new in sorted(self._new.items()):
            if alike(old := self._old[path], new):
                continue
            step = Put(path, old, new)
            if old and new and step.is_folder:
                removals.append(replace(step, after=None))
                step = replace(step, before=None)
            (additions if new else removals).append(step)
            self._keep(new.size if new else 0)
        steps = [*reversed(removals), *additions, *self._moves]
        self.refuse_git_folders(steps)
        return steps

    def refuse_git_folders(self, steps: list[Step]) -> None:
        if signs := self.git_folder_signs(steps):
            raise Refusal(
                Code.PATH_DENIED,
                f"{show(signs[0])} would make its folder a git folder, whose config git obeys. Choose another name.",
            )

    def git_folder_signs(self, steps: list[Step]) -> list[str]:
        """The new entries by which git would take a folder for a repository."""
        arrivals = (step.paths[-1] for step in steps if isinstance(step, Move) or step.after)
        signs = {fold(path): path for path in arrivals if fold(split(path)[1]) in _GIT_SIGNS}

        def completes(folder: str) -> bool:
            return is_git_folder(
                lambda name: fold(join(folder, name)) in signs or bool(self.writer.status(join(folder, name)))
            )

        return [path for path in signs.values() if completes(split(path)[0])]

    def check_entry(self, path: str, status: os.stat_result) -> None:
        """What a name cannot tell: a mount, a git folder, a hard link, a special file."""
        if kind_of(status) is Kind.FOLDER:
            self.writer.enter(path)
        elif kind_of(status) is not Kind.LINK:
            self.worktree.workspace.check_file(path, status)
            if path in self.worktree.workspace.refused_mounts():
                raise denial(path)

    def _require(self, path: str) -> Kind:
        status = self.writer.status(path)
        self.protection.check(path, kind_of(status) if status else Kind.FILE)
        if status is None:
            raise self.worktree.not_found(path)
        return kind_of(status)

    def _carried(self, path: str) -> list[tuple[str, Kind]]:
        """An entry and all that it holds, if every one of them may be changed."""
        self._require(path)
        carried = []
        for each, status in self.writer.below(path):
            kind = kind_of(status)
            if self.protection.is_denied(each, kind):
                raise Refusal(
                    Code.PATH_DENIED, f"{show(path)} holds a denied file. Name its other files instead."
                )
            self.protection.check(each, kind)
            self.check_entry(each, status)
            carried.append((each, kind))
        return carried

    def _make_folders(self, path: str) -> None:
        for folder in lineage(path):
            status = self.writer.status(folder)
            if status and kind_of(status) is Kind.FOLDER:
                self._new.pop(folder, None)  # It was to be dropped as empty.
            elif (node := self.node(folder)) is None:
                self.protection.check(folder, Kind.FOLDER)
                self._new[folder] = NEW_FOLDER
            elif node.kind is not Kind.FOLDER:
                raise Refusal(
                    Code.ALREADY_EXISTS, f"{show(folder)} is a file, not a folder. Choose another path."
                )

    def _keep(self, size: int) -> None:
        self._kept_bytes += size
        if self._kept_bytes > min(self.limits.change_bytes, self.limits.history_bytes):
            raise too_large_to_undo(self.limits)


def too_large_to_undo(limits: Limits) -> Refusal:
    most, key = min((limits.change_bytes, "change_bytes"), (limits.history_bytes, "history_bytes"))
    return Refusal(
        Code.TOO_LARGE,
        f"The change is too large to keep for undo: over {most:,} bytes (limits.{key}). Make it in parts.",
    )
