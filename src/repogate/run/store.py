"""The jobs that every server of this account has run. Their arguments are never stored."""

import json
import os
import secrets
import sqlite3
import time
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from repogate.config.settings import Limits
from repogate.errors import Code, Refusal
from repogate.scratch import is_held, remove_tree
from repogate.state import Database

_FORMATS = [
    """
    CREATE TABLE jobs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, root BLOB NOT NULL, command TEXT NOT NULL,
        ref TEXT, caller TEXT NOT NULL, owner BLOB NOT NULL, is_confined INTEGER NOT NULL, state TEXT NOT NULL,
        started REAL NOT NULL, ended REAL, exit_code INTEGER, change_id TEXT, error TEXT,
        changes TEXT NOT NULL DEFAULT '', notes TEXT NOT NULL DEFAULT '[]'
    )
    """
]


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"


@dataclass
class Job:
    id: str
    root: Path
    command: str
    ref: str | None
    caller: str
    is_confined: bool
    state: State
    started: float
    ended: float | None
    exit_code: int | None
    change_id: str | None
    error: str | None  # `CODE: message`, if the command could not be started.
    changes: str
    notes: list[str]

    @property
    def is_over(self) -> bool:
        return self.state not in (State.QUEUED, State.RUNNING)

    @property
    def seconds(self) -> float | None:
        """Unknown if its server was killed."""
        end = self.ended if self.is_over else time.time()
        return None if end is None else round(max(0, end - self.started), 2)


class JobStore:
    def __init__(self, state: Path) -> None:
        self.database = Database(state / "jobs.db", _FORMATS)
        self._outputs = state / "jobs"

    def folder(self, job_id: str) -> Path:
        return self._outputs / job_id

    def add(
        self,
        root: Path,
        command: str,
        ref: str | None,
        caller: str,
        owner: Path,
        is_confined: bool,
        limits: Limits,
    ) -> Job:
        job_id = secrets.token_hex(4)
        with self.database.writing(durable=False) as database:
            if len(self._live(database, root)) >= limits.jobs_running + limits.jobs_queued:
                raise Refusal(
                    Code.BUSY,
                    f"{limits.jobs_queued} jobs are queued (limits.jobs_queued). Wait for one, or cancel it.",
                )
            row = (
                job_id,
                os.fsencode(root),
                command,
                ref,
                caller,
                os.fsencode(owner),
                is_confined,
                time.time(),
            )
            columns = "id, root, command, ref, caller, owner, is_confined, started, state"
            added = database.execute(
                f"INSERT INTO jobs ({columns}) VALUES (?,?,?,?,?,?,?,?,'queued') RETURNING *", row
            )
            self._outputs.mkdir(0o700, exist_ok=True)
            self.folder(job_id).mkdir()
            return _job(added.fetchall()[0])

    def claim(self, job: Job, limits: Limits) -> bool:
        """Marks the job as running if its turn has come."""
        with self.database.writing(durable=False) as database:
            if job.id not in self._live(database, job.root)[: limits.jobs_running]:
                return False
            job.state, job.started = State.RUNNING, time.time()
            database.execute(
                "UPDATE jobs SET state = 'running', started = ? WHERE id = ?", (job.started, job.id)
            )
            return True

    def finish(self, job: Job) -> None:
        row = (
            job.state,
            job.ended,
            job.exit_code,
            job.change_id,
            job.error,
            job.changes,
            json.dumps(job.notes),
        )
        with self.database.writing(durable=False) as database:
            columns = "state = ?, ended = ?, exit_code = ?, change_id = ?, error = ?, changes = ?, notes = ?"
            database.execute(f"UPDATE jobs SET {columns} WHERE id = ?", (*row, job.id))

    def trim(self, limits: Limits) -> None:
        if self._count() <= limits.jobs_kept:
            return
        for old in self.recent()[limits.jobs_kept :]:
            if old.is_over:
                remove_tree(self.folder(old.id))
                with self.database.writing(durable=False) as database:
                    database.execute("DELETE FROM jobs WHERE id = ?", (old.id,))

    def find(self, job_id: str) -> Job | None:
        return next(map(_job, self.database.rows("SELECT * FROM jobs WHERE id = ?", job_id)), None)

    def recent(self) -> list[Job]:
        return list(map(_job, self.database.rows("SELECT * FROM jobs ORDER BY number DESC")))

    def ask_to_cancel(self, job: Job) -> None:
        """By a file, so that it reaches a job of another server too."""
        (self.folder(job.id) / "cancel").touch()

    def is_cancelled(self, job: Job) -> bool:
        return os.path.exists(f"{self._outputs}/{job.id}/cancel")

    def _count(self) -> int:
        return int(self.database.rows("SELECT count(*) FROM jobs")[0][0])

    def _live(self, database: sqlite3.Connection, root: Path) -> list[str]:
        query = "SELECT * FROM jobs WHERE root = ? AND state IN ('queued', 'running') ORDER BY number"
        return [job.id for job in map(_job, database.execute(query, (os.fsencode(root),))) if not job.is_over]


def _job(row: sqlite3.Row) -> Job:
    fields: dict[str, Any] = dict(row) | {
        "root": Path(os.fsdecode(row["root"])),
        "state": State(row["state"]),
        "notes": json.loads(row["notes"]),
    }
    job = Job(**{name: value for name, value in fields.items() if name not in ("number", "owner")})
    if not job.is_over and not is_held(Path(os.fsdecode(row["owner"]))):
        job.state = State.INTERRUPTED
    return job
