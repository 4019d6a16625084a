"""Jobs that an earlier release stored stay readable. FORMAT_1 is a record of the past: never edit it."""

import sqlite3
from contextlib import closing

import pytest

FORMAT_1 = """
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, root BLOB NOT NULL, command TEXT NOT NULL,
    ref TEXT, caller TEXT NOT NULL, owner BLOB NOT NULL, is_confined INTEGER NOT NULL, state TEXT NOT NULL,
    started REAL NOT NULL, ended REAL, exit_code INTEGER, change_id TEXT, error TEXT,
    changes TEXT NOT NULL DEFAULT '', notes TEXT NOT NULL DEFAULT '[]'
);
PRAGMA user_version = 1;

INSERT INTO jobs VALUES (1, '5eed0001', X'', 'check', NULL, 'local', X'', 1, 'finished', 100, 102.5, 3,
    'f276d45962', NULL, 'a.txt +1 -1', '["Left out (denied): .env"]');
INSERT INTO jobs VALUES (2, '5eed0002', X'', 'check', NULL, 'local', X'', 1, 'running', 200, NULL, NULL,
    NULL, NULL, '', '[]');
"""
OUTPUT_FILES = {
    "5eed0001/0": b"start\n\x01warning\n",
    "5eed0001/900": b"end\n",
    "5eed0002/unfinished": b"..\n",
}


@pytest.fixture
def stored(machine, repo, scripts):
    scripts.add("check", "echo anew")
    for name, data in OUTPUT_FILES.items():
        (machine.state / "jobs" / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.state / "jobs" / name).write_bytes(data)
    with closing(sqlite3.connect(machine.state / "jobs.db", isolation_level=None)) as database:
        database.executescript(FORMAT_1)
        places = bytes(repo.root.resolve()), bytes(machine.state / "views/gone")
        database.execute("UPDATE jobs SET root = ?, owner = ?", places)
        yield database


def test_the_jobs_in_a_database_of_format_1_are_listed_and_shown(stored, scripts):
    shop = scripts.serve()
    assert shop.listed() == ["5eed0002", "5eed0001"]
    old = shop.look("5eed0001")
    assert (old["exit_code"], old["duration_seconds"], old["change_id"]) == (3, 2.5, "f276d45962")
    assert old["output"] == "start\nwarning\n[… 885 bytes were not kept …]\nend\n"
    assert "a.txt +1 -1" in old.text
    assert "Left out (denied): .env" in old.text
    assert shop.look("5eed0001", stream="stderr")["output"].startswith("warning\n[…")
    cut_off = shop.look("5eed0002")
    assert (cut_off["state"], cut_off["output"]) == ("interrupted", "..\n")
    assert shop.run("check")["output"] == "anew\n"


def test_a_newer_format_stops_commands_but_not_reads_and_is_left_as_it_is(stored, scripts):
    stored.execute("PRAGMA user_version = 999")
    before, shop = list(stored.iterdump()), scripts.serve()
    answer = shop.run("check")
    assert answer.is_error
    assert "upgrade repogate" in answer.text
    assert "anew" in shop.call("read_file", path="bin/check")["content"]
    assert list(stored.iterdump()) == before
