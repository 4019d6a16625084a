"""A write has its attempt on disk before it acts, or does not act."""

import json
import os

import pytest

from trees import WRITABLE, Editor, addition, replacement

MARK = "zebra7"
WRITES = {
    "write_file": {"path": "a.txt", "content": MARK},
    "edit_files": {"edits": [replacement("a.txt", "alpha", MARK)]},
    "apply_patch": {"patch": addition("b.txt", MARK)},
    "move_path": {"path": "a.txt", "new_path": "b.txt"},
    "delete_path": {"path": "a.txt"},
}


@pytest.fixture
def shop(repo, serve):
    repo.write("a.txt", "alpha\n")
    return Editor(serve(repo.root, permissions=WRITABLE, audit={"paths": True}), repo.root)


def test_each_write_leaves_an_attempt_then_its_outcome_and_none_of_its_text(shop, machine):
    for tool, arguments in WRITES.items():
        shop.undo(shop.changes(tool, **arguments))
    shop.refuses("NO_MATCH", "edit_files", edits=[replacement("a.txt", MARK, "x")])
    *records, refused = machine.audit_records()
    assert [(record["tool"], record["outcome"]) for record in records[:20]] == [
        (name, outcome) for tool in WRITES for name in (tool, "undo") for outcome in ("attempt", "ok")
    ]
    assert refused["outcome"] == "NO_MATCH"
    assert {(record["caller"], record["project"]) for record in records} == {("local", "shop")}
    assert MARK not in json.dumps([records, refused])
    named = [record.get("paths") for record in records[1:20:4]]
    assert named == [["a.txt"], ["a.txt"], ["b.txt"], ["a.txt", "b.txt"], ["a.txt"]]


def test_the_attempt_is_synced_while_the_file_is_still_untouched(shop, machine, repo, monkeypatch):
    log, seen = machine.state / "audit/audit.jsonl", []

    def watching(sync):
        def watched(descriptor):
            sync(descriptor)
            if log.exists() and os.path.samestat(os.fstat(descriptor), log.stat()):
                seen.append((machine.audit_records()[-1]["outcome"], (repo.root / "a.txt").read_text()))

        return watched

    for name in {"fsync", "fdatasync"} & set(dir(os)):
        monkeypatch.setattr(os, name, watching(getattr(os, name)))
    shop.edit("a.txt", "alpha", "beta")
    assert seen[:1] == [("attempt", "alpha\n")]


def test_without_a_log_writes_are_refused_and_reads_go_on(shop, machine):
    change_id = shop.changes("write_file", path="c.txt", content="")["change_id"]
    log = machine.state / "audit/audit.jsonl"
    log.unlink()
    log.mkdir()
    for tool, arguments in (WRITES | {"undo": {"change_id": change_id}}).items():
        shop.refuses("AUDIT_UNAVAILABLE", tool, **arguments)
    assert shop.call("read_file", path="a.txt")["content"] == "alpha"
    assert shop.call("health_check")["status"] == "degraded"
    log.rmdir()
    shop.edit("a.txt", "alpha", "beta")
