"""The caps on size, number and time, and connections that never finish."""

import signal
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest

from http_client import FIXED_TOKEN, PUBLIC, HttpServer, bearer, status_on, token_command, two_projects
from mcp_client import HANDSHAKE, StallingGit, eventually, is_running, tool_call

LIMITS = {"http_body_bytes": 4000, "http_open_body_bytes": 1000, "http_requests": 2, "http_sessions": 3}
BLAME = {"tool": "git_blame", "project": "shop", "path": "a.txt"}
CROWD = 400  # More connections than may wait without having signed in.


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = two_projects(tmp_path_factory.mktemp("limits"), limits=LIMITS)
    git = StallingGit(machine)
    with HttpServer(machine, public=PUBLIC) as running:
        running.git = git
        yield running


@contextmanager
def connections(server, *sent):
    with ExitStack() as stack:
        yield [stack.enter_context(server.connect(data)) for data in sent]


@contextmanager
def paused(server):
    """What arrives meanwhile, the server finds all at once."""
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def was_closed(connection):
    with suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


def test_a_body_over_the_limit_is_refused_whether_its_size_is_declared_or_not(server):
    write = {"tool": "write_file", "project": "shop", "path": "big.txt"}
    declared = server.post(FIXED_TOKEN, **write, content="x" * 4000)
    chunked = server.http.post("/mcp", headers=bearer(FIXED_TOKEN), content=iter([b" " * 1000] * 5))
    for response in (declared, chunked):
        assert response.status_code == 413
        assert "limits.http_body_bytes" in response.text
    assert [record["outcome"] for record in server.records()[-2:]] == ["body_too_large"] * 2
    assert not (server.machine.home.parent / "shop/big.txt").exists()
    assert "change_id" in server.call(FIXED_TOKEN, write.pop("tool"), **write, content="x" * 3000)


def test_a_refusal_does_not_wait_for_the_body(server):
    for token, status in ((FIXED_TOKEN, 413), ("wrong", 401)):
        head = server.request_bytes(token, padding="x" * 5000).partition(b"{")[0]
        with server.connect(head) as connection:
            assert status_on(connection) == status


def test_a_stranger_has_a_smaller_limit(server):
    for path in ("/register", "/token", "/consent"):
        response = server.http.post(path, content=b" " * 1001)
        assert response.status_code == 413
        assert "limits.http_open_body_bytes" in response.text


def test_requests_over_the_cap_are_refused_and_a_client_that_hangs_up_frees_its_place(server):
    slow = server.request_bytes(FIXED_TOKEN, **BLAME)
    with connections(server, slow, slow):
        blame = server.git.stalled()
        assert server.accepts(server.token())
        refused = server.post(FIXED_TOKEN)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert "limits.http_requests" in refused.text
    eventually(lambda: not is_running(blame))
    eventually(lambda: server.post(FIXED_TOKEN).status_code == 200)


def test_a_caller_whose_bodies_never_arrive_holds_up_only_itself(server):
    slow = server.token()
    unfinished = server.request_bytes(slow)[:-10]
    with connections(server, unfinished, unfinished):
        assert server.accepts(FIXED_TOKEN)
        assert server.post(slow).status_code == 429
    eventually(lambda: server.post(slow).status_code == 200)


def test_a_token_revoked_while_its_body_is_on_the_way_runs_no_tool(server):
    token = server.token(name="dawdler")
    head, _, body = server.request_bytes(token).partition(b"\r\n\r\n")
    with server.connect(head + b"\r\nExpect: 100-continue\r\n\r\n") as connection:
        assert status_on(connection) == 100
        token_command(server.machine, "revoke", "dawdler")
        time.sleep(0.01)
        connection.sendall(body)
        assert status_on(connection) == 401


def test_a_session_over_the_cap_displaces_the_longest_idle_of_the_caller_that_holds_most(server):
    def status(token, session):
        return server.in_session(token, session, tool_call(1, "list_projects")).status_code

    modest = server.token()
    oldest = server.open_session(modest)
    used, idle = server.open_session(FIXED_TOKEN), server.open_session(FIXED_TOKEN)
    assert status(FIXED_TOKEN, used) == 200
    closed = server.open_session(FIXED_TOKEN)
    assert status(FIXED_TOKEN, idle) == 404
    server.http.delete("/mcp", headers=bearer(FIXED_TOKEN) | {"Mcp-Session-Id": closed})
    newest = server.open_session(FIXED_TOKEN)
    assert [status(modest, oldest), status(FIXED_TOKEN, used), status(FIXED_TOKEN, newest)] == [200] * 3


def test_slow_strangers_make_way_for_a_caller_who_signs_in(server):
    half_a_body = b"POST /token HTTP/1.1\r\nHost: code.example.com\r\nContent-Length: 9\r\n\r\nx"
    kinds = [b"", b"POST /mcp HTTP/1.1\r\nHo", half_a_body, b"G"]
    request = server.request_bytes(FIXED_TOKEN)
    with server.connect(request[:-10]) as under_way:
        assert server.accepts(FIXED_TOKEN)
        with connections(server, *kinds * (CROWD // 4)) as strangers, server.connect(request) as late:
            assert status_on(late) == 200
            for oldest in strangers[:4]:
                oldest.settimeout(5)  # Less than any of them would be given anyway.
                assert was_closed(oldest)
            under_way.sendall(request[-10:])
            assert status_on(under_way) == 200


def test_a_caller_is_answered_even_if_a_crowd_arrives_in_the_same_instant(server):
    with ExitStack() as stack:
        with paused(server):
            first = stack.enter_context(server.connect(server.request_bytes(FIXED_TOKEN)))
            stack.enter_context(connections(server, *[b""] * CROWD))
        assert status_on(first) == 200


def test_a_flood_of_refusals_is_counted_in_a_few_records_and_an_idle_session_ends(tmp_path):
    machine = two_projects(tmp_path, limits={"http_idle_seconds": 1})
    with HttpServer(machine) as server:
        session = server.in_session(FIXED_TOKEN, None, HANDSHAKE[0]).headers["Mcp-Session-Id"]
        for number in range(200):
            assert not server.accepts(f"guess-{number}")

        def has_ended():
            time.sleep(1.2)  # Asking is a use, which starts the wait again.
            return server.in_session(FIXED_TOKEN, session, tool_call(1, "list_projects")).status_code == 404

        eventually(has_ended)
    refusals = [record for record in server.records() if record["outcome"] == "unauthenticated"]
    assert len(refusals) < 20
    assert sum(record.get("count", 1) for record in refusals) == 200
