"""All of the working tree as a command would meet it, ignored folders too: what to hide, and how each file stood."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from repogate.deadline import checkpoint
from repogate.errors import Refusal
from repogate.snapshot.base import DEEPEST_FOLDER
from repogate.snapshot.folder_cache import FolderCache
from repogate.snapshot.worktree import Worktree
from repogate.workspace.nodes import Kind, kind_of, stamp_of
from repogate.workspace.paths import join, split
from repogate.workspace.policy import Policy, looks_installed
from repogate.workspace.root import Trail


@dataclass
class Survey:
    """One folder. The lists hold paths from the root, and cover the folders below it too."""

    stamps: dict[str, int] = field(default_factory=dict)  # Of files and links that may be seen, by name.
    folders: dict[str, "Survey"] = field(default_factory=dict)
    denied_files: list[str] = field(default_factory=list)
    denied_folders: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    verdicts: list[tuple[str, bool]] = field(default_factory=list)  # Those that rest on what git ignores.
    has_strangers: bool = False  # An owner or group that a sandbox cannot map.

    def adopt(self, name: str, inner: "Survey") -> None:
        self.folders[name] = inner
        self.denied_files += inner.denied_files
        self.denied_folders += inner.denied_folders
        self.dependencies += inner.dependencies
        self.verdicts += inner.verdicts
        self.has_strangers |= inner.has_strangers

    def at(self, folder: str) -> "Survey | None":
        found: Survey | None = self
        for name in filter(None, folder.split("/")):
            found = found and found.folders.get(name)
        return found

    def stamp(self, path: str) -> int | None:
        folder, name = split(path)
        return inner.stamps.get(name) if (inner := self.at(folder)) else None

    def walk(self, folder: str = "") -> Iterator[tuple[str, "Survey"]]:
        yield folder, self
        for name, inner in self.folders.items():
            yield from inner.walk(join(folder, name))


class Surveyor:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._workspace = worktree.workspace
        self._cache = FolderCache[Survey](self._workspace.watcher)

    def survey(self) -> Survey:
        """Shared between jobs: do not change it."""
        with self._cache.lock, Trail(self._workspace) as trail:
            self._cache.refresh()
            while True:
                survey = self._folder(trail, "")
                if all(
                    self._worktree.is_ignored(path, is_folder=True) == was for path, was in survey.verdicts
                ):
                    return survey
                self._cache.found.clear()

    def _folder(self, trail: Trail, folder: str) -> Survey:
        if known := self._cache.found.get(folder):
            return known
        checkpoint()
        descriptor, survey = trail.enter(folder), Survey()
        self._workspace.watcher.watch(folder, descriptor)
        names, name = os.listdir(descriptor), split(folder)[1]
        if folder and (name == "target" or looks_installed(name, names.__contains__)):
            survey.verdicts.append((folder, self._worktree.is_ignored(folder, is_folder=True)))
            # An edit to .gitignore can make `vendor` one, which must not uncover the secrets beside its packages.
            holds_secrets = name == "vendor" and Policy().denied_among("", names)
            if self._worktree.is_dependency_folder(folder) and not holds_secrets:
                survey.dependencies.append(folder)
                return self._cache.put(folder, survey)
        for name in self._take_files(survey, descriptor, folder, names):
            path, inner = join(folder, name), None
            if not self._worktree.policy.denies_folder(path) and path.count("/") <= DEEPEST_FOLDER:
                try:
                    inner = self._folder(trail, path)
                except (OSError, Refusal):  # Unreadable, a mount or a git folder: hidden, and not watched.
                    self._cache.distrust(folder)
            if inner:
                survey.adopt(name, inner)
            else:
                survey.denied_folders.append(path)
        return self._cache.put(folder, survey)

    def _take_files(self, survey: Survey, descriptor: int, folder: str, names: list[str]) -> list[str]:
        """Returns the names of the folders."""
        folders, us = [], (os.geteuid(), os.getegid())
        denied, links_are_fine = self._worktree.policy.denied_among(folder, names), None
        mounts = self._workspace.refused_mounts()
        for name in names:
            try:
                status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
            except OSError:
                continue
            survey.has_strangers |= (status.st_uid, status.st_gid) != us
            kind, path = kind_of(status), join(folder, name)
            is_linked = kind is Kind.FILE and status.st_nlink > 1
            if is_linked and links_are_fine is None:
                links_are_fine = self._workspace.allows_hard_links(path)
            if kind is Kind.FOLDER:
                folders.append(name)
            elif (
                name in denied or kind is Kind.SPECIAL or path in mounts or (is_linked and not links_are_fine)
            ):
                survey.denied_files.append(path)
            else:
                survey.stamps[name] = stamp_of(status)
        return folders
