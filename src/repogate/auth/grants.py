"""Named tokens and OAuth grants. Tokens and codes are stored as hashes."""

import hashlib
import hmac
import json
import secrets
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from repogate.access import Caller, Permission
from repogate.state import Database

_FORMATS = [
    """
    CREATE TABLE grants (
        name TEXT PRIMARY KEY, projects TEXT, permissions TEXT NOT NULL, created REAL NOT NULL, expires REAL,
        client TEXT, resource TEXT
    );
    CREATE TABLE secrets (
        id TEXT PRIMARY KEY, grant_name TEXT NOT NULL REFERENCES grants ON DELETE CASCADE, kind TEXT NOT NULL,
        digest BLOB NOT NULL, expires REAL, used REAL, detail TEXT NOT NULL
    );
    CREATE INDEX secrets_by_grant ON secrets (grant_name);
    CREATE TABLE clients (id TEXT PRIMARY KEY, created REAL NOT NULL, is_approved INTEGER NOT NULL, info TEXT NOT NULL);
    CREATE TABLE pairing (digest BLOB NOT NULL, expires REAL NOT NULL, guesses_left INTEGER NOT NULL)
    """
]
_MOST_OF_A_KIND = 1000  # For one grant: ten days of refreshing.
SecretKind = Literal["access", "refresh", "code"]


def digest(secret: str) -> bytes:
    """Our secrets are random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode("utf-8", "replace")).digest()


@dataclass(frozen=True)
class Grant:
    caller: Caller
    created: float
    expires: float | None = None
    client: str | None = None  # For OAuth: the client's id, and the server that its tokens are for.
    resource: str | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires < time.time()


@dataclass(frozen=True)
class Secret:
    id: str
    grant: Grant
    used: float | None
    detail: str


class Grants:
    def __init__(self, state: Path) -> None:
        self.database = Database(state / "tokens.db", _FORMATS)

    def add(self, grant: Grant) -> bool:
        """False if the name is taken."""
        caller = grant.caller
        projects = None if caller.projects is None else json.dumps(sorted(caller.projects))
        permissions = " ".join(sorted(caller.permissions))
        row = caller.name, projects, permissions, grant.created, grant.expires, grant.client, grant.resource
        with self.database.writing() as database:
            database.execute(
                "DELETE FROM grants WHERE expires < ? AND (client NOT NULL OR name = ?)",
                (time.time(), caller.name),
            )
            return database.execute("INSERT OR IGNORE INTO grants VALUES (?,?,?,?,?,?,?)", row).rowcount > 0

    def issue(self, name: str, kind: SecretKind, seconds: float | None = None, detail: str = "") -> str:
        """A new secret for a grant. An OAuth grant lasts as long as its last secret."""
        secret_id, now = secrets.token_hex(6), time.time()
        text, expires = f"rg_{secret_id}_{secrets.token_hex(24)}", seconds and now + seconds
        with self.database.writing() as database:
            database.execute("DELETE FROM secrets WHERE grant_name = ? AND expires < ?", (name, now))
            surplus = "SELECT id FROM secrets WHERE grant_name = ? AND kind = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            database.execute(f"DELETE FROM secrets WHERE id IN ({surplus})", (name, kind, _MOST_OF_A_KIND))
            row = secret_id, kind, digest(text), expires, detail, name
            database.execute(
                "INSERT INTO secrets SELECT ?, name, ?, ?, ?, NULL, ? FROM grants WHERE name = ?", row
            )
            database.execute(
                "UPDATE grants SET expires = ? WHERE name = ? AND expires < ?", (expires, name, expires)
            )
        return text

    def find(self, text: str, kind: SecretKind) -> Secret | None:
        query = (
            "SELECT grants.*, id, digest, used, detail FROM secrets JOIN grants ON name = grant_name "
            "WHERE id = ? AND kind = ? AND coalesce(secrets.expires > ?, 1)"
        )
        secret_id = text[3:15].encode("ascii", "replace").decode()  # As `issue` writes it.
        for row in self.database.rows(query, secret_id, kind, time.time()):
            if hmac.compare_digest(row["digest"], digest(text)) and not (grant := _grant(row)).has_expired:
                return Secret(row["id"], grant, row["used"], row["detail"])
        return None

    def spend(self, secret: Secret, grace_seconds: float) -> bool:
        """Marks it as used. A use after the grace means that someone has a copy, and revokes the grant."""
        now = time.time()
        with self.database.writing() as database:
            query = "UPDATE secrets SET used = coalesce(used, ?) WHERE id = ? AND coalesce(used > ?, 1)"
            if database.execute(query, (now, secret.id, now - grace_seconds)).rowcount:
                if secret.used is None:
                    # Its twins from the grace go with it, so that only one chain goes on.
                    twins = "UPDATE secrets SET used = ? WHERE grant_name = ? AND kind = 'refresh' AND used IS NULL"
                    database.execute(twins, (now, secret.grant.caller.name))
                return True
        self.revoke(secret.grant.caller.name)
        return False

    def revoke(self, name: str) -> bool:
        with self.database.writing() as database:
            return database.execute("DELETE FROM grants WHERE name = ?", (name,)).rowcount > 0

    def all(self) -> list[Grant]:
        return [_grant(row) for row in self.database.rows("SELECT * FROM grants ORDER BY created")]


def _grant(row: sqlite3.Row) -> Grant:
    projects = row["projects"] and frozenset(json.loads(row["projects"]))
    caller = Caller(row["name"], frozenset(map(Permission, row["permissions"].split())), projects)
    return Grant(caller, row["created"], row["expires"], row["client"], row["resource"])
