"""The system that a server runs on, and what it inherits there."""

import json
import subprocess

from harness import PROGRAM
from mcp_client import HANDSHAKE, PATIENCE, encode, text_of, tool_call

CRAMPED = """
import os, resource, signal, sys
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_NOFILE, (20, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_a_server_started_with_few_descriptors_and_sigchld_ignored_gives_a_diff(machine, repo):
    repo.commit("First", {"a.txt": "one\n"})
    repo.commit("Second", {"a.txt": "two\n"})
    requests = machine.home / "requests"
    requests.write_bytes(b"".join(map(encode, [*HANDSHAKE, tool_call(1, "get_diff", commit="HEAD")])))
    command = [PROGRAM[0], "-c", CRAMPED, *PROGRAM, "serve", "--repo", repo.root]
    with requests.open() as stdin:
        output = subprocess.check_output(command, stdin=stdin, env=machine.env, timeout=PATIENCE)
    assert "+two" in text_of(json.loads(output.splitlines()[-1]))


def test_off_linux_a_command_is_refused_and_the_ways_out_are_named(scripts, monkeypatch):
    shop = scripts.add("quick", "true").serve()
    monkeypatch.setattr("sys.platform", "darwin")
    answer = shop.run("quick")
    assert answer.code == "SANDBOX_UNAVAILABLE"
    assert all(words in answer.text for words in ("needs Linux", "sandbox.enabled"))
