"""Git's status, asked again only for the paths that have changed."""

import threading
from dataclasses import replace
from fnmatch import fnmatchcase

from repogate.deadline import checkpoint
from repogate.git.repository import Repository
from repogate.git.status import Status, operation_in_progress, read_status
from repogate.host_paths import stamp
from repogate.snapshot.ignores import STAGED_FILES
from repogate.snapshot.lfs import matches_pointer
from repogate.snapshot.worktree import Worktree
from repogate.workspace.paths import lineage, split
from repogate.workspace.watch import Feed

_MOST_PATHS = 200
_RULE_FILES = (".gitignore", ".gitattributes", ".gitmodules", ".git")  # They bear on other paths.


class Statuses:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._lock = threading.Lock()
        self._feed: Feed | None = None
        self._known: tuple[object, Status] | None = None
        self._unwatched: set[str] = set()

    def current(self) -> Status:
        """Shared between calls: do not change it."""
        repository = self._worktree.finder().require()
        # Attributes above a root that is one folder of its repository are not watched.
        if not self._worktree.workspace.watcher.is_live or repository.prefix:
            return self._read(repository, None)
        checkpoint()
        with self._lock:
            self._feed = self._feed or self._worktree.workspace.watcher.subscribe()
            events, known, self._known = self._feed.take(), self._known, None
            grounds = self._grounds(repository, known[1].upstream if known else None)
            was_unwatched, self._unwatched = self._unwatched, self._find_unwatched(repository)
            doubtful = _outermost(
                (events.touched | events.moved | was_unwatched | self._unwatched) - {".git"}
            )
            if known is None or known[0] != grounds or events.is_lost or _needs_all(known[1], doubtful):
                status = self._read(repository, None)
            elif doubtful:
                kept = [
                    file
                    for file in known[1].files
                    if doubtful.isdisjoint(lineage(file.path.removesuffix("/")))
                ]
                status = self._read(repository, sorted(doubtful))
                status = replace(status, files=sorted([*kept, *status.files], key=lambda file: file.order))
            else:
                status = replace(known[1], operation=operation_in_progress(repository))
            self._known = grounds, status
            return status

    def _grounds(self, repository: Repository, upstream: str | None) -> object:
        """All that the status rests on, besides the working files."""
        folder = repository.layout.git_folder
        return (
            repository,
            [stamp(f"{folder}/{name}") for name in ("index", "HEAD", "info/sparse-checkout")],
            repository.find_commit("HEAD"),
            upstream and repository.find_commit(upstream),
            self._worktree.ignores_above(""),
        )

    def _find_unwatched(self, repository: Repository) -> set[str]:
        """The folders whose changes raise no event: nested repositories, and those that are not entered."""
        listing, tracked = self._worktree.listing(), repository.tracked().paths
        closed = [
            path
            for path in (*listing.denied, *listing.skipped)
            if path not in tracked or not self._is_denied_file(path)
        ]
        return {*closed, *self._worktree.nested_repositories()}

    def _is_denied_file(self, path: str) -> bool:
        return self._worktree.policy.denies(path) and not self._worktree.policy.denies_folder(path)

    def _read(self, repository: Repository, paths: list[str] | None) -> Status:
        status = read_status(repository, paths)
        files = (
            replace(file, code=file.code[0] + " ")
            if file.code[1] == "M" and matches_pointer(self._worktree, repository, file.path, file.index_oid)
            else file
            for file in status.files
            if not (file.code == "??" and fnmatchcase(split(file.path)[1], STAGED_FILES))
        )
        return replace(
            status, files=sorted((file for file in files if file.code != "  "), key=lambda file: file.order)
        )


def _outermost(paths: set[str]) -> set[str]:
    return {path for path in paths if paths.isdisjoint([*lineage(path)][:-1])}


def _needs_all(status: Status, doubtful: set[str]) -> bool:
    if len(doubtful) > _MOST_PATHS or any(path.endswith(_RULE_FILES) for path in doubtful):
        return True
    # Git pairs renames among the paths that it is asked about, so it must be asked about all that could pair.
    pairable = (file for file in status.files if file.old_path or "A" in file.code or file.code[0] == "D")
    paths = (path for file in pairable for path in (file.path, file.old_path) if path)
    has_intent = any(file.code[1] in "AR" for file in status.files)
    return bool(doubtful and has_intent) or any(not doubtful.isdisjoint(lineage(path)) for path in paths)
