"""The consent page lets a client in only with the owner's pairing code."""

import re

import pytest

from http_client import (
    CALLBACK,
    PUBLIC,
    HttpServer,
    OAuthClient,
    let_time_pass,
    query_of,
    token_command,
    two_projects,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with HttpServer(two_projects(tmp_path_factory.mktemp("consent")), public=PUBLIC) as running:
        yield running


@pytest.fixture
def client(server):
    return OAuthClient(server)


@pytest.fixture
def code(server):
    return token_command(server.machine, "pair")


def boxes(response, name, state=""):
    return re.findall(rf'name="{name}" value="(\w+)"{state}', response.text)


def test_the_page_says_who_asks_and_where_access_goes_and_ticks_nothing_that_acts(server, client):
    page = server.http.get(client.page())
    assert "Web Chat" in page.text
    assert CALLBACK in page.text
    assert (boxes(page, "project"), boxes(page, "project", " checked")) == (["shop", "blog"], [])
    assert boxes(page, "permission") == ["read", "search", "git", "write"]
    assert boxes(page, "permission", " checked") == ["read", "search", "git"]
    assert str(server.machine.home.parent) not in page.text
    assert page.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("scope", "offered"),
    [
        ("search offline_access", ["search"]),
        ("write", ["read", "write"]),
        ("sync", ["read", "search", "git", "write"]),
    ],
)
def test_whatever_scopes_a_client_asks_for_the_page_offers_some_that_work(server, client, scope, offered):
    assert boxes(server.http.get(client.page(scope=scope)), "permission") == offered


def test_allowing_returns_the_state_and_grants_nothing_that_was_not_offered(client):
    back = client.decide(client.page(scope="read"), permission=["read", "write", "root"])
    assert back.status_code == 303
    assert back.headers["Location"].startswith(f"{CALLBACK}?")
    assert (query_of(back)["state"], query_of(back)["iss"]) == ("a state & more", PUBLIC)
    assert client.exchange(query_of(back)["code"]).json()["scope"] == "read"


def test_denying_needs_no_code_and_gives_none(client):
    answer = query_of(client.decide(decision="deny", code=None))
    assert answer == {"error": "access_denied", "state": "a state & more", "iss": PUBLIC}


def test_a_pairing_code_works_once_however_it_is_typed(client, code):
    assert client.decide(code=f" {code.lower().replace('-', ' ')} ").status_code == 303
    for used_or_empty in (code, "", None):
        assert client.decide(code=used_or_empty).status_code == 400


def test_a_pairing_code_ends_with_the_next_one_or_after_ten_minutes(server, client, code):
    newer = token_command(server.machine, "pair")
    assert client.decide(code=code).status_code == 400
    let_time_pass(server.machine, 601)
    assert client.decide(code=newer).status_code == 400


@pytest.mark.parametrize(("guesses", "status"), [(4, 303), (5, 400)])
def test_five_wrong_guesses_by_any_clients_use_a_code_up(server, client, code, guesses, status):
    for _ in range(guesses):
        assert OAuthClient(server).decide(code="00000-00000").status_code == 400
    assert "wrong_pairing_code" in {record["outcome"] for record in server.records()}
    assert client.decide(code=code).status_code == status


def test_a_form_filled_in_wrongly_is_shown_again_and_costs_no_code(client, code):
    for fields in ({"project": None}, {"project": "wiki"}, {"permission": None}, {"permission": "write"}):
        response = client.decide(code=code, **fields)
        assert response.status_code == 400
        assert 'role="alert"' in response.text
    assert client.decide(code=code).status_code == 303


def test_the_form_cannot_be_posted_from_another_site(client, code):
    for origin in ("https://chat.example.com", "null"):
        assert client.decide(code=code, headers={"Origin": origin}).status_code == 403
    assert client.decide(code=code, headers={"Origin": PUBLIC}).status_code == 303


def test_a_request_that_was_tampered_with_is_not_shown_or_granted(server, client):
    start, _, signature = client.page().split(".")
    claims = client.page(state="other").split(".")[1]
    for page in (f"{start}.{claims}.{signature}", f"{start}.{claims}.", "/consent?request=%ff", "/consent"):
        assert "connect again" in server.http.get(page).text
        assert client.decide(page).status_code == 400
