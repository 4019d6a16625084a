"""Tokens that an earlier release stored keep working. FORMAT_1 is a record of the past: never edit it."""

import sqlite3
from contextlib import closing

import pytest

from http_client import FIXED_TOKEN, PUBLIC, HttpServer, OAuthClient, token_command, two_projects

NAMED, ACCESS, REFRESH, SPENT, LAPSED = (f"rg_{digit * 12}_{digit * 48}" for digit in "12345")
PAIRING_CODE = "ABCDE-23456"
FORMAT_1 = """
CREATE TABLE grants (
    name TEXT PRIMARY KEY, projects TEXT, permissions TEXT NOT NULL, created REAL NOT NULL, expires REAL,
    client TEXT, resource TEXT
);
CREATE TABLE secrets (
    id TEXT PRIMARY KEY, grant_name TEXT NOT NULL REFERENCES grants ON DELETE CASCADE, kind TEXT NOT NULL,
    digest BLOB NOT NULL, expires REAL, used REAL, detail TEXT NOT NULL
);
CREATE INDEX secrets_by_grant ON secrets (grant_name);
CREATE TABLE clients (id TEXT PRIMARY KEY, created REAL NOT NULL, is_approved INTEGER NOT NULL, info TEXT NOT NULL);
CREATE TABLE pairing (digest BLOB NOT NULL, expires REAL NOT NULL, guesses_left INTEGER NOT NULL);
PRAGMA user_version = 1;

INSERT INTO grants VALUES ('reviewer', '["blog"]', 'git read search', 100, NULL, NULL, NULL),
    ('lapsed', NULL, 'read', 100, 200, NULL, NULL),
    ('chat-0a0b0c', '["shop"]', 'read search', 100, 9e9, 'chat', 'https://code.example.com/mcp');
INSERT INTO secrets VALUES
    ('111111111111', 'reviewer', 'access',
     X'100f894845642e508ac2c93aedc38a0cafed0975bc25c37dceb87f98fa549a42', NULL, NULL, ''),
    ('222222222222', 'chat-0a0b0c', 'access',
     X'220dccdade1ab90a4dea1fc9dc40015e6a8327c714318ff35c55d8a4386fddde', 9e9, NULL, 'read'),
    ('333333333333', 'chat-0a0b0c', 'refresh',
     X'efdfbdb640b3d3a4ca0b7c87dc1a86517c6205ecb8dfe448ddd2a382734efe88', 9e9, NULL, ''),
    ('444444444444', 'chat-0a0b0c', 'refresh',
     X'1b3e1fb3e4c81417f9996cebee894cc0713cf3085338b8d75a06f9a2db71c846', 9e9, 150, ''),
    ('555555555555', 'lapsed', 'access',
     X'cbbd1193a86212922df219f86c8c8ef581088e3f7a57f4d170e575f05216671f', NULL, NULL, '');
INSERT INTO clients VALUES ('chat', 100, 1, '{"client_id": "chat", "client_name": "Chat",
    "redirect_uris": ["https://chat.example.com/callback"], "token_endpoint_auth_method": "none",
    "grant_types": ["authorization_code", "refresh_token"], "response_types": ["code"]}');
INSERT INTO pairing VALUES (X'82a15347a056ccbf451fbd1c865eed21ec190069eedd32b0c9dc6452887811cc', 9e9, 5);
"""


@pytest.fixture
def machine(tmp_path):
    return two_projects(tmp_path)


@pytest.fixture
def stored(machine):
    machine.state.mkdir(parents=True)
    with closing(sqlite3.connect(machine.state / "tokens.db", isolation_level=None)) as database:
        database.executescript(FORMAT_1)
        yield database


def test_the_tokens_grants_and_clients_in_a_database_of_format_1_work(machine, stored):
    assert "chat-0a0b0c" in token_command(machine, "list")
    with HttpServer(machine, public=PUBLIC) as server:
        assert "in the blog" in server.call(NAMED, "read_file", path="a.txt")
        assert "in the shop" in server.call(ACCESS, "read_file", path="a.txt")
        assert server.call(ACCESS, "search_code", query="a").startswith("PERMISSION_DENIED")
        assert not server.accepts(LAPSED)
        client = OAuthClient(server)
        client.info["client_id"] = "chat"
        assert client.decide(code=PAIRING_CODE).status_code == 303
        assert client.refresh({"refresh_token": REFRESH}).json()["scope"] == "read search"
        assert client.refresh({"refresh_token": SPENT}).status_code == 400
        assert not server.accepts(ACCESS)


def test_a_newer_format_lets_no_stored_token_in_says_why_and_is_left_as_it_is(machine, stored):
    stored.execute("PRAGMA user_version = 999")
    before = list(stored.iterdump())
    listed = machine.run("token", "list")
    assert listed.returncode != 0
    assert "upgrade repogate" in listed.stderr
    assert "Traceback" not in listed.stderr
    with HttpServer(machine, public=PUBLIC) as server:
        for response in (server.post(NAMED), server.http.post("/token", data={"client_id": "chat"})):
            assert response.status_code == 503
            assert "upgrade repogate" in response.text
        assert server.accepts(FIXED_TOKEN)
    assert list(stored.iterdump()) == before
