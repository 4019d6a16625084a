"""When the HTTP server refuses to start, and how it stops."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from http_client import FIXED_TOKEN, HttpServer, let_time_pass, token_command, two_projects
from mcp_client import StallingGit, eventually, is_running, tool_call


@pytest.fixture
def refusal(machine, repo):
    def start(*flags, token=FIXED_TOKEN):
        serve = ["serve", "--transport", "http", "--repo", repo.root, "--port", "0", *flags]
        done = machine.run(*serve, env={"REPOGATE_TOKEN": token} if token else {})
        assert (done.returncode, done.stdout) == (2, "")
        return done.stderr

    return start


def test_with_no_live_token_it_prints_the_command_that_makes_one(machine, refusal):
    token_command(machine, "create", "old", "--expires", "1h")
    let_time_pass(machine, 3601)
    assert "repogate token create" in refusal(token=None)


def test_a_short_token_is_refused_and_not_printed(refusal):
    message = refusal(token=FIXED_TOKEN[:31])
    assert "32 characters" in message
    assert FIXED_TOKEN[:31] not in message


def test_an_address_beyond_loopback_needs_a_public_url_with_https(refusal):
    assert "--public-url" in refusal("--host", "0.0.0.0")
    assert "https://" in refusal("--public-url", "http://code.example.com/mcp")


def test_a_port_in_use_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f":{port}" in refusal("--port", port)


def test_a_client_with_a_session_cancels_a_call_and_sigterm_ends_the_next(tmp_path):
    machine = two_projects(tmp_path)
    git, token = StallingGit(machine), token_command(machine, "create", "only")
    blame = {"project": "shop", "path": "a.txt"}
    with ThreadPoolExecutor() as threads, HttpServer(machine, token=None) as server:
        session = server.open_session(token)
        threads.submit(server.in_session, token, session, tool_call(7, "git_blame", **blame))
        stalled = git.stalled()
        server.in_session(token, session, {"method": "notifications/cancelled", "params": {"requestId": 7}})
        eventually(lambda: not is_running(stalled))

        with server.connect(server.request_bytes(token, "git_blame", **blame)):
            eventually(lambda: len((machine.home / "bin/stalled").read_text().split()) == 2)
            server.process.terminate()
            assert server.process.wait(20) == 0
    assert git.running() == []
