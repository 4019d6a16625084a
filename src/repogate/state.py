"""A SQLite file that several threads and processes share, with a format version."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from repogate.errors import Code, Refusal

_PATIENCE_SECONDS = 30


class Database:
    """Opened at first use. `formats[n]` is the script that turns format n into format n + 1."""

    def __init__(self, path: Path, formats: Sequence[str]) -> None:
        self.path = path
        self._formats = formats
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def exists(self) -> bool:
        return self._connection is not None or os.path.exists(self.path)

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        """Creates nothing: a file that is not there has no rows."""
        if not self.exists():
            return []
        with self._opened() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. If not `durable`, it outlasts a killed process but maybe not a power cut."""
        with self._opened() as connection:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection

    def used_bytes(self) -> int:
        query = (
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return sum(row[0] for row in self.rows(query))

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except (sqlite3.DatabaseError, OSError) as error:
                cause = error.strerror if isinstance(error, OSError) else error.sqlite_errorname
                raise Refusal(
                    Code.WRITE_FAILED,
                    f"{self.path.name} in repogate's state folder cannot be used ({cause}). "
                    "The operator can check that folder's free space and permissions.",
                ) from None

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder = os.open(self.path.parent, os.O_DIRECTORY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)  # Two servers may be the first at once.
            if not self.path.exists():
                self.path.touch(0o600)
                os.fsync(folder)
            connection = sqlite3.connect(
                self.path, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
            return connection
        finally:
            os.close(folder)

    def _prepare(self, connection: sqlite3.Connection) -> None:
        connection.row_factory = sqlite3.Row
        found = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > len(self._formats):
            raise Refusal(
                Code.WRITE_FAILED,
                f"{self.path.name} in repogate's state folder has format {found}, from a newer release. "
                "The operator must upgrade repogate.",
            )
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608; PRAGMA foreign_keys = ON;"
        )
        for version, script in enumerate(self._formats[found:], found + 1):
            connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {version}; COMMIT;")
