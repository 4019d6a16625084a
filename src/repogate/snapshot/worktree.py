"""The files on disk, as git would show them: tracked ones, and untracked ones that it does not ignore."""

import stat
from bisect import bisect_left
from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from repogate.deadline import checkpoint
from repogate.errors import Code, Refusal
from repogate.git.finder import RepositoryFinder
from repogate.git.repository import Git
from repogate.snapshot.base import DEEPEST_FOLDER, Listing, Snapshot, is_among
from repogate.snapshot.folder_cache import FolderCache
from repogate.snapshot.ignores import Ignores
from repogate.workspace.paths import folders_above, is_within, join, lineage, split
from repogate.workspace.policy import looks_installed
from repogate.workspace.root import Trail, Workspace, explain
from repogate.workspace.text import WHOLE, Content, Parts


class Worktree(Snapshot):
    def __init__(self, workspace: Workspace, git: Git, trusted_git_dirs: Sequence[Path]) -> None:
        self.policy = workspace.policy
        self.encoding = workspace.encoding
        self.mask_keys = workspace.mask_keys
        self.workspace = workspace
        self._git = git
        self._trusted = trusted_git_dirs
        self._finders: dict[str, RepositoryFinder] = {}
        self._listings = FolderCache[tuple[Ignores, Listing]](workspace.watcher, self._still_lists)
        self._nested: dict[str, Ignores] = {}  # The rules of each nested repository, as last used.
        workspace.expects_hard_links = self._expects_hard_links

    def finder(self, folder: str = "") -> RepositoryFinder:
        """For the project's repository, or one nested in it."""
        if folder not in self._finders:
            root = self.workspace.root
            self._finders.setdefault(folder, RepositoryFinder(self._git, root / folder, root, self._trusted))
        return self._finders[folder]

    def close(self) -> None:
        for finder in self._finders.values():
            finder.close()

    def resolve(self, path: str) -> str:
        return self.workspace.resolve(path)

    def is_folder(self, path: str) -> bool | None:
        status = self.workspace.status(path)
        return None if status is None else stat.S_ISDIR(status.st_mode)

    def denies(self, path: str) -> bool:
        if self.policy.denies(path) or path in self.workspace.refused_mounts():
            return True
        try:
            if (status := self.workspace.status(path)) and stat.S_ISREG(status.st_mode):
                self.workspace.check_file(path, status)
        except Refusal:
            return True
        return False

    def read(self, path: str) -> AbstractContextManager[Content]:
        return self.workspace.read(path)

    def read_each(self, paths: Iterable[str], parts: Parts = WHOLE) -> Generator[tuple[str, Content | None]]:
        return self.workspace.read_each(paths, parts)

    def listing(self, folder: str = "", *, include_ignored: bool = False) -> Listing:
        ignores = None if include_ignored else self.ignores_above(folder)
        # To name an ignored folder is to ask for it.
        if ignores and folder and ignores.entering(folder).in_ignored_folder:
            ignores = None
        try:
            with Trail(self.workspace) as trail:
                return self._current(trail, folder, ignores) if ignores else self._walk(trail, folder, None)
        except OSError as error:
            raise explain(error, folder) from None

    def _current(self, trail: Trail, folder: str, ignores: Ignores) -> Listing:
        """Walks only the folders in which something has changed."""
        checkpoint()
        with self._listings.lock:
            self._listings.refresh()
            for nested, rules in list(self._nested.items()):
                if self._repository_ignores(nested) != rules:
                    self._listings.forget(nested)
                    del self._nested[nested]  # The next walk of it puts it back.
            for above in folders_above(folder):
                self.workspace.watcher.watch(above, trail.enter(above))  # They could be renamed.
            return self._walk(trail, folder, ignores)

    def _still_lists(self, known: tuple[Ignores, Listing], path: str, is_moved: bool) -> bool:
        """Saving a file by rename, as editors and we do, leaves the same names."""
        if path.endswith((".gitignore", ".git")):
            return False
        if not is_moved:
            return True
        listing = known[1]
        is_listed = is_among(listing.paths, path)
        try:
            status = self.workspace.status(path)
        except Refusal:
            return False
        if status:
            return is_listed and stat.S_ISREG(status.st_mode) and path not in listing.links
        others = (listing.denied, listing.ignored, listing.skipped)
        return not (is_listed or any(path in names or path + "/" in names for names in others))

    def is_ignored(self, path: str, *, is_folder: bool = False) -> bool:
        return self.ignores_above(path).hides(path, is_folder=is_folder)

    def hooks_and_config(self) -> list[str]:
        """What git runs or obeys, for the project's repository and each one nested in it."""
        self.listing()  # Finds the nested ones.
        root = str(self.workspace.root)
        places = {place for finder in list(self._finders.values()) for place in finder.hooks_and_config()}
        return [place[len(root) + 1 :] for place in places if is_within(place, root)]

    def nested_repositories(self) -> list[str]:
        """As of the last listing."""
        return list(self._nested)

    def is_dependency_folder(self, folder: str) -> bool:
        return self._looks_installed(folder) and self.is_ignored(folder, is_folder=True)

    def would_hold_dependencies(self, folder: str) -> bool:
        """If only an ignore rule matched it."""
        ignoring_all = replace(self.ignores_above(folder), in_ignored_folder=True)
        return self._looks_installed(folder) and ignoring_all.hides(folder, is_folder=True)

    def _looks_installed(self, folder: str) -> bool:
        return looks_installed(split(folder)[1], lambda name: self._holds(folder, name))

    def _expects_hard_links(self, path: str) -> bool:
        return any(
            self.is_dependency_folder(folder) or self._is_cargo_target(folder)
            for folder in lineage(split(path)[0])
        )

    def _is_cargo_target(self, folder: str) -> bool:
        parent, name = split(folder)
        return (
            name == "target" and self._holds(parent, "Cargo.toml") and self.is_ignored(folder, is_folder=True)
        )

    def _holds(self, folder: str, name: str) -> bool:
        return self.workspace.status(join(folder, name)) is not None

    def ignores_above(self, path: str) -> Ignores:
        """The rules that judge this entry: those of the folder that holds it."""
        ignores = self._repository_ignores("")
        for folder in folders_above(path):
            ignores = self.ignores_within(folder, ignores)
        return ignores

    def ignores_within(
        self, folder: str, outer: Ignores, own_rules: bytes | None = None, *, may_be_repository: bool = True
    ) -> Ignores:
        """`own_rules` stand in for the folder's ignore file."""
        ignores = outer.entering(folder) if folder else outer
        if (
            folder
            and may_be_repository
            and self._holds(folder, ".git")
            and not outer.hides(folder, is_folder=True)
        ):
            ignores = self._repository_ignores(folder)
        text = self.workspace.read_rules(join(folder, ".gitignore")) if own_rules is None else own_rules
        return ignores.with_file(folder, text) if text else ignores

    def _repository_ignores(self, folder: str) -> Ignores:
        finder = self.finder(folder)
        try:
            return Ignores.at_top(folder, finder.find(), finder.operator_ignores())
        except Refusal:
            # The git tools report it. The files are still there to be read.
            return Ignores.at_top(folder, None, b"")

    def _walk(self, trail: Trail, folder: str, outer: Ignores | None) -> Listing:
        if outer and (known := self._listings.found.get(folder)) and known[0] == outer:
            return known[1]
        checkpoint()
        if outer:
            self.workspace.watcher.watch(folder, trail.enter(folder))
        entries = trail.entries(folder)
        has_git = ".git" in entries.folders or ".git" in entries.files
        if outer and folder and has_git:
            self._nested[folder] = self._repository_ignores(folder)
        own_rules = None if ".gitignore" in entries.files else b""
        ignores = outer and self.ignores_within(folder, outer, own_rules, may_be_repository=has_git)
        names = [name for name in (*entries.files, *entries.links, *entries.special) if name != ".git"]
        hidden = ignores.hidden_among(folder, names) if ignores else set()
        denied = self.policy.denied_among(folder, names)
        prefix, unseen = join(folder, ""), hidden | denied
        unlisted = unseen.union(entries.special)
        listing = Listing(
            links=[prefix + name for name in entries.links if name not in unseen],
            denied=[prefix + name for name in sorted(denied - hidden)],
            ignored=[prefix + name for name in sorted(hidden - denied)],
            skipped=[prefix + name for name in entries.special if name not in unseen],
        )
        files, done = sorted(prefix + name for name in names if name not in unlisted), 0
        for name in sorted(name + "/" for name in entries.folders if name != ".git"):
            start, done = done, bisect_left(files, prefix + name)
            listing.paths += files[start:done]
            self._descend(trail, prefix + name[:-1], ignores, listing)
        listing.paths += files[done:]
        if outer:
            self._listings.put(folder, (outer, listing))
        return listing

    def _descend(self, trail: Trail, folder: str, ignores: Ignores | None, listing: Listing) -> None:
        denied = self.policy.denies_folder(folder)
        if ignores and ignores.hides(folder, is_folder=True):
            if not denied:
                listing.ignored.append(folder + "/")
        elif denied:
            listing.denied.append(folder)
        elif folder.count("/") > DEEPEST_FOLDER:
            listing.skipped.append(folder)
        else:
            try:
                listing.extend(self._walk(trail, folder, ignores))
            except Refusal as refusal:
                if refusal.code is not Code.PATH_DENIED:
                    raise
                if folder in self.workspace.refused_mounts():
                    listing.skipped.append(folder)
                else:  # A git folder, which is not watched.
                    listing.denied.append(folder)
                    self._listings.distrust(split(folder)[0])
            except OSError as error:
                listing.skipped.append(folder)
                if not isinstance(error, PermissionError):  # Such as a lack of descriptors.
                    self._listings.distrust(split(folder)[0])
