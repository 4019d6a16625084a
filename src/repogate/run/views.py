"""A command's private view of the project, mounted at the root's real path."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from repogate.errors import Refusal
from repogate.git.objects import LINK_MODE
from repogate.git.stub import write_empty
from repogate.run.mounts import Mount
from repogate.snapshot.base import Snapshot
from repogate.snapshot.commit import Commit
from repogate.snapshot.survey import Survey
from repogate.snapshot.worktree import Worktree
from repogate.workspace.globs import Globs
from repogate.workspace.nodes import Kind, kind_of, stamp_of
from repogate.workspace.paths import is_within, join, lineage, show, split
from repogate.workspace.policy import fold
from repogate.workspace.root import Trail
from repogate.workspace.text import Content, digest_of

MASK_TIME_NS = 10**18  # By this a mask is known wherever a command moves it.
OPAQUE = "user.overlay.opaque"
_LOCK_FILES = (
    *("uv.lock", "poetry.lock", "pdm.lock", "requirements.txt", "package-lock.json", "pnpm-lock.yaml"),
    *("yarn.lock", "bun.lock", "Cargo.lock", "go.sum", "Gemfile.lock", "composer.lock"),
)


@dataclass
class View:
    mounts: list[Mount]
    ours: Path  # Where the view's `.git` is made.
    written: Path  # Takes the command's writes.
    copied: dict[str, int] | None = None  # In a copy of the working tree: each file's stamp at the start.
    # In a copy: what takes each dependency folder's writes.
    installed: dict[str, Path] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Masks:
    """Empty files and folders in place of denied ones: in a layer above the project, or in a copy of it."""

    def __init__(self, top: Path, *, is_layer: bool) -> None:
        self.top = top
        self._is_layer = is_layer
        top.mkdir(exist_ok=True)

    def file(self, path: str) -> None:
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        (self.top / path).touch()
        os.utime(self.top / path, ns=(MASK_TIME_NS, MASK_TIME_NS))

    def folder(self, path: str) -> None:
        (self.top / path).mkdir(parents=True, exist_ok=True)
        if self._is_layer:
            os.setxattr(self.top / path, OPAQUE, b"y")


class Viewer:
    def __init__(self, worktree: Worktree, survey: Survey, folder: Path, expose: Sequence[str]) -> None:
        self._worktree = worktree
        self._root = worktree.workspace.root
        self._survey = survey
        self._folder = folder
        self._expose = expose

    def overlay(self) -> View:
        masks, written = Masks(self._folder / "masks", is_layer=True), self._folder / "upper"
        written.mkdir()
        self._mask(masks)
        return View([Mount("--overlay", self._root, written, (self._root, masks.top))], masks.top, written)

    def copy(self, *, overlays: bool) -> View:
        view = self._new_copy()
        view.copied = {}
        with Trail(self._worktree.workspace) as reader:
            for folder, survey in self._survey.walk():
                (view.written / folder).mkdir(exist_ok=True)
                paths = (join(folder, name) for name in survey.stamps)
                self._copy_files(reader, paths, view.written, view.copied)
        self._mask(Masks(view.written, is_layer=False), view.copied)
        self._lay_in_dependencies(view, overlays)
        return view

    def commit(self, commit: Commit, *, overlays: bool) -> View:
        """With fresh times and no build output: with the working tree's, a build would run the wrong binary."""
        view, listing = self._new_copy(), commit.listing()
        for folder in sorted({step for path in listing.paths for step in lineage(split(path)[0])}):
            (view.written / folder).mkdir()  # Before any link exists, so none is ever followed.
        for path, content in commit.read_each(listing.paths):
            item = commit.item(path)
            if content and item and item.mode == LINK_MODE:
                with suppress(OSError, ValueError):
                    (view.written / path).symlink_to(os.fsdecode(content.head))
            elif content and item:
                _write(view.written / path, content, 0o755 if item.mode & 0o100 else 0o644)
        generated = (path for path in self._worktree.listing().ignored if split(path)[1] == "_version.py")
        with Trail(self._worktree.workspace) as reader:
            wanted = (path for path in (*generated, *self._exposed()) if _has_room(view.written, path))
            self._copy_files(reader, wanted, view.written)
        write_empty(view.written / ".git")
        self._lay_in_dependencies(view, overlays)
        differing = [name for name in _LOCK_FILES if _digest(commit, name) != _digest(self._worktree, name)]
        if differing:
            view.notes.append(
                f"Dependencies are the working tree's, but this commit has another {differing[0]}."
            )
        if listing.skipped:
            view.notes.append(f"Submodules are left out, such as {show(listing.skipped[0])}.")
        return view

    def _new_copy(self) -> View:
        tree = self._folder / "tree"
        tree.mkdir()
        return View([Mount("--bind", self._root, tree)], tree, tree)

    def _exposed(self) -> list[str]:
        if not self._expose:
            return []
        selects, found = Globs([fold(glob) for glob in self._expose]).selects, list(self._survey.denied_files)
        for folder in self._survey.denied_folders:
            # A denied folder is opened only by a glob that names it.
            if any(is_within(glob.lstrip("/"), folder) for glob in self._expose):
                with suppress(Refusal, OSError), Trail(self._worktree.workspace) as reader:
                    found += [path for path, status in reader.below(folder) if kind_of(status) is Kind.FILE]
        return [path for path in found if selects(fold(path)) and not self._worktree.policy.is_ours(path)]

    def _mask(self, masks: Masks, copied: dict[str, int] | None = None) -> None:
        exposed = self._exposed()
        for path in self._survey.denied_folders:
            masks.folder(path)
        with Trail(self._worktree.workspace) as reader:
            self._copy_files(reader, exposed, masks.top, copied)
        for path in {*self._survey.denied_files} - {*exposed}:
            if split(path)[1] != ".git":
                masks.file(path)
        git_folders = {
            path
            for path in (*self._survey.denied_folders, *self._survey.denied_files)
            if split(path)[1] == ".git"
        }
        for path in git_folders | {".git"}:
            masks.folder(path)
            write_empty(masks.top / path)

    def _copy_files(
        self, reader: Trail, paths: Iterable[str], tree: Path, copied: dict[str, int] | None = None
    ) -> None:
        """`copied` is given the stamp of each copy."""
        for path in paths:
            target = tree / path
            # It may be gone or unreadable since the survey.
            with suppress(Refusal, FileNotFoundError, PermissionError):
                if (status := reader.status(path)) is None:
                    continue
                target.parent.mkdir(parents=True, exist_ok=True)
                if kind_of(status) is Kind.LINK:
                    target.symlink_to(self._worktree.workspace.link_target(path))
                else:
                    with self._worktree.read(path) as content:
                        _write(target, content, status.st_mode & 0o777)
                    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
                if copied is not None:
                    copied[path] = stamp_of(target.lstat())

    def _lay_in_dependencies(self, view: View, overlays: bool) -> None:
        for number, path in enumerate(self._survey.dependencies):
            real, place = self._root / path, view.written / path
            if view.copied is None and not _has_room(view.written, path):
                continue
            place.mkdir(exist_ok=True)
            if overlays:
                view.installed[path] = upper = self._folder / f"upper-{number}"
                upper.mkdir()
                view.mounts.append(Mount("--overlay", real, upper, (real,)))
            elif split(path)[1] == "node_modules":  # Tools make folders of their own in it.
                view.mounts += _entry_by_entry(real, place)
            else:
                view.mounts.append(Mount("--ro-bind", real, real))


def _entry_by_entry(real: Path, place: Path) -> Iterator[Mount]:
    for entry in real.iterdir():
        if entry.is_symlink():
            (place / entry.name).symlink_to(entry.readlink())
        elif entry.name not in (".vite", ".vite-temp", ".cache", ".tmp"):
            yield Mount("--ro-bind", entry, entry)


def _has_room(tree: Path, path: str) -> bool:
    """The name is free, in a folder that is reached without any link."""
    folders = (tree / folder for folder in lineage(split(path)[0]))
    is_reached = all(folder.is_dir() and not folder.is_symlink() for folder in folders)
    return is_reached and not os.path.lexists(tree / path)


def _write(target: Path, content: Content, mode: int) -> None:
    with open(target, "xb") as file:
        file.writelines(content.blocks())
        os.fchmod(file.fileno(), mode)


def _digest(snapshot: Snapshot, path: str) -> str | None:
    with suppress(Refusal):
        if snapshot.is_folder(path) is False:
            with snapshot.read(path) as content:
                return digest_of(content.blocks())
    return None
