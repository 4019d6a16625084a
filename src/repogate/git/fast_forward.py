"""Moves a checkout ahead to a fetched commit, or refuses before anything changes."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from repogate.deadline import Deadline
from repogate.errors import Code, PartlyDone, Refusal
from repogate.git.changes import Change, parse_changes
from repogate.git.fetch import Fetched
from repogate.git.launcher import Launcher
from repogate.git.names import join_fields, split_fields
from repogate.git.objects import SUBMODULE_MODE
from repogate.git.repository import Repository
from repogate.git.status import Status
from repogate.git.writable import is_ancestor, writable
from repogate.workspace.nodes import Kind, kind_of
from repogate.workspace.paths import lineage, show, split
from repogate.workspace.root import Trail

_MOST_NAMED = 10


def refused(cause: str, paths: Iterable[str] = (), advice: str = "") -> Refusal:
    names = [show(path) for path in dict.fromkeys(paths)]
    if names:
        cause += f": {', '.join(names[:_MOST_NAMED])}"
    if len(names) > _MOST_NAMED:
        cause += f" and {len(names) - _MOST_NAMED} more"
    return Refusal(Code.SYNC_REFUSED, " ".join(filter(None, [f"{cause}.", advice, "Nothing was changed."])))


def check_checkout(status: Status, branch: str, *, keep_changes: bool) -> None:
    if status.operation:
        raise refused(f"A {status.operation} is in progress", advice="The operator must finish or abort it.")
    if status.branch != branch:
        place = f"on {show(status.branch)}" if status.branch else "detached"
        raise refused(
            f"The checkout is {place}, not on {branch}", advice="Use git_fetch, and read at that ref."
        )
    if status.files and not keep_changes:
        paths = (file.path for file in status.files)
        raise refused(
            "The checkout has uncommitted work", paths, "To keep it and go ahead, pass keep_changes=true."
        )


def fast_forward(repository: Repository, disk: Trail, status: Status, fetched: Fetched) -> list[Change]:
    """Returns the files that came in."""
    old = status.head or repository.empty_tree
    if status.head and not is_ancestor(repository, status.head, fetched.sha):
        cause = (
            "Upstream was rewritten"
            if fetched.was_rewritten
            else "The branch has commits that upstream lacks"
        )
        raise refused(
            f"{cause}, so this is no fast-forward", advice="The operator must merge, rebase or push."
        )
    incoming = parse_changes(
        repository.history.run("diff-tree", "-r", "-z", "--no-renames", old, fetched.sha)
    )
    paths = [change.path for change in incoming]
    if ours := [path for path in paths if disk.workspace.policy.is_ours(path)]:
        raise refused(
            "It would change git's or repogate's own files", ours, "The operator must pull by hand."
        )
    with writable(repository) as (git, private), _index_lock(repository, status.branch) as lock:
        private.refresh_index()
        git = git.using(GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="core.splitIndex", GIT_CONFIG_VALUE_0="false")
        _refuse_filters(git.using(GIT_INDEX_FILE=str(private.path / "incoming")), fetched.sha, incoming)
        git.run("update-index", "-q", "--ignore-submodules", "--refresh", accept=(0, 1))
        _adopt_what_is_the_same(git, disk, status, incoming, fetched.sha)
        try:
            git.run("read-tree", "-n", "-m", "-u", old, fetched.sha)
        except Refusal:
            hidden = _hidden_from_status(git)
            suspects = [path for path in paths if path in hidden and disk.status(path)]
            advice = "The operator can see why with git pull."
            raise refused("Git would overwrite local work", suspects, advice) from None
        with Deadline():  # Half a checkout is worse than a late reply.
            try:
                git.run("read-tree", "-m", "-u", old, fetched.sha)
                shutil.copy2(private.path / "index", lock)
                move = f"refs/heads/{status.branch}", fetched.sha, status.head or ""
                git.run("update-ref", "-m", "repogate: fast-forward", *move)
                lock.replace(lock.with_suffix(""))
                is_done = repository.find_commit(f"refs/heads/{status.branch}") == fetched.sha
            except (Refusal, OSError):
                is_done = False
    repository.private.refresh_heads()
    if not is_done or repository.find_commit("HEAD") != fetched.sha:
        raise PartlyDone(
            Code.GIT_ERROR, "The fast-forward failed part of the way. The operator must look with git status."
        )
    return incoming


@contextmanager
def _index_lock(repository: Repository, branch: str | None) -> Iterator[Path]:
    """Git's own lock, which keeps the operator's git out meanwhile."""
    # The branch moves last, so its lock would otherwise be met with the files already changed.
    if os.path.lexists(repository.layout.common / f"refs/heads/{branch}.lock"):
        raise refused(f"Another git is at work ({branch}.lock)", advice="Try again, or tell the operator.")
    lock = repository.layout.git_folder / "index.lock"
    try:
        lock.touch(exist_ok=False)
    except OSError as error:
        cause = (
            "Another git is at work (index.lock)"
            if isinstance(error, FileExistsError)
            else "The git folder is read-only"
        )
        raise refused(cause, advice="Try again, or tell the operator.") from None
    ours = lock.lstat().st_ino
    try:
        yield lock
    finally:
        if os.path.lexists(lock) and lock.lstat().st_ino == ours:
            lock.unlink()


def _hidden_from_status(git: Launcher) -> set[str]:
    """Files marked assume-unchanged or skip-worktree."""
    entries = split_fields(git.run("ls-files", "-v", "-z"))
    return {entry[2:] for entry in entries if entry[0] != "H"}


def _refuse_filters(git: Launcher, sha: str, incoming: Sequence[Change]) -> None:
    git.run("read-tree", sha)
    written = join_fields(change.path for change in incoming if change.new.mode)
    fields = split_fields(git.run("check-attr", "--cached", "--stdin", "-z", "filter", stdin=written))
    filtered = [
        path
        for path, value in zip(fields[::3], fields[2::3], strict=False)
        if value not in ("unspecified", "unset")
    ]
    if filtered:
        raise refused(
            "These need a filter program such as Git LFS, and none is run",
            filtered,
            "The operator must pull by hand.",
        )


def _files_below(disk: Trail, folder: str) -> list[str]:
    """Or the folder itself, if it holds one that may not be entered, such as a submodule's .git."""
    try:
        return [path for path, entry in disk.below(folder) if kind_of(entry) is not Kind.FOLDER]
    except Refusal:
        return [folder]


def _adopt_what_is_the_same(
    git: Launcher, disk: Trail, status: Status, incoming: Sequence[Change], sha: str
) -> None:
    """Stages local files that equal the incoming ones, and refuses any other that is in the way."""
    codes = {path: file.code for file in status.files for path in (file.path, file.old_path) if path}
    leaving = {change.path for change in incoming if not change.new.mode}
    touched, in_the_way = list[str](), list[str]()
    for change in incoming:
        if change.old.mode == change.new.mode == SUBMODULE_MODE:
            continue  # Only the index changes, wherever the submodule's own checkout stands.
        path, found = change.path, disk.status(change.path)
        if found and kind_of(found) is Kind.FOLDER:
            # Git leaves a submodule's folder standing. To make room for a file it removes all that is there.
            if (change.new.mode or change.old.mode) != SUBMODULE_MODE:
                in_the_way += [each for each in _files_below(disk, path) if each not in leaving]
            in_the_way += [each for each in codes if each.startswith(f"{path}/") and each not in leaving]
        elif path in codes or (found and not change.old.mode):
            # With both a staged and an unstaged version, one of them would be lost.
            code = codes.get(path, "??")
            (touched if " " in code or code == "??" else in_the_way).append(path)
        for folder in lineage(split(path)[0]) if change.new.mode else ():
            if folder not in leaving and (above := disk.status(folder)) and kind_of(above) is not Kind.FOLDER:
                in_the_way.append(folder)
    # Git cannot stage a path that lies beyond a file or a link.
    blocked = set(in_the_way)
    if touched := [path for path in touched if blocked.isdisjoint(lineage(path))]:
        # --info-only: a local file may be an ignored secret, and must not enter the object store.
        options = ["--info-only", "--add", "--remove", "--replace", "-z", "--stdin"]
        git.run("update-index", *options, stdin=join_fields(touched))
        differing = split_fields(git.run("diff-index", "--cached", "--name-only", "-z", sha))
        in_the_way += sorted(set(differing) & set(touched))
    if in_the_way:
        raise refused(
            "Upstream would overwrite edited, untracked or ignored files",
            in_the_way,
            "Undo or move those first.",
        )
