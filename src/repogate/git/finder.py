"""Keeps a `Repository` current with the one on disk."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from repogate.deadline import checkpoint
from repogate.errors import Code, Refusal
from repogate.git.hooks import hooks_and_config
from repogate.git.layout import Layout, check_trust, find_layout, read_small
from repogate.git.repository import Git, Repository
from repogate.git.settings import GitSettings, check_format
from repogate.host_paths import Stamp, canonical, stamp


class RepositoryFinder:
    """Looks for a folder's repository at every call, and opens it again when it has changed."""

    def __init__(self, git: Git, folder: Path, project_root: Path, trusted: Sequence[Path]) -> None:
        self._git = git
        self._folder = folder
        self._project_root = project_root
        self._trusted = trusted
        self._lock = threading.Lock()
        self._watched: list[str] = []
        self._stamps: list[Stamp | None] | None = None
        self._layout: Layout | None = None
        self._settings: GitSettings | None = None
        self._repository: Repository | None = None

    def find(self) -> Repository | None:
        checkpoint()
        with self._lock:
            if self._stamps != [stamp(path) for path in self._watched]:
                self._open()
            if self._repository:
                self._repository.private.refresh_heads()
            return self._repository

    def require(self) -> Repository:
        if repository := self.find():
            return repository
        raise Refusal(
            Code.NOT_A_REPOSITORY,
            "This project is not a git repository. List, read and search it without a ref.",
        )

    def operator_ignores(self) -> bytes:
        """The operator's own ignore file, as of the last `find`."""
        return read_small(canonical(self._settings.excludes_file)) if self._settings else b""

    def hooks_and_config(self) -> set[str]:
        with suppress(Refusal):  # A git folder that we do not trust is still the operator's git's.
            self.find()
        if self._settings is None:
            return set()
        return hooks_and_config(self._layout, self._settings, self._git.host.home)

    def close(self) -> None:
        if self._repository:
            self._repository.close()

    def _open(self) -> None:
        self.close()
        self._repository = self._stamps = None
        self._layout = layout = find_layout(self._folder)
        watched = [folder / ".git" for folder in (self._folder, *self._folder.parents)]
        if layout:
            watched = watched[: len(self._folder.relative_to(layout.top).parts) + 1]
            # A git folder's own time moves at every commit; what it holds is watched instead.
            if watched[-1] == layout.git_folder:
                watched.pop()
            watched += [layout.git_folder / name for name in ("commondir", "gitdir", "reftable")]
            stores = ("shallow", "refs", "objects/pack", "objects/info/alternates", "info/attributes")
            watched += [layout.common / name for name in stores]
        stamps = [stamp(path) for path in watched]
        self._settings = settings = self._git.settings(layout)
        if layout:
            check_trust(layout, self._project_root, self._trusted, settings.get("core.worktree"))
            check_format(layout, settings)
            self._repository = Repository(self._git, self._folder, layout, settings)
        self._watched = [str(path) for path in (*watched, *settings.sources)]
        self._stamps = stamps + [stamp(path) for path in settings.sources]
