"""Confinement by handle.

A path is opened a part at a time from the root's descriptor, and the kernel never follows a link for us.
So the path that the policy judged is the path that was opened, whatever is renamed meanwhile.
"""

import errno
import os
import stat
import unicodedata
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

from repogate.config.settings import ProjectSettings
from repogate.deadline import checkpoint
from repogate.errors import Code, Refusal
from repogate.workspace.mounts import Mounts
from repogate.workspace.nodes import OPEN_TO_READ, Kind, Node, kind_of, read_node, stamp_of
from repogate.workspace.paths import follow, is_within, join, show, split
from repogate.workspace.policy import Policy, denial, is_git_folder
from repogate.workspace.text import BLOCK_BYTES, WHOLE, Content, Parts
from repogate.workspace.watch import Watcher

_OPEN_FOLDER = OPEN_TO_READ | os.O_DIRECTORY
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)


class Entries(NamedTuple):
    folders: list[str]
    files: list[str]
    links: list[str]
    special: list[str]


def explain(error: OSError, path: str) -> Refusal:
    name = show(path) or "The project's folder"
    if error.errno in _ABSENT:
        advice = "" if path else " The operator must put it back, or correct its root in the config."
        return Refusal(Code.NOT_FOUND, f"{name} does not exist.{advice}")
    if error.errno in (errno.ENXIO, errno.EOPNOTSUPP):
        return _not_a_file(path)
    return Refusal(
        Code.PATH_DENIED, f"The system will not open {name} ({error.strerror}). Tell the operator."
    )


def is_a_folder(path: str) -> Refusal:
    return Refusal(Code.INVALID_ARGUMENT, f"{show(path) or 'The root'} is a folder. Use list_files.")


def _not_a_file(path: str) -> Refusal:
    return Refusal(Code.PATH_DENIED, f"{show(path)} is a pipe, socket or device. Only files can be read.")


def _mounted(path: str) -> Refusal:
    return Refusal(
        Code.PATH_DENIED,
        f"{show(path)} is a nested mount. The operator can allow those with nested_mounts = true.",
    )


class Workspace:
    def __init__(self, settings: ProjectSettings, policy: Policy, *, watch: bool) -> None:
        self.root = settings.root
        self.policy = policy
        self.encoding = settings.encoding
        self.mask_keys = settings.mask_keys
        self.mounts = Mounts(self.root)
        # A write through a hard link elsewhere, or to a mounted share, raises no event here.
        can_see_all = watch and not (settings.hard_links or settings.nested_mounts)
        self.watcher = Watcher(str(self.root), self.mounts, can_see_all=can_see_all)
        self._settings = settings
        # Which folders are full of hard links depends on what git ignores, which a higher layer knows.
        self.expects_hard_links: Callable[[str], bool] = lambda _path: False

    def close(self) -> None:
        self.watcher.close()
        self.mounts.close()

    @contextmanager
    def folder(self, path: str) -> Iterator[int]:
        """The descriptor of a folder that is reached without any link."""
        with Trail(self) as trail:
            yield trail.enter(path)

    def status(self, path: str) -> os.stat_result | None:
        """`Trail.status` for one path, with a refusal in place of a system error."""
        try:
            with Trail(self) as trail:
                return trail.status(path)
        except OSError as error:
            raise explain(error, path) from None

    def link_target(self, path: str) -> str:
        folder, name = split(path)
        with self.folder(folder) as parent:
            return os.readlink(name, dir_fd=parent)

    def resolve(self, path: str) -> str:
        """The path with its links expanded. It need not exist."""
        with Trail(self) as trail:
            return follow(path, partial(self._look_up, trail), str(self.root))

    def open_file(self, parent: int, name: str, path: str) -> tuple[int, int]:
        """The descriptor, for the caller to close, and size of a regular file in an open folder."""
        descriptor = os.open(name or ".", OPEN_TO_READ, dir_fd=parent)
        try:
            status = os.fstat(descriptor)
            if status.st_nlink != 1 or not stat.S_ISREG(status.st_mode):
                self.check_file(path, status)
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor, status.st_size

    def check_file(self, path: str, status: os.stat_result) -> None:
        if stat.S_ISDIR(status.st_mode):
            raise is_a_folder(path)
        if not stat.S_ISREG(status.st_mode):
            raise _not_a_file(path)
        if status.st_nlink > 1 and not self.allows_hard_links(path):
            raise Refusal(
                Code.PATH_DENIED,
                f"{show(path)} has several hard links, so it may be a file from outside the project. "
                "The operator can allow those with hard_links = true.",
            )

    def allows_hard_links(self, path: str) -> bool:
        return self._settings.hard_links or self.expects_hard_links(path)

    def refused_mounts(self) -> frozenset[str]:
        return frozenset() if self._settings.nested_mounts else self.mounts.current()

    @contextmanager
    def read(self, path: str) -> Iterator[Content]:
        """Open a file by a path without links. The caller has asked the policy."""
        with Trail(self) as trail, trail.read(path) as content:
            yield content

    def read_rules(self, path: str) -> bytes:
        """An ignore file, or nothing. Its text is never shown, so its link count does not matter."""
        folder, name = split(path)
        try:
            with self.folder(folder) as parent:
                descriptor = os.open(name, OPEN_TO_READ, dir_fd=parent)
            try:
                return os.read(descriptor, BLOCK_BYTES) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
            finally:
                os.close(descriptor)
        except OSError:
            return b""

    def read_each(self, paths: Iterable[str], parts: Parts = WHOLE) -> Generator[tuple[str, Content | None]]:
        """`read` for many files, opening each folder once. None for a file that cannot be read.

        A file that has `parts` comes once for each of them, unless it has changed since.
        """
        open_path, parent, mounts = None, -1, self.refused_mounts()
        with Trail(self) as trail:
            for path in paths:
                folder, _, name = path.rpartition("/")
                try:
                    if folder != open_path:
                        checkpoint()
                        open_path = None
                        parent, open_path = trail.enter(folder), folder
                    descriptor, size = self.open_file(parent, name, path)
                except (OSError, Refusal):
                    yield path, None
                    continue
                try:
                    if path in mounts:
                        yield path, None
                    elif path in parts and parts[path][0].stamp == stamp_of(os.fstat(descriptor)):
                        for offset, length, line, _ in parts[path]:
                            yield path, Content(length, os.pread(descriptor, length, offset), (), line)
                    else:
                        yield path, _content(descriptor, size)
                finally:
                    os.close(descriptor)

    def check_folder(self, descriptor: int, path: str, device: int) -> None:
        if not self._settings.nested_mounts and (
            os.fstat(descriptor).st_dev != device or path in self.mounts.current()
        ):
            raise _mounted(path)
        if is_git_folder(lambda name: os.access(name, os.F_OK, dir_fd=descriptor, follow_symlinks=False)):
            raise denial(path)

    def _look_up(self, trail: "Trail", folder: str, name: str) -> tuple[str, str | None]:
        if self.policy.denies_folder(folder):
            return name, None  # Not even whether a name exists there may show.
        for spelling in spellings(name):
            try:
                return spelling, os.readlink(spelling, dir_fd=trail.enter(folder))
            except OSError as error:
                if error.errno == errno.EINVAL:  # There, and not a link.
                    return spelling, None
        return name, None


class Trail:
    """The open folders from the root to where it last went, so that a neighbour costs one more open."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._open: list[tuple[str, int]] = []
        self._device = 0

    def enter(self, path: str) -> int:
        """The folder's descriptor, which lasts until the trail goes elsewhere."""
        if self._open and self._open[-1][0] == path:
            return self._open[-1][1]
        if not self._open:
            # The root is opened anew, so a project that was deleted and cloned again is seen.
            self._open.append(("", os.open(self.workspace.root, _OPEN_FOLDER)))
            self._device = os.fstat(self._open[0][1]).st_dev
        while not is_within(path, self._open[-1][0]):
            os.close(self._open.pop()[1])
        reached, descriptor = self._open[-1]
        for name in filter(None, path[len(reached) :].split("/")):
            reached, descriptor = join(reached, name), os.open(name, _OPEN_FOLDER, dir_fd=descriptor)
            try:
                self.workspace.check_folder(descriptor, reached, self._device)
            except BaseException:
                os.close(descriptor)
                raise
            self._open.append((reached, descriptor))
        return descriptor

    @contextmanager
    def read(self, path: str) -> Iterator[Content]:
        if path in self.workspace.refused_mounts():
            raise _mounted(path)
        try:
            folder, name = split(path)
            descriptor, size = self.workspace.open_file(self.enter(folder), name, path)
        except OSError as error:
            raise explain(error, path) from None
        try:
            yield _content(descriptor, size)
        finally:
            os.close(descriptor)

    def status(self, path: str) -> os.stat_result | None:
        """Of the entry itself, with no link followed. None if there is none."""
        folder, name = split(path)
        try:
            return os.stat(name or ".", dir_fd=self.enter(folder), follow_symlinks=False)
        except OSError as error:
            if error.errno in _ABSENT:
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

    def entries(self, path: str) -> Entries:
        found = Entries([], [], [], [])
        with os.scandir(self.enter(path)) as listing:
            for entry in listing:
                if entry.is_file(follow_symlinks=False):
                    found.files.append(entry.name)
                elif entry.is_dir(follow_symlinks=False):
                    found.folders.append(entry.name)
                else:
                    (found.links if entry.is_symlink() else found.special).append(entry.name)
        return found

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            os.close(self._open.pop()[1])


def spellings(name: str) -> Iterable[str]:
    """The name, then its other Unicode forms: macOS tools store a name decomposed."""
    return dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)])


def _content(descriptor: int, size: int) -> Content:
    if size <= BLOCK_BYTES:
        return Content(size, os.read(descriptor, size))
    return Content(size, os.read(descriptor, BLOCK_BYTES), _LaterBlocks(descriptor, size))


@dataclass
class _LaterBlocks:
    """They can be gone through more than once."""

    descriptor: int
    size: int

    def __iter__(self) -> Iterator[bytes]:
        for offset in range(BLOCK_BYTES, self.size, BLOCK_BYTES):
            checkpoint()
            yield os.pread(self.descriptor, min(BLOCK_BYTES, self.size - offset), offset)
