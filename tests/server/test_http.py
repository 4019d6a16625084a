"""Who gets in over HTTP, and what each caller sees."""

import json

import pytest

from http_client import (
    FIXED_TOKEN,
    HttpServer,
    bearer,
    let_time_pass,
    sdk_client,
    token_command,
    two_projects,
)
from mcp_client import ERAS, tool_call

pytestmark = pytest.mark.anyio
WRITE = {"tool": "write_file", "project": "shop", "path": "intruder.txt", "content": "x"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with HttpServer(two_projects(tmp_path_factory.mktemp("http"))) as running:
        yield running


def assert_turned_away(server, status, outcome, token, headers=()):
    before = len(server.records())
    response = server.post(token, headers=headers, **WRITE)
    assert (response.status_code, response.json()["error"]) == (status, outcome)
    assert [(each["outcome"], each["tool"]) for each in server.records()[before:]] == [(outcome, None)]
    assert not (server.machine.home.parent / "shop/intruder.txt").exists()
    return response


@pytest.mark.parametrize("era", ERAS)
async def test_the_sdks_client_reads_and_writes_with_the_token_from_the_environment(server, era):
    async with sdk_client(f"{server.origin}/mcp", era, headers=bearer(FIXED_TOKEN)) as client:
        wrote = await client.call_tool("write_file", {"project": "shop", "path": era, "content": "größer"})
        read = await client.call_tool("read_file", {"project": "shop", "path": era})
        outside = await client.call_tool("read_file", {"project": "shop", "path": "../blog/a.txt"})
    assert not wrote.is_error
    assert "größer" in read.content[0].text
    assert outside.content[0].text.startswith("PATH_OUTSIDE_PROJECT")


@pytest.mark.parametrize("era", ERAS)
async def test_a_named_token_sees_only_its_own_tools_and_projects_and_is_named_in_the_log(server, era):
    token = server.token("--project", "shop", "--permission", "read", name=era)
    async with sdk_client(f"{server.origin}/mcp", era, headers=bearer(token)) as client:
        tools = {tool.name for tool in (await client.list_tools()).tools}

        async def text(tool, **arguments):
            return (await client.call_tool(tool, arguments)).content[0].text

        assert "blog" not in await text("list_projects")
        assert "in the shop" in await text("read_file", path="a.txt")
        assert (await text("read_file", project="blog", path="a.txt")).startswith("PROJECT_NOT_FOUND")
        assert (await text("search_code", query="shop")).startswith("PERMISSION_DENIED")
    assert "read_file" in tools
    assert not tools & {"search_code", "git_log", "write_file"}
    assert [record["caller"] for record in server.records()[-4:]] == [era] * 4
    assert token not in server.stderr + json.dumps(server.records())


def test_a_token_may_not_write_unless_both_it_and_the_project_allow_that(server):
    writer = server.token("--permission", "read", "--permission", "write")
    new = {"path": "new.txt", "content": "x"}
    assert server.call(server.token(), "write_file", project="shop", **new).startswith("PERMISSION_DENIED")
    assert server.call(writer, "write_file", project="blog", **new).startswith("PERMISSION_DENIED")
    assert "change_id" in server.call(writer, "write_file", project="shop", **new)


def test_no_token_and_a_wrong_one_are_refused_and_recorded(server):
    token = server.token()
    challenge = assert_turned_away(server, 401, "unauthenticated", None).headers["WWW-Authenticate"]
    assert challenge == 'Bearer realm="repogate"'
    for wrong in (FIXED_TOKEN[:-1], token[:-1] + "x"):
        response = assert_turned_away(server, 401, "unauthenticated", wrong)
        assert 'error="invalid_token"' in response.headers["WWW-Authenticate"]


def test_a_token_counts_only_in_a_single_bearer_header(server):
    assert_turned_away(server, 401, "unauthenticated", FIXED_TOKEN, bearer(FIXED_TOKEN).items())
    assert_turned_away(server, 401, "unauthenticated", None, [("Authorization", f"Basic {FIXED_TOKEN}")])
    assert server.post(None, to=f"/mcp?access_token={FIXED_TOKEN}").status_code == 401
    assert server.post(None, headers=[("Authorization", f"bearer  {FIXED_TOKEN}")]).status_code == 200


def test_revoking_ends_an_open_session_at_once(server):
    token = server.token(name="leaver")
    session = server.open_session(token)
    assert server.in_session(token, session, tool_call(1, "list_projects")).status_code == 200
    token_command(server.machine, "revoke", "leaver")
    assert server.in_session(token, session, tool_call(2, "list_projects")).status_code == 401


def test_a_token_stops_working_when_it_expires(server):
    brief, lasting = server.token("--expires", "2h"), server.token()
    let_time_pass(server.machine, 3600)
    assert server.accepts(brief)
    let_time_pass(server.machine, 3601)
    assert_turned_away(server, 401, "unauthenticated", brief)
    assert server.accepts(lasting)


def test_a_session_serves_only_the_caller_that_opened_it(server):
    session = server.open_session(FIXED_TOKEN)
    assert server.in_session(server.token(), session, tool_call(1, "list_projects")).status_code == 404
    assert server.in_session(FIXED_TOKEN, session, tool_call(1, "list_projects")).status_code == 200


def test_a_foreign_host_is_refused_whatever_a_proxy_header_says(server):
    ours = f"127.0.0.1:{server.port}"
    for host in (f"other.example:{server.port}", f"localhost.other.example:{server.port}", "127.0.0.1:1"):
        assert_turned_away(
            server, 421, "foreign_host", FIXED_TOKEN, [("Host", host), ("X-Forwarded-Host", ours)]
        )
    assert server.post(FIXED_TOKEN, headers=[("Host", f"LocalHost:{server.port}")]).status_code == 200


def test_a_foreign_origin_is_refused(server):
    for origins in (["https://other.example"], ["null"], ["http://127.0.0.1:1"], [server.origin, "null"]):
        assert_turned_away(server, 403, "foreign_origin", FIXED_TOKEN, [("Origin", each) for each in origins])
    assert server.post(FIXED_TOKEN, headers=[("Origin", server.origin)]).status_code == 200


def test_without_oauth_no_metadata_invites_a_sign_in(server):
    for path in ("oauth-protected-resource", "oauth-protected-resource/mcp", "oauth-authorization-server"):
        assert server.http.get(f"/.well-known/{path}").status_code == 404
    assert server.http.post("/register", json={}).status_code == 404


def test_replies_are_plain_json_with_no_banner_and_no_access_log(server):
    response = server.post(FIXED_TOKEN)
    assert response.headers["Content-Type"] == "application/json"
    assert "Server" not in response.headers
    assert "HTTP/1.1" not in server.stderr


def test_garbage_is_refused_and_the_server_lives_on(server):
    headers = {"Content-Type": "application/json", "Accept": "*/*", **bearer(FIXED_TOKEN)}
    for body in (b"", b"{", b"\xff\xfe", b"[]", b"[" * 100_000):
        for era in ({}, {"Mcp-Protocol-Version": ERAS[1]}):
            assert server.http.post("/mcp", headers=headers | era, content=body).status_code == 400
    with server.connect(b"\x16\x03\x01 not HTTP\r\n\r\n") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    assert "in the shop" in server.call(FIXED_TOKEN, "read_file", project="shop", path="a.txt")
