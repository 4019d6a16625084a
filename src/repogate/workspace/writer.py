"""The calls that change a project. Each acts on a name in a folder that was opened without any link."""

import errno
import fcntl
import os
import shutil
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from repogate.deadline import checkpoint
from repogate.workspace.nodes import OPEN_TO_READ, Kind, Node
from repogate.workspace.paths import split
from repogate.workspace.root import Trail, Workspace

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW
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
        descriptor = os.open(name, _CREATE if node.kind is Kind.FILE else OPEN_TO_READ, mode, dir_fd=parent)
        try:
            if node.kind is Kind.FILE:
                _fill(descriptor, node)
            _set_metadata(descriptor, node, keep_owner)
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
                    opened.append(os.open(name or ".", OPEN_TO_READ, dir_fd=self.enter(folder)))
                    stack.callback(os.close, opened[-1])
                if len(opened) == 1:
                    _sync(opened[0])
                    continue
                with ThreadPoolExecutor(len(opened)) as pool:
                    list(pool.map(_sync, opened))


def _lock(descriptor: int, kind: int) -> None:
    pause = 0.0002
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        checkpoint()
        time.sleep(pause)
        pause = min(2 * pause, 0.005)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some file systems cannot sync a folder.
            raise


def _fill(descriptor: int, node: Node) -> None:
    with open(descriptor, "wb", closefd=False) as file:
        if isinstance(node.body, Path):
            with node.body.open("rb") as source:
                shutil.copyfileobj(source, file)
        else:
            file.write(node.data)


def _set_metadata(descriptor: int, node: Node, keep_owner: bool) -> None:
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
