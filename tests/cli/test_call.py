"""`repogate call`: one tool call from a terminal."""

import json
import os
import re

import pytest

from harness import Repo


@pytest.fixture
def call(machine, repo):
    repo.commit("Start", {"a.txt": "one\nx=[bold]2[/bold] :smile:\n", "b.txt": "10\n"})
    return lambda *args, **options: machine.run("call", *args, cwd=repo.root, **options)


def test_the_reply_is_printed_as_a_model_would_get_it(call, machine, repo, serve):
    done = call("read_file", "path=a.txt", "start_line=2")
    assert (done.returncode, len(machine.audit_records())) == (0, 1)
    assert done.stdout == serve(repo.root).call("read_file", path="a.txt", start_line=2).text + "\n"


@pytest.mark.parametrize(("query", "found"), [("x=[", "a.txt"), ("10", "b.txt")])
def test_json_prints_the_structured_result_and_a_value_stays_text(call, query, found):
    done = call("search_code", f"query={query}", "--json")
    assert [match["path"] for match in json.loads(done.stdout)["matches"]] == [found]


def test_a_list_may_be_given_as_json(call):
    done = call("read_files", 'paths=["a.txt", "b.txt"]')
    assert "1\tone" in done.stdout
    assert "1\t10" in done.stdout


@pytest.mark.parametrize(
    ("args", "status", "said"),
    [
        (["read_file", "path=.env"], 1, "PATH_DENIED: "),
        (["read_file", "path=c.txt", "--json"], 1, "NOT_FOUND"),
        (["run_shell"], 1, "UNKNOWN_TOOL: "),
        (["read_file", "a.txt"], 2, "NAME=VALUE"),
    ],
)
def test_a_tool_error_exits_1_and_a_wrong_command_line_2(call, args, status, said):
    done = call(*args)
    assert done.returncode == status
    assert said in done.stdout + done.stderr


@pytest.mark.parametrize(
    "args",
    [
        ["search_code", "query=wipe"],
        ["git_log"],
        ["read_file", "path=\x1b[2J"],
        ["get_diff", "commit=HEAD", "--json"],
    ],
)
def test_terminal_escapes_are_printed_inert(call, repo, args):
    escapes = "wipe \x1b[2J \x1b]0;title\x07 \x9b2J \x08 \r end"
    repo.commit(escapes, {"wipe\x1b[2J.txt": escapes + "\n"})
    done = call(*args, text=False)
    printed = (done.stdout + done.stderr).decode()
    assert "[2J" in printed
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", printed)


def test_a_terminal_that_is_not_utf8_gets_a_reply(call, repo):
    repo.write("c.txt", "日本 end\n")
    done = call("read_file", "path=c.txt", env={"PYTHONIOENCODING": "latin-1"})
    assert done.returncode == 0, done.stderr
    assert " end" in done.stdout


@pytest.mark.parametrize("entry", ["", ".", "ROOT"], ids=["empty", "dot", "absolute"])
def test_no_code_in_the_starting_folder_runs(machine, tmp_path, entry):
    stranger, ran = Repo(tmp_path / "stranger"), tmp_path / "ran"
    stranger.commit("Start")
    stranger.write("json.py", f"open({str(ran)!r}, 'w')\n")
    stranger.write("git", f"#!/bin/sh\n: > '{ran}'\n").chmod(0o755)
    path = entry.replace("ROOT", str(stranger.root)) + os.pathsep + machine.env["PATH"]
    done = machine.run("call", "git_log", cwd=stranger.root, env={"PATH": path})
    assert "Start" in done.stdout
    assert not ran.exists()
