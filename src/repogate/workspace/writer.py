"""The calls that change a project. Each acts on a name in a folder that was opened without any link."""

import errno
import fcntl
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from repogate.deadline import checkpoint
from repogate.workspace.nodes import Kind, Node, kind_of, read_node
from repogate.workspace.paths import join, split
from repogate.workspace.root import ABSENT, Trail, Workspace

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW
_OPEN = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_SYNCS_AT_ONCE = 32


class Writer(Trail):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._above = ExitStack()

    def lock(self) -> None:
        """Keeps every other writer out, in any process, until this one is left."""
        # One project may lie inside another. Locks are taken from the top down, so none waits in a circle.
        for folder in reversed(self.workspace.root.parents):
            with suppress(OSError):  # Nobody serves a folder that cannot be opened or locked.
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                self._above.callback(os.close, descriptor)
                _lock(descriptor, fcntl.LOCK_SH)
        _lock(self.enter(""), fcntl.LOCK_EX)

    def __exit__(self, *exception: object) -> None:
        with self._above:
            super().__exit__(*exception)

    def status(self, path: str) -> os.stat_result | None:
        folder, name = split(path)
        try:
            return os.stat(name or ".", dir_fd=self.enter(folder), follow_symlinks=False)
        except OSError as error:
            if error.errno in ABSENT:
                return None
            raise

    def is_listed(self, path: str) -> bool:
        """Under exactly this name, which `status` cannot tell where letter case is ignored."""
        folder, name = split(path)
        return self.status(path) is not None and name in os.listdir(self.enter(folder))

    def node(self, path: str, most_bytes: int = 0) -> Node | None:
        status, (folder, name) = self.status(path), split(path)
        return status and read_node(self.enter(folder), name, status, most_bytes)

    def names(self, folder: str) -> list[str]:
        return sorted(os.listdir(self.enter(folder)))

    def below(self, path: str) -> Iterator[tuple[str, os.stat_result]]:
        """An entry and all that it holds, each folder before its contents."""
        pending = [path]
        while pending:
            checkpoint()
            if status := self.status(path := pending.pop()):
                yield path, status
                if kind_of(status) is Kind.FOLDER:
                    pending += (join(path, name) for name in reversed(self.names(path)))

    def create(self, path: str, node: Node, *, keep_time: bool = False, keep_owner: bool = False) -> None:
        """At a name that is free. With `keep_owner`, an owner that cannot be given is an error."""
        folder, name = split(path)
        parent, mode = self.enter(folder), node.mode if node.umasked else 0o700
        if node.kind is Kind.LINK:
            os.symlink(node.data, os.fsencode(name), dir_fd=parent)
            with suppress(OSError):
                os.chown(name, *node.owner or (-1, -1), dir_fd=parent, follow_symlinks=False)
            return
        if node.kind is Kind.FOLDER:
            os.mkdir(name, mode, dir_fd=parent)
        descriptor = os.open(name, _CREATE if node.kind is Kind.FILE else _OPEN, mode, dir_fd=parent)
        try:
            if node.kind is Kind.FILE:
                _fill(descriptor, node)
            _describe(descriptor, node, keep_owner)
            if keep_time and node.mtime_ns is not None:
                os.utime(descriptor, ns=(node.mtime_ns, node.mtime_ns))
        finally:
            os.close(descriptor)

    def rename(self, path: str, new_path: str) -> None:
        (folder, name), (new_folder, new_name) = split(path), split(new_path)
        source = os.dup(self.enter(folder))
        try:
            os.rename(name, new_name, src_dir_fd=source, dst_dir_fd=self.enter(new_folder))
        finally:
            os.close(source)

    def remove(self, path: str, kind: Kind) -> None:
        folder, name = split(path)
        (os.rmdir if kind is Kind.FOLDER else os.unlink)(name, dir_fd=self.enter(folder))

    def sync(self, paths: Iterable[str]) -> None:
        """Side by side, so that the file system serves many with one write of its journal."""
        pending = iter(paths)
        while batch := list(islice(pending, _SYNCS_AT_ONCE)):
            with ExitStack() as stack:
                opened = []
                for folder, name in map(split, batch):
                    opened.append(os.open(name or ".", _OPEN, dir_fd=self.enter(folder)))
                    stack.callback(os.close, opened[-1])
                each = map if len(opened) == 1 else stack.enter_context(ThreadPoolExecutor(len(opened))).map
                for error in list(each(_sync, opened)):
                    if error:
                        raise error


def _lock(descriptor: int, kind: int) -> None:
    pause = 0.0002
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        checkpoint()
        time.sleep(pause)
        pause = min(2 * pause, 0.005)


def _sync(descriptor: int) -> OSError | None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        return None if error.errno == errno.EINVAL else error  # Some file systems cannot sync a folder.
    return None


def _fill(descriptor: int, node: Node) -> None:
    with open(descriptor, "wb", closefd=False) as file:
        if isinstance(node.body, Path):
            with node.body.open("rb") as source:
                shutil.copyfileobj(source, file)
        else:
            file.write(node.data)


def _describe(descriptor: int, node: Node, keep_owner: bool) -> None:
    status = os.fstat(descriptor)
    if node.owner and node.owner != (status.st_uid, status.st_gid):
        try:
            os.fchown(descriptor, *node.owner)
        except OSError:
            if keep_owner:
                raise OSError(errno.EPERM, "its owner or group cannot be kept") from None
    for name, value in node.attributes.items():
        with suppress(PermissionError):  # Labels that only the system may set, and does.
            os.setxattr(descriptor, name, bytes.fromhex(value))
    if not node.umasked:
        os.fchmod(descriptor, node.mode)
