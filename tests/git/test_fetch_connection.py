"""Whom a fetch talks to, who sees the token, and what a bad server costs."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from git_server import TOKEN, GitServer, basic

WITH_TOKEN = {"token_env": "SHOP_TOKEN"}
SECRETS = (TOKEN, basic(TOKEN).split()[1])


@pytest.fixture
def private(pinned):
    pinned.server.authorization = basic(TOKEN)
    pinned.machine.env["SHOP_TOKEN"] = TOKEN
    pinned.serve(WITH_TOKEN)
    return pinned


@pytest.fixture
def elsewhere(tmp_path):
    with GitServer(tmp_path) as server:
        yield server


def fails(pinned, *named, code="GIT_ERROR"):
    answer = pinned.refuses(*named, code=code, tool="git_fetch")
    assert not any(secret in answer.text for secret in SECRETS)
    assert pinned.leftovers() == []


def command_lines(url):
    """Of the processes that are fetching from `url`."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found.append(file.read_text(errors="replace"))
    return [line for line in found if url in line]


@pytest.mark.linux
def test_the_token_reaches_the_server_and_no_argument_list_file_or_message(private, tmp_path, capfd):
    private.upstream.commit("Second", {"a.py": "two\n"})
    private.server.flowing.clear()
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(private.syncs)
        private.server.asked.wait(30)
        lines = command_lines(private.server.origin)
        files = [path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file()]
        private.server.flowing.set()
    assert lines
    seen = str([lines, files, pending.result(), private.machine.audit_records(), capfd.readouterr()])
    assert not any(secret in seen for secret in SECRETS)
    assert {authorization for _, authorization in private.server.requests} == {basic(TOKEN)}


def test_a_missing_unset_or_wrong_token_is_named(private):
    private.serve()
    fails(private, "sync.token_env")
    private.serve({"token_env": "UNSET_TOKEN"})
    fails(private, "UNSET_TOKEN", code="SYNC_REFUSED")
    private.server.authorization = basic(TOKEN, user="oauth2")
    private.serve(WITH_TOKEN)
    fails(private, "refuses access")
    assert not private.serve(WITH_TOKEN | {"token_user": "oauth2"}).call("git_fetch").is_error


def test_no_git_config_reroutes_a_fetch_or_adds_to_it(private, elsewhere):
    for where in ("--local", f"--file={private.machine.home}/.gitconfig"):
        for key, value in {
            f"url.{elsewhere.origin}.insteadOf": private.server.origin,
            "remote.origin.url": f"{elsewhere.origin}/upstream",
            "http.proxy": elsewhere.origin,
            "http.extraHeader": "Authorization: Bearer planted",
        }.items():
            private.local.git("config", where, key, value)
    private.local.git("config", "remote.origin.fetch", "+refs/heads/*:refs/heads/planted/*")
    private.upstream.commit("Second", {"a.py": "two\n"})
    private.syncs()
    assert elsewhere.connections == 0
    assert private.local.git("branch", "--format=%(refname:short)") == "main"


def test_the_repositorys_credential_helper_is_not_asked(private, tmp_path):
    private.local.git("config", "credential.helper", f"!touch {tmp_path}/asked; :")
    private.serve()
    fails(private, "refuses access")
    assert not (tmp_path / "asked").exists()


def test_a_redirect_is_not_followed(private, elsewhere):
    private.server.redirect = elsewhere.origin
    fails(private, "redirects", "sync.url")
    assert elsewhere.connections == 0


def test_a_bad_certificate_is_named_and_gets_no_token_whatever_the_repository_says(private, tmp_path):
    private.local.git("config", "http.sslVerify", "false")
    private.local.git("config", "http.sslCAInfo", str(private.ca_file))
    private.machine.env["GIT_SSL_NO_VERIFY"] = "1"
    private.serve(WITH_TOKEN | {"ca_file": None})
    fails(private, "certificate", "sync.ca_file")
    with GitServer(tmp_path, certified="other.example") as misnamed:
        private.serve(WITH_TOKEN | {"url": f"{misnamed.origin}/upstream"})
        fails(private, "certificate")
    assert private.server.requests == misnamed.requests == []


def test_a_closed_port_and_a_wrong_path_are_told_apart_whatever_words_the_url_holds(pinned):
    pinned.serve({"url": f"{pinned.server.origin}/OpenSSL-certificates"})
    fails(pinned, "no such repository")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        pinned.serve({"url": f"https://127.0.0.1:{closed.getsockname()[1]}/upstream"})
        fails(pinned, "cannot be reached")


def test_a_server_that_stalls_is_given_up_on_and_the_next_fetch_starts_afresh(pinned):
    sha = pinned.upstream.commit()
    pinned.server.flowing.clear()
    pinned.serve({"timeout_seconds": 0.3})
    fails(pinned, "sync.timeout_seconds", code="TIMEOUT")
    assert command_lines(pinned.server.origin) == []
    pinned.server.flowing.set()
    assert pinned.serve().call("git_fetch")["sha"] == sha


def test_a_fetch_that_outlasts_its_call_is_joined_by_the_next(pinned):
    sha = pinned.upstream.commit()
    pinned.server.flowing.clear()
    served = pinned.serve(limits={"call_seconds": 0.6})
    for _ in range(2):
        fails(pinned, "Call again", code="TIMEOUT")
    assert pinned.server.asked.wait(30)
    assert pinned.server.connections == 1
    pinned.server.flowing.set()
    answers = (served.call("git_fetch") for _ in range(50))
    assert next(answer for answer in answers if answer.code != "TIMEOUT")["sha"] == sha


def test_closing_ends_a_fetch_that_is_under_way(pinned):
    pinned.server.flowing.clear()
    pinned.serve(limits={"call_seconds": 0.4})
    fails(pinned, code="TIMEOUT")
    assert pinned.server.asked.wait(30)
    pinned.machine.close()
    assert command_lines(pinned.server.origin) == []
    assert pinned.leftovers() == []
