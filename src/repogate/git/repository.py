"""A repository as the rest of the program sees it."""

import hashlib
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from repogate.config.host import Host
from repogate.errors import Code, Refusal
from repogate.git.launcher import DiffTree, Launcher, decode
from repogate.git.layout import Layout, read_small
from repogate.git.names import split_fields
from repogate.git.objects import Objects
from repogate.git.private import PrivateFolder
from repogate.git.settings import GitSettings, read_git_settings
from repogate.host_paths import Stamp, stamp
from repogate.process.child import find_program
from repogate.workspace.paths import show

# No `:` (a path or a text search), range, option or reflog entry.
_REF = re.compile(r"(?![-^])(?!.*(?:\.\.|\^\{/|@\{[-\d]))[^\x00-\x20\x7f:]{1,500}")
_RAW_DIFF = ("--raw", "-z", "--no-abbrev", "--find-renames", "--ignore-submodules=dirty")


@dataclass(frozen=True)
class Tracked:
    """What the index holds below the root."""

    paths: frozenset[str] = frozenset()
    folders: frozenset[str] = frozenset()

    def holds(self, folder: str, name: str) -> bool:
        return f"{folder}/{name}" in self.paths or f"{folder}/{name}" in self.folders


class Git:
    """The git program, and the place for its private folders."""

    def __init__(self, host: Host, scratch: Path, roots: Sequence[Path]) -> None:
        self.host = host
        self.scratch = scratch
        self.empty = scratch / "empty"
        self.empty.mkdir(exist_ok=True)
        self.launcher = Launcher(find_program("git", host.env.get("PATH", os.defpath), roots), self.empty)

    def version(self) -> str:
        return self.launcher.run("version").decode().split()[2]

    def settings(self, layout: Layout | None) -> GitSettings:
        return read_git_settings(self.launcher, layout, self.host.env, self.host.home)


class Repository:
    """Valid while the config and the object store stay as they are; `RepositoryFinder` sees to that."""

    def __init__(self, git: Git, root: Path, layout: Layout, settings: GitSettings) -> None:
        self.layout = layout
        self.settings = settings
        self.scratch = git.scratch
        # The root as git names it: "" or "some/folder/".
        self.prefix = "".join(f"{part}/" for part in root.relative_to(layout.top).parts)
        name = hashlib.sha256(os.fsencode(f"{root}\0{layout}")).hexdigest()[:16]
        self.private = PrivateFolder(git.scratch / name, layout, settings)
        self.private.refresh_heads()
        # Commands that need only history get an empty work tree, and so can read nothing of the real one.
        self.history = git.launcher.at(self.private.path, git.empty)
        self.objects = Objects(self.history)
        # Git applies --relative before it pairs renames, so a file that came from outside is simply added.
        self.diff_options = (*_RAW_DIFF, f"--relative={self.prefix}") if self.prefix else _RAW_DIFF
        self.tree_diffs = DiffTree(self.history, "-r", "--numstat", *self.diff_options)
        self.messages = DiffTree(self.history, "--no-patch", "--always", "--format=%an, %as%n%B")
        self._work_tree = git.launcher.at(self.private.path, layout.top)
        self._index_lock = threading.RLock()
        self._tracked: tuple[Stamp | None, Tracked] = None, Tracked()

    @property
    def scope(self) -> list[str]:
        """The end of a command line that keeps git to the root."""
        return ["--", self.prefix] if self.prefix else ["--"]

    @property
    def is_shallow(self) -> bool:
        return (self.layout.common / "shallow").exists()

    @property
    def empty_tree(self) -> str:
        return hashlib.new(self.settings.get("extensions.objectformat") or "sha1", b"tree 0\0").hexdigest()

    @contextmanager
    def work_tree(self) -> Iterator[Launcher]:
        """Git may refresh our copy of the index, so one command has it at a time."""
        with self._index_lock:
            self.private.refresh_index()
            yield self._work_tree

    def find_commit(self, ref: str) -> str | None:
        if not _REF.fullmatch(ref):
            return None
        self.private.refresh_heads(re.findall("[A-Z_]+_HEAD", ref))
        found = self.objects.describe(ref + "^{commit}")
        return found[0] if found else None

    def resolve(self, ref: str) -> str:
        if sha := self.find_commit(ref):
            return sha
        if self.find_commit("HEAD") is None and ref.startswith("HEAD"):
            advice = "This branch has no commit yet; leave the ref out."
        elif ".." in ref:
            advice = "Give the two ends of a range separately: its start as base."
        else:
            # A remote's branch of that name is the likeliest.
            names = sorted(self.branches(500), key=lambda name: not name.endswith(f"/{ref}"))[:4]
            advice = f"Give a SHA, a tag, a form such as HEAD~2, or a branch: {show(', '.join(names))[:200]}."
            if self.is_shallow:
                advice += " This clone is shallow, so older commits are missing."
        raise Refusal(Code.INVALID_REF, f"{show(ref[:100])} does not name a commit. {advice}")

    def branches(self, count: int) -> list[str]:
        """The most recent first."""
        unless_symbolic = "--format=%(if)%(symref)%(then)%(else)%(refname:short)%(end)"
        options = [f"--count={count}", "--sort=-committerdate", unless_symbolic]
        return decode(self.history.run("for-each-ref", *options, "refs/heads", "refs/remotes")).split()

    def tracked(self) -> Tracked:
        current = stamp(f"{self.layout.git_folder}/index")
        if current != self._tracked[0]:
            with self.work_tree() as git:
                listed = split_fields(git.run("ls-files", "-z", *self.scope))
            paths = frozenset([path[len(self.prefix) :] for path in listed] if self.prefix else listed)
            folders, level = set[str](), set(paths)
            while level := {path.rpartition("/")[0] for path in level} - folders:
                folders |= level
            # While it is the same object, what was worked out from it is known at a glance to hold.
            old = self._tracked[1]
            self._tracked = current, old if paths == old.paths else Tracked(paths, frozenset(folders))
        return self._tracked[1]

    def outer_ignores(self) -> list[tuple[str, bytes]]:
        """Ignore files that lie outside the root, weakest first, each with the way from it to the root."""
        found = [(self.prefix, read_small(self.layout.common / "info/exclude"))]
        parts = self.prefix.split("/")
        for depth in range(len(parts) - 1):
            text = read_small(self.layout.top.joinpath(*parts[:depth], ".gitignore"))
            found.append(("/".join(parts[depth:]), text))
        return found

    def close(self) -> None:
        self.objects.close()
        self.tree_diffs.close()
        self.messages.close()
