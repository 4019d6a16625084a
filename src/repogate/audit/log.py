"""The audit files: appended to by any number of processes, and rotated."""

import errno
import fcntl
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from repogate.audit.record import FIRST_LINK, RECORD_BYTES, Record, first_break, hash_of
from repogate.audit.stderr import offer

FILE_BYTES = 4 * 1024 * 1024
NAMES = ("audit.jsonl", *(f"audit.jsonl.{age}" for age in range(1, 5)))  # Newest first.
_NO_LINK = os.O_NOFOLLOW | os.O_NONBLOCK


class AuditLog:
    def __init__(self, folder: Path, *, echo: bool = True) -> None:
        self._folder = folder
        self._echo = echo
        self._lock = threading.Lock()
        self.problem: str | None = None

    def write(self, record: Record, *, durable: bool = False) -> bool:
        """Whether the record reached the log. It goes to standard error either way."""
        with self._lock:
            try:
                line = self._append(record, durable)
                self.problem = None
            except OSError as error:
                line = record.seal(FIRST_LINK)
                self.problem = error.strerror
            if self._echo:
                offer(line)
            return self.problem is None

    def check(self) -> str | None:
        """Why records cannot be written, if so."""
        try:
            with self._locked() as folder:
                os.close(_open_current(folder))
        except OSError as error:
            return error.strerror
        return self.problem

    def read(self) -> list[tuple[str, list[bytes]]]:
        """Each file's name and lines, oldest first."""
        files: list[tuple[str, list[bytes]]] = []
        if not os.path.lexists(self._folder):
            return files
        with self._locked() as folder:
            for name in reversed(NAMES):
                with suppress(FileNotFoundError), open(_open_plain(folder, name), "rb") as file:
                    files.append((name, file.readlines()))
        return files

    def verify(self) -> tuple[int, str | None]:
        """The number of records, and the first break in their chain."""
        files = self.read()
        count = sum(len(lines) for _, lines in files)
        # Until rotation has dropped a file, the log must reach back to the very first record.
        previous = FIRST_LINK if len(files) < len(NAMES) else None
        for name, lines in files:
            if found := first_break(lines, previous):
                return count, f"{name}, record {found[0]}: {found[1]}"
            previous = hash_of(lines[-1]) if lines else previous
        return count, None

    @contextmanager
    def _locked(self) -> Iterator[int]:
        try:
            folder = os.open(self._folder, os.O_DIRECTORY | _NO_LINK)
        except FileNotFoundError:
            self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._folder.mkdir(0o700, exist_ok=True)
            folder = os.open(self._folder, os.O_DIRECTORY | _NO_LINK)
        try:
            _keep_private(folder, os.fstat(folder))
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield folder
        finally:
            os.close(folder)

    def _append(self, record: Record, durable: bool) -> bytes:
        with self._locked() as folder, ExitStack() as opened:
            file = _open_current(folder)
            opened.callback(os.close, file)
            size, previous = _chain_end(file)
            line = record.seal(previous or _rotated_chain_end(folder))
            if size + len(line) > FILE_BYTES:
                _rotate(folder)
                file, size = _open_current(folder), 0
                opened.callback(os.close, file)
            if os.write(file, line) < len(line):
                os.ftruncate(file, size)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if durable:
                os.fsync(file)
            if size == 0:
                os.fsync(folder)
            return line


def _open_current(folder: int) -> int:
    return _open_plain(folder, NAMES[0], os.O_RDWR | os.O_APPEND | os.O_CREAT)


def _open_plain(folder: int, name: str, flags: int = os.O_RDONLY) -> int:
    file = os.open(name, flags | _NO_LINK, 0o600, dir_fd=folder)
    try:
        status = os.fstat(file)
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            raise OSError(errno.EMLINK, "The log is a hard link or a special file")
        _keep_private(file, status)
    except OSError:
        os.close(file)
        raise
    return file


def _keep_private(descriptor: int, status: os.stat_result) -> None:
    """A log that was restored or copied may have lost its modes."""
    if status.st_mode & 0o077:
        os.fchmod(descriptor, status.st_mode & 0o700)


def _chain_end(file: int) -> tuple[int, str | None]:
    """The file's size and last hash, once half a record that a crash left is cut off."""
    size = os.lseek(file, 0, os.SEEK_END)
    tail = os.pread(file, 2 * RECORD_BYTES, max(0, size - 2 * RECORD_BYTES))
    whole, _, torn = tail.rpartition(b"\n")
    if 0 < len(torn) < RECORD_BYTES:  # Anything longer is no crash's doing, and stays as evidence.
        size -= len(torn)
        os.ftruncate(file, size)
    return size, hash_of(whole) if whole else None


def _rotated_chain_end(folder: int) -> str:
    with suppress(FileNotFoundError), open(_open_plain(folder, NAMES[1]), "rb") as file:
        return hash_of(file.read())
    return FIRST_LINK


def _rotate(folder: int) -> None:
    for newer, older in reversed(list(pairwise(NAMES))):
        with suppress(FileNotFoundError):
            os.rename(newer, older, src_dir_fd=folder, dst_dir_fd=folder)
