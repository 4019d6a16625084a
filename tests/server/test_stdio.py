"""Whatever comes down standard input, and however the client leaves."""

import json
import os
import signal
import socket
import subprocess

import pytest

from harness import PROGRAM
from mcp_client import (
    HANDSHAKE,
    PATIENCE,
    Pipe,
    StallingGit,
    encode,
    eventually,
    is_running,
    text_of,
    tool_call,
)


@pytest.fixture
def flags(repo):
    repo.commit("Start", {"a.txt": "alpha\n"})
    return ["--repo", repo.root]


def test_the_server_lives_through_garbage(machine, flags):
    garbage = [
        b"hello",
        b"",
        b"\xff\xfe\0",
        b"[]",
        b'{"jsonrpc": "2.0", "id": 1',
        b'{"jsonrpc": "2.0", "id": 2, "method": "no/such"}',
        b'{"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": 7, "arguments": []}}',
        b'{"jsonrpc": "2.0", "id": "\\ud800", "method": "\\ud800"}',
        encode(tool_call(4, "read_file", path="\ud800")),
        b"[" * 100_000,
        b"x" * 3_000_000,
    ]
    with Pipe(machine, *flags) as server:
        for line in garbage:
            server.send(line + b"\n")
            assert "1\talpha" in text_of(server.call("read_file", path="a.txt")), line[:80]


@pytest.mark.linux
def test_a_name_that_is_not_utf8_crosses_the_wire_both_ways(machine, repo, flags):
    repo.write(os.fsdecode(b"caf\xe9.txt"), "beta\n")
    with Pipe(machine, *flags, "--structured") as server:
        assert r"caf\xe9.txt" in text_of(server.call("list_files"))
        assert "1\tbeta" in text_of(server.call("read_file", path=r"caf\xe9.txt"))


def test_a_slow_call_stalls_no_other_and_stops_unanswered_when_cancelled(machine, flags):
    git = StallingGit(machine)
    with Pipe(machine, *flags) as server:
        server.send(tool_call("slow", "git_blame", path="a.txt"))
        blame = git.stalled()
        assert "Start" in text_of(server.call("git_log"))
        assert is_running(blame)

        server.send({"method": "notifications/cancelled", "params": {"requestId": "slow"}})
        eventually(lambda: not is_running(blame))
        eventually(lambda: len(machine.audit_records()) == 2)
        assert "1\talpha" in text_of(server.call("read_file", path="a.txt"))
        assert "slow" not in [message.get("id") for message in server.seen]
        assert "TIMEOUT" not in machine.audit_records()[1].values()


@pytest.mark.parametrize("ending", ["input closed", signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=str)
def test_the_server_exits_mid_call_leaving_no_child_and_no_file(machine, flags, tmp_path, ending):
    git = StallingGit(machine)
    (tmp_path / "tmp").mkdir()
    machine.env["TMPDIR"] = str(tmp_path / "tmp")
    with open(tmp_path / "stderr", "w") as stderr, Pipe(machine, *flags, stderr=stderr) as server:
        assert "1\talpha" in text_of(server.call("read_file", path="a.txt", ref="HEAD"))
        server.send(tool_call("slow", "git_blame", path="a.txt"))
        git.stalled()
        if ending == "input closed":
            server.process.stdin.close()
        else:
            server.process.send_signal(ending)
        assert server.process.wait(PATIENCE) == 0

    assert git.running() == []
    assert "Traceback" not in (tmp_path / "stderr").read_text()
    assert "TIMEOUT" not in machine.audit_records()[-1].values()
    assert not [*(tmp_path / "tmp").rglob("HEAD"), *machine.home.rglob("HEAD")]


def test_a_client_that_never_reads_standard_error_is_still_served(machine, flags):
    calls = 600
    with Pipe(machine, *flags, stderr=subprocess.PIPE) as server:
        for _ in range(calls):
            assert "shop" in text_of(server.call("list_projects"))
        for number in range(100):  # The SDK logs each of these.
            server.send({"id": number, "method": 7})
            assert "error" in server.reply_to(number)
        server.process.stdin.close()
        assert server.process.wait(PATIENCE) == 0
        assert len(server.process.stderr.readlines()) < calls, "the pipe never filled"
    assert len(machine.audit_records()) == calls


def test_standard_input_and_output_may_be_files(machine, flags, tmp_path):
    requests, replies = tmp_path / "requests", tmp_path / "replies"
    requests.write_bytes(b"".join(map(encode, [*HANDSHAKE, tool_call(1, "git_log")])))
    with requests.open() as stdin, replies.open("w") as stdout:
        done = machine.run("serve", *flags, stdin=stdin, stdout=stdout, capture_output=False)
    assert done.returncode == 0
    hello, log = map(json.loads, replies.read_text().splitlines())
    assert hello["result"]["serverInfo"]["name"] == "repogate"
    assert "Start" in text_of(log)


def test_one_socket_may_be_both_standard_input_and_output(machine, flags):
    ours, theirs = socket.socketpair()
    ours.settimeout(PATIENCE)
    command = [*PROGRAM, "serve", *flags]
    with theirs:
        server = subprocess.Popen(command, env=machine.env, stdin=theirs, stdout=theirs)
    with server, ours, ours.makefile() as replies:
        ours.sendall(b"".join(map(encode, HANDSHAKE)))
        replies.readline()
        ours.sendall(encode(tool_call(1, "git_log")))
        assert "Start" in text_of(json.loads(replies.readline()))


def test_one_interrupt_ends_a_server_that_was_started_in_a_terminal(machine, flags):
    keyboard, terminal = os.openpty()
    command = [*PROGRAM, "serve", *flags]
    with (
        subprocess.Popen(command, env=machine.env, stdin=terminal, stdout=subprocess.PIPE) as server,
        open(keyboard, "wb", 0) as keys,
        open(terminal, "rb", 0),
    ):
        keys.write(encode(HANDSHAKE[0]))
        assert b"repogate" in server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait(PATIENCE) == 0
        assert os.get_blocking(terminal)


def test_the_null_device_as_standard_input_ends_the_server_quietly(machine, flags):
    done = machine.run("serve", *flags, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
