"""History that an earlier release stored stays usable. FORMAT_1 is a record of the past: never edit it."""

import os
import sqlite3
from contextlib import closing

import pytest

FORMAT_1 = """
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
BEGIN DELETE FROM blobs WHERE digest = old.digest; END;
PRAGMA user_version = 1;

INSERT INTO blobs VALUES
    ('2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806', X'6F6E650A'),
    ('3fc4ccfe745870e2c0d99f71f30ff0656c8dedd41cc1d7d3d376b0dbe685e2f3', X'74776F');
INSERT INTO changes VALUES (1, 'f276d45962', X'', 0, 'local', 'write_file', NULL, NULL, NULL, 0, '[{
    "path": "a.txt", "role": "source",
    "before": {"kind": "file", "mode": 493, "size": 4, "umasked": false, "owner": [0, 0], "attributes": {},
        "digest": "2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806", "mtime_ns": 1},
    "after": {"kind": "file", "mode": 493, "size": 3, "umasked": false, "owner": [0, 0], "attributes": {},
        "digest": "3fc4ccfe745870e2c0d99f71f30ff0656c8dedd41cc1d7d3d376b0dbe685e2f3", "mtime_ns": 1}}]');
INSERT INTO changes VALUES (2, 'c6affecf2f', X'', 0, 'local', 'move_path', NULL, NULL, NULL, 0, '[
    {"path": "new", "role": "source", "before": null, "after": {"kind": "folder", "mode": 511, "digest": "",
        "size": 0, "umasked": true, "owner": null, "attributes": {}, "mtime_ns": null}},
    {"path": "docs", "new_path": "new/manual", "role": "source",
        "digest": "d603763c4e639d2caa79fc6d8fe2ef71dd773530c3d94aed3a11f0b88c1f34b6"}]');
INSERT INTO uses SELECT 'f276d45962', digest, 0 FROM blobs;
"""


@pytest.fixture
def stored(machine, repo):
    """The database, and the tree as its two changes left it."""
    repo.write("a.txt", "two").chmod(0o755)
    repo.write("new/manual/g.md", "guide\n")
    machine.state.mkdir(parents=True)
    with closing(sqlite3.connect(machine.state / "changes.db", isolation_level=None)) as database:
        database.executescript(FORMAT_1)
        database.execute(
            "UPDATE changes SET root = ?, time = strftime('%s'), steps = replace(steps, '[0, 0]', ?)",
            (bytes(repo.root.resolve()), str([os.getuid(), os.getgid()])),
        )
        yield database


def test_the_changes_in_a_database_of_format_1_are_listed_and_can_be_undone(stored, repo, serve):
    shop = serve(repo.root, permissions=["read", "write"])
    listed = shop.call("undo", change_id="unknown").text

    for change in ("f276d45962", "c6affecf2f"):
        assert change in listed
        assert shop.call("undo", change_id=change)["change_id"]

    assert (repo.root / "a.txt").read_text() == "one\n"
    assert (repo.root / "a.txt").stat().st_mode == 0o100755
    assert (repo.root / "docs/g.md").read_text() == "guide\n"
    assert not (repo.root / "new").exists()


def test_a_newer_format_stops_writes_but_not_reads_and_is_left_as_it_is(stored, repo, serve):
    stored.execute("PRAGMA user_version = 999")
    before = list(stored.iterdump())
    shop = serve(repo.root, permissions=["read", "write"])

    answer = shop.call("write_file", path="a.txt", content="three")

    assert answer.code == "WRITE_FAILED"
    assert "format 999" in answer.text
    assert "upgrade repogate" in answer.text
    assert shop.call("read_file", path="a.txt")["content"] == "two"
    assert list(stored.iterdump()) == before
    assert stored.execute("PRAGMA user_version").fetchone() == (999,)
