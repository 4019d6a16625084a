"""The history of changes, and the bytes that undo them."""

import json
import os
import secrets
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from repogate.config.settings import Limits
from repogate.edit.plan import Move, Put, Role, Step, bodies
from repogate.state import Database
from repogate.workspace.nodes import Kind, Node

_FORMATS = [
    """
    CREATE TABLE changes (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, root BLOB NOT NULL, time REAL NOT NULL,
        caller TEXT NOT NULL, tool TEXT NOT NULL, request TEXT, undoes TEXT, undone_by TEXT,
        is_pending INTEGER NOT NULL, steps TEXT NOT NULL
    );
    CREATE INDEX changes_pending ON changes (root) WHERE is_pending;
    CREATE INDEX changes_by_request ON changes (request);
    CREATE TABLE blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE uses (
        change TEXT NOT NULL REFERENCES changes (id) ON DELETE CASCADE, digest TEXT NOT NULL,
        is_output INTEGER NOT NULL, PRIMARY KEY (change, digest, is_output)
    ) WITHOUT ROWID;
    CREATE INDEX uses_by_digest ON uses (digest);
    CREATE TRIGGER drop_unused AFTER DELETE ON uses
    WHEN NOT EXISTS (SELECT 1 FROM uses WHERE digest = old.digest)
    BEGIN DELETE FROM blobs WHERE digest = old.digest; END
    """
]
_DAY = 24 * 60 * 60


@dataclass(frozen=True)
class Origin:
    caller: str
    tool: str
    request: str | None = None  # A hash of the arguments, by which a call that is sent again is known.
    undoes: str | None = None


class Change:
    def __init__(self, row: sqlite3.Row) -> None:
        self.id: str = row["id"]
        self.time: float = row["time"]
        self.origin = Origin(row["caller"], row["tool"], row["request"], row["undoes"])
        self.undone_by: str | None = row["undone_by"]
        self._steps: str = row["steps"]

    @cached_property
    def steps(self) -> list[Step]:
        """Without bodies: see `Journal.filled`."""
        return [_load_step(step) for step in json.loads(self._steps)]


class Journal:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / "changes.db", _FORMATS)

    def begin(self, root: Path, origin: Origin, steps: Sequence[Step]) -> str:
        """Puts all that recovery needs on disk, before anything in the project changes."""
        change, stored = secrets.token_hex(5), json.dumps([_dump_step(step) for step in steps])
        row = (
            change,
            os.fsencode(root),
            time.time(),
            origin.caller,
            origin.tool,
            origin.request,
            origin.undoes,
        )
        with self.database.writing() as database:
            database.execute("INSERT INTO changes VALUES (NULL,?,?,?,?,?,?,?,NULL,1,?)", (*row, stored))
            for node, role in bodies(steps):
                database.execute("INSERT OR IGNORE INTO blobs VALUES (?,?)", (node.digest, node.data))
                use = change, node.digest, role is not Role.SOURCE
                database.execute("INSERT OR IGNORE INTO uses VALUES (?,?,?)", use)
        return change

    def finish(self, change: str, undoes: str | None, *, durable: bool = True) -> None:
        with self.database.writing(durable=durable) as database:
            database.execute("UPDATE changes SET is_pending = 0 WHERE id = ?", (change,))
            # To undo an undo puts the change before it back in force, and so on down the chain.
            undone_by: str | None = change
            while undoes:
                database.execute("UPDATE changes SET undone_by = ? WHERE id = ?", (undone_by, undoes))
                row = database.execute("SELECT undoes FROM changes WHERE id = ?", (undoes,)).fetchone()
                undone_by = None if undone_by else undoes
                undoes = row["undoes"] if row else None

    def forget(self, change: str) -> None:
        with self.database.writing() as database:
            database.execute("DELETE FROM changes WHERE id = ?", (change,))

    def pending(self, root: Path) -> list[Change]:
        return self._select(root, "is_pending")

    def find(self, root: Path, change: str) -> Change | None:
        return next(iter(self._select(root, "NOT is_pending AND id = ?", change)), None)

    def made_by(self, root: Path, request: str) -> Change | None:
        found = self._select(root, "NOT is_pending AND undone_by IS NULL AND request = ?", request, count=1)
        return next(iter(found), None)

    def recent(self, root: Path, count: int) -> list[Change]:
        return self._select(root, "NOT is_pending", count=count)

    def filled(self, node: Node | None) -> Node | None:
        """With its body, if the history has it."""
        if node is None or not node.digest:
            return node
        rows = self.database.rows("SELECT data FROM blobs WHERE digest = ?", node.digest)
        return replace(node, body=rows[0][0]) if rows else node

    def trim(self, limits: Limits) -> None:
        """Drops what is too old, then build output, then the oldest changes. The newest always stays."""
        done = "SELECT id FROM changes WHERE NOT is_pending AND number < (SELECT max(number) FROM changes)"
        oldest = f"{done} ORDER BY number LIMIT 1"
        horizon = time.time() - limits.history_days * _DAY
        if self.database.rows(f"SELECT 1 FROM changes WHERE id = ({oldest}) AND time < ?", horizon):
            self._delete(f"changes WHERE id IN ({done} AND time < ?)", horizon)
        if self.database.used_bytes() > limits.history_bytes:
            self._delete(f"uses WHERE is_output AND change IN ({done})")
        while self.database.used_bytes() > limits.history_bytes:
            if not self._delete(f"changes WHERE id = ({oldest})"):
                break

    def _delete(self, rows: str, *values: object) -> bool:
        with self.database.writing(durable=False) as database:
            return database.execute(f"DELETE FROM {rows}", values).rowcount > 0

    def _select(self, root: Path, condition: str, *values: object, count: int = -1) -> list[Change]:
        query = f"SELECT * FROM changes WHERE root = ? AND {condition} ORDER BY number DESC LIMIT ?"
        return [Change(row) for row in self.database.rows(query, os.fsencode(root), *values, count)]


def _dump_step(step: Step) -> dict[str, Any]:
    def dump(node: Node | None) -> dict[str, Any] | None:
        if node is None:
            return None
        return {key: value for key, value in vars(node).items() if key not in ("body", "inode")}

    if isinstance(step, Move):
        return vars(step)
    return {**vars(step), "before": dump(step.before), "after": dump(step.after)}


def _load_step(step: dict[str, Any]) -> Step:
    def load(node: dict[str, Any] | None) -> Node | None:
        if node is None:
            return None
        return replace(Node(**node), kind=Kind(node["kind"]), owner=node["owner"] and tuple(node["owner"]))

    if "new_path" in step:
        return Move(step["path"], step["new_path"], step["digest"])
    return Put(step["path"], load(step["before"]), load(step["after"]), Role(step["role"]))
