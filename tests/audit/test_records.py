"""What a record holds, and what it has no room for."""

import json
from datetime import datetime

import pytest

from harness import Served
from repogate.access import Caller

MARK = "zebra7"


@pytest.fixture
def root(repo):
    repo.commit(MARK, {f"{MARK}.txt": f"{MARK}\n", "a.txt": "alpha\n"})
    return repo.root


def test_every_call_leaves_one_record_refused_ones_too(machine, serve, root):
    shop = Served(serve(root).gate, Caller("ci", permissions=frozenset({"read"}), projects=None))
    answers = [
        shop.call("read_file", path="a.txt"),
        shop.call("read_file", path=".env"),
        shop.call("git_log"),
        shop.call("read_file", line=1),
        shop.call("list_files", project="blog"),
        shop.call("run_shell"),
    ]
    records = machine.audit_records()
    assert [record["outcome"] for record in records] == [answer.code or "ok" for answer in answers]
    assert {record["caller"] for record in records} == {"ci"}
    assert [(record["project"], record["tool"]) for record in records[:3]] == [
        ("shop", "read_file"),
        ("shop", "read_file"),
        ("shop", "git_log"),
    ]
    assert datetime.fromisoformat(records[0]["time"]).tzinfo is not None


def test_nothing_that_the_caller_sent_or_got_is_recorded(machine, serve, root):
    shop = serve(root)
    assert MARK in shop.call("read_file", path=f"{MARK}.txt").text
    assert MARK in shop.call("search_code", query=MARK, globs=[f"{MARK}*"]).text
    shop.call("git_log", ref=MARK)
    shop.call("git_log", **{MARK: MARK})
    shop.call("git_log", project=MARK)
    shop.call(MARK)
    records = machine.audit_records()
    assert len(records) == 6
    assert MARK not in json.dumps(records)
    assert str(root) not in json.dumps(records)


def test_the_operator_may_have_relative_paths_recorded(machine, serve, root):
    shop = serve(root, audit={"paths": True})
    shop.call("read_files", paths=["a.txt", "b.txt"])
    shop.call("search_code", query=MARK, path="a.txt")
    shop.call("read_file", path=f"{root.parent}/{MARK}")
    shop.call("read_file", path=f"../{MARK}")
    records = machine.audit_records()
    assert [record["paths"] for record in records[:2]] == [["a.txt", "b.txt"], ["a.txt"]]
    assert MARK not in json.dumps(records)


def test_a_record_is_one_line_of_at_most_4_kib(machine, serve, root):
    shop = serve(root, audit={"paths": True})
    shop.call("read_files", paths=[f"{'日' * 80}\n{number}" for number in range(400)])
    shop.call("read_file", path="日/" * 1000)
    lines = (machine.state / "audit/audit.jsonl").read_bytes().splitlines(keepends=True)
    assert len(lines) == 2
    assert max(map(len, lines)) <= 4096
