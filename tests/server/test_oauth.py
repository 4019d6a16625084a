"""Discovery, registration, codes and refresh tokens, as a web client behind a proxy meets them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from http_client import (
    CALLBACK,
    FIXED_TOKEN,
    PUBLIC,
    HttpServer,
    OAuthClient,
    let_time_pass,
    query_of,
    register,
    token_command,
    two_projects,
)

GRACE = 120
DAY = 24 * 3600


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = two_projects(tmp_path_factory.mktemp("oauth"), limits={"refresh_grace_seconds": GRACE})
    with HttpServer(machine, public=PUBLIC) as running:
        yield running


@pytest.fixture
def client(server):
    return OAuthClient(server)


def error_of(response):
    assert response.status_code in (400, 401)
    return response.json()["error"]


def test_a_refusal_leads_to_every_endpoint_at_the_public_address(server):
    path, spoof = "/.well-known/oauth-protected-resource", {"X-Forwarded-Host": "other.example"}
    assert f'resource_metadata="{PUBLIC}{path}/mcp"' in server.post(None).headers["WWW-Authenticate"]
    for ending in ("/mcp", "/mcp/", ""):
        resource = server.http.get(path + ending, headers=spoof).json()
        assert (resource["resource"], resource["authorization_servers"]) == (f"{PUBLIC}/mcp", [PUBLIC])
    issuer = server.http.get("/.well-known/oauth-authorization-server", headers=spoof).json()
    assert issuer["issuer"] == PUBLIC
    assert issuer["registration_endpoint"] == f"{PUBLIC}/register"
    assert issuer["code_challenge_methods_supported"] == ["S256"]
    assert "none" in issuer["token_endpoint_auth_methods_supported"]


def test_the_metadata_promises_the_issuers_name_and_an_error_carries_it(server, client):
    issuer = server.http.get("/.well-known/oauth-authorization-server").json()
    assert issuer["authorization_response_iss_parameter_supported"] is True
    answer = query_of(client.authorize(code_challenge=None))
    assert (answer["error"], answer["iss"], answer["state"]) == ("invalid_request", PUBLIC, "a state & more")
    assert "iss" not in query_of(client.authorize())


def test_a_final_slash_is_served_with_no_redirect(server):
    assert server.post(FIXED_TOKEN, to="/mcp/", headers=[("X-Forwarded-Proto", "https")]).status_code == 200


def test_a_grant_holds_what_was_ticked_and_is_listed_logged_and_revoked_by_name(server):
    client = OAuthClient(server, client_name="Listed One", token_endpoint_auth_method="client_secret_post")
    issued = client.sign_in(project=["shop"], permission=["read"])
    token = issued["access_token"]
    assert issued["scope"] == "read"
    assert server.call(token, "read_file", project="blog", path="a.txt").startswith("PROJECT_NOT_FOUND")
    assert server.call(token, "git_log").startswith("PERMISSION_DENIED")
    assert "in the shop" in server.call(token, "read_file", path="a.txt")
    name = server.records()[-1]["caller"]
    assert name.startswith("listed-one")
    assert name in token_command(server.machine, "list")
    assert error_of(client.refresh(issued, client_secret="wrong")) == "invalid_client"
    token_command(server.machine, "revoke", name)
    assert not server.accepts(token)
    assert error_of(client.refresh(issued)) == "invalid_grant"


def test_a_replayed_code_is_refused_and_revokes_what_it_gave(server, client):
    code = client.code()
    issued = client.exchange(code).json()
    assert server.accepts(issued["access_token"])
    assert error_of(client.exchange(code)) == "invalid_grant"
    assert not server.accepts(issued["access_token"])
    assert error_of(client.refresh(issued)) == "invalid_grant"


def test_a_code_needs_its_own_verifier_redirect_address_and_client(server, client):
    code, other = client.code(), OAuthClient(server)
    assert error_of(client.exchange(code, code_verifier=other.verifier)) == "invalid_grant"
    assert error_of(client.exchange(code, code_verifier=None)) == "invalid_request"
    assert error_of(client.exchange(code, redirect_uri=f"{CALLBACK}/other")) == "invalid_request"
    assert error_of(other.exchange(code, code_verifier=client.verifier)) == "invalid_grant"
    assert client.exchange(code).status_code == 200


def test_no_secret_stands_in_for_one_of_another_kind(server, client):
    issued = client.sign_in()
    assert not server.accepts(client.code())
    assert not server.accepts(issued["refresh_token"])
    for token in (issued["access_token"], server.token()):
        assert error_of(client.refresh({"refresh_token": token})) == "invalid_grant"
    assert error_of(OAuthClient(server).refresh(issued)) == "invalid_grant"


def test_codes_and_access_tokens_are_short_lived_and_refreshing_keeps_a_grant_alive(server, client):
    issued, code = client.sign_in(), client.code()
    assert issued["expires_in"] <= 3600
    let_time_pass(server.machine, issued["expires_in"] + 1)
    assert error_of(client.exchange(code)) == "invalid_grant"
    assert not server.accepts(issued["access_token"])
    for _ in range(2):
        let_time_pass(server.machine, 20 * DAY)
        issued = client.refresh(issued).json()
        assert server.accepts(issued["access_token"])
    let_time_pass(server.machine, 31 * DAY)
    assert error_of(client.refresh(issued)) == "invalid_grant"


@pytest.mark.parametrize("fields", [{"code_challenge": None}, {"code_challenge_method": "plain"}])
def test_a_sign_in_without_a_hashed_challenge_is_refused(client, fields):
    assert query_of(client.authorize(**fields))["error"] == "invalid_request"


def test_a_redirect_address_that_was_not_registered_gets_no_redirect(server, client):
    for address in ("https://other.example/callback", f"{CALLBACK}/x", "https://chat.example.com:8/callback"):
        assert error_of(client.authorize(redirect_uri=address)) == "invalid_request"


def test_a_loopback_callback_may_change_its_port_and_nothing_else(server):
    client = OAuthClient(server, redirect_uris=["http://127.0.0.1:4000/done"])
    for address in ("http://127.0.0.1:5000/other", "http://other.example:4000/done"):
        assert error_of(client.authorize(redirect_uri=address)) == "invalid_request"
    client.callback = "http://127.0.0.1:5000/done"
    back = client.decide()
    assert back.headers["Location"].startswith(f"{client.callback}?")
    assert server.accepts(client.exchange(query_of(back)["code"]).json()["access_token"])


def test_a_resource_may_differ_by_a_final_slash_and_no_more(server, client):
    assert server.accepts(client.sign_in(client.page(resource=f"{PUBLIC}/mcp/"))["access_token"])
    for other in ("https://other.example/mcp", f"{PUBLIC}/mcp2"):
        assert query_of(client.authorize(resource=other))["error"] == "invalid_target"


def test_parallel_refreshes_all_succeed_and_reuse_after_the_grace_revokes_the_grant(server, client):
    first = client.sign_in()
    with ThreadPoolExecutor(4) as threads:
        renewed = [response.json() for response in threads.map(client.refresh, [first] * 4)]
    assert first["refresh_token"] not in {each["refresh_token"] for each in renewed}
    let_time_pass(server.machine, GRACE + 1)
    assert all(server.accepts(each["access_token"]) for each in renewed)
    latest = client.refresh(renewed[1]).json()
    assert server.accepts(latest["access_token"])
    assert error_of(client.refresh(first)) == "invalid_grant"
    assert not server.accepts(latest["access_token"])
    assert error_of(client.refresh(latest)) == "invalid_grant"


def test_of_two_refresh_tokens_from_one_grace_only_one_goes_on_and_the_theft_is_recorded(server, client):
    first = client.sign_in()
    ours, copy = client.refresh(first).json(), client.refresh(first).json()
    ours = client.refresh(ours).json()
    let_time_pass(server.machine, GRACE + 1)
    assert error_of(client.refresh(copy)) == "invalid_grant"
    assert server.records()[-1]["outcome"] == "token_reused"
    assert not server.accepts(ours["access_token"])


def test_a_refresh_can_narrow_a_token_but_not_widen_it(server, client):
    narrow = client.refresh(client.sign_in(permission=["read", "search"]), scope="read write").json()
    assert narrow["scope"] == "read"
    assert server.call(narrow["access_token"], "search_code", query="a").startswith("PERMISSION_DENIED")
    wrote = server.call(narrow["access_token"], "write_file", path="b.txt", content="b")
    assert wrote.startswith("PERMISSION_DENIED")
    assert client.refresh(narrow, scope="write").json()["scope"] == "read search"


def test_a_client_signs_itself_out_and_no_other_client_can(server, client):
    issued = client.sign_in()
    OAuthClient(server).post("/revoke", token=issued["refresh_token"])
    assert server.accepts(issued["access_token"])
    client.post("/revoke", token=issued["refresh_token"])
    assert not server.accepts(issued["access_token"])


def test_a_grant_outlasts_a_restart_but_is_worthless_at_another_resource(server, client):
    issued = client.sign_in()
    with HttpServer(server.machine, public="https://other.example") as client.server:
        assert not client.server.accepts(issued["access_token"])
        assert error_of(client.refresh(issued)) == "invalid_grant"
    with HttpServer(server.machine, public=PUBLIC) as client.server:
        assert client.server.accepts(issued["access_token"])
        assert client.server.accepts(client.refresh(issued).json()["access_token"])


def test_a_callback_that_would_expose_the_code_or_run_a_script_cannot_be_registered(server):
    for address in ("http://chat.example.com/cb", "javascript:alert(1)", "data:,x", "https://a@b.example/"):
        assert error_of(register(server, redirect_uris=[CALLBACK, address])) == "invalid_redirect_uri"


def test_a_flood_of_registrations_displaces_only_clients_without_a_grant(server, client):
    issued, waiting = client.sign_in(), OAuthClient(server)
    for _ in range(200):
        register(server)
    assert error_of(waiting.authorize()) == "invalid_request"
    assert client.refresh(issued).status_code == 200
    assert server.accepts(OAuthClient(server).sign_in()["access_token"])


def test_garbage_gets_a_client_error_from_every_endpoint(server, client):
    kinds = ["application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"]
    for path in ("/register", "/authorize", "/token", "/revoke", client.page()):
        for kind in (*kinds, "multipart/form-data"):
            for body in (b"\xff\0{", b'{"client_name": "\\ud800"}', b"client_id=%ff%00&" + b"a=1&" * 1500):
                response = server.http.post(path, content=body, headers={"Content-Type": kind})
                assert response.status_code in (400, 401), (path, kind, body)
