"""The real server on a loopback port, and clients that speak HTTP and OAuth to it."""

import base64
import hashlib
import os
import re
import secrets
import socket
import sqlite3
import subprocess
from contextlib import asynccontextmanager, closing
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from typer.testing import CliRunner

from harness import PROGRAM, Machine, Repo
from mcp_client import HANDSHAKE, PATIENCE, encode, eventually, text_of, tool_call
from repogate.cli import tokens

FIXED_TOKEN = "a-token-from-the-environment-0123456789"
PUBLIC = "https://code.example.com"  # Only ever a header's value: every request goes to loopback.
CALLBACK = "https://chat.example.com/callback"
ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
STATELESS = "2026-07-28"


def two_projects(folder, **tables):
    """A machine that serves `shop`, which may be written, and `blog`."""
    machine, projects = Machine(folder), {}
    for alias, permissions in (("shop", ["read", "search", "git", "write"]), ("blog", ["read"])):
        Repo(folder / alias).commit("Start", {"a.txt": f"in the {alias}\n"})
        projects[alias] = {"root": str(folder / alias), "permissions": permissions}
    machine.configure({"projects": projects, **tables})
    return machine


def token_command(machine, *args):
    """What `repogate token ARGS` prints. In this process, to spare a start of the program."""
    done = CliRunner().invoke(tokens.app, list(args), env=machine.env, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout.strip()


def let_time_pass(machine, seconds):
    """Moves every stored deadline and time of use into the past."""
    with closing(sqlite3.connect(machine.state / "tokens.db", timeout=PATIENCE)) as database, database:
        for table in ("grants", "secrets", "pairing"):
            database.execute(f"UPDATE {table} SET expires = expires - ?", (seconds,))
        database.execute("UPDATE secrets SET used = used - ?", (seconds,))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def stateless_call(tool, /, **arguments):
    """The headers and body of a call that needs no session."""
    message = tool_call(1, tool, **arguments)
    message["params"]["_meta"] = {
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    routing = {"Mcp-Protocol-Version": STATELESS, "Mcp-Method": "tools/call", "Mcp-Name": tool}
    return ACCEPT | routing, encode(message)


class HttpServer:
    """`repogate serve --transport http`. With `public`, requests look as if a proxy had passed them on."""

    def __init__(self, machine, *flags, public=None, token=FIXED_TOKEN):
        self.machine, self._log = machine, machine.home / f"stderr-{secrets.token_hex(4)}"
        flags = [*flags, "--public-url", f"{public}/mcp"] if public else flags
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*PROGRAM, "serve", "--transport", "http", "--port", "0", *map(str, flags)],
                env=machine.env | ({"REPOGATE_TOKEN": token} if token else {}),
                cwd=machine.home,
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
        try:
            self.port = int(eventually(self._announced_port))
        except BaseException:
            self.process.kill()
            raise
        self.origin = f"http://127.0.0.1:{self.port}"
        self.http = httpx2.Client(
            base_url=self.origin,
            headers={"Host": urlsplit(public or self.origin).netloc},
            timeout=PATIENCE,
            trust_env=False,
        )

    def _announced_port(self):
        assert self.process.poll() is None, self.stderr
        found = re.search(r"^Listening on http://127\.0\.0\.1:(\d+)/mcp\b", self.stderr, re.MULTILINE)
        return found and found[1]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        assert "Traceback" not in self.stderr

    @property
    def stderr(self):
        return self._log.read_text()

    def token(self, *flags, name=None):
        return token_command(self.machine, "create", name or f"caller-{secrets.token_hex(4)}", *flags)

    def post(self, token, tool="list_projects", *, to="/mcp", headers=(), **arguments):
        routing, body = stateless_call(tool, **arguments)
        given = [*routing.items(), *(bearer(token).items() if token else ()), *headers]
        return self.http.post(to, headers=given, content=body)

    def call(self, token, tool, /, **arguments):
        response = self.post(token, tool, **arguments)
        assert response.status_code == 200, response.text
        return text_of(response.json())

    def accepts(self, token):
        status = self.post(token).status_code
        assert status in (200, 401)
        return status == 200

    def in_session(self, token, session, message):
        headers = ACCEPT | bearer(token) | ({"Mcp-Session-Id": session} if session else {})
        return self.http.post("/mcp", headers=headers, content=encode(message))

    def open_session(self, token):
        session = self.in_session(token, None, HANDSHAKE[0]).raise_for_status().headers["Mcp-Session-Id"]
        self.in_session(token, session, HANDSHAKE[1]).raise_for_status()
        return session

    def connect(self, data=b""):
        """A bare connection on which `data` has been sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(data)
        return connection

    def request_bytes(self, token, tool="list_projects", **arguments):
        headers, body = stateless_call(tool, **arguments)
        headers |= bearer(token) | {"Host": self.http.headers["Host"], "Content-Length": len(body)}
        lines = ["POST /mcp HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        return "\r\n".join(lines).encode() + body

    def records(self):
        return (
            self.machine.audit_records() if os.path.exists(self.machine.state / "audit/audit.jsonl") else []
        )


def status_on(connection):
    with connection.makefile("rb") as reply:
        return int(reply.readline().split()[1])


@asynccontextmanager
async def sdk_client(url, era, **options):
    async with (
        httpx2.AsyncClient(timeout=PATIENCE, trust_env=False, **options) as http,
        Client(
            streamable_http_client(url, http_client=http), mode=era, read_timeout_seconds=PATIENCE
        ) as client,
    ):
        yield client


def query_of(response):
    return dict(parse_qsl(urlsplit(response.headers["Location"]).query))


def register(server, **metadata):
    usual = {"client_name": "Web Chat", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    return server.http.post("/register", json=usual | metadata)


class OAuthClient:
    """A registered client and its owner, a step at a time. A keyword replaces a field; None leaves it out."""

    def __init__(self, server, **metadata):
        self.server, self.info = server, register(server, **metadata).raise_for_status().json()
        self.callback, self.verifier = self.info["redirect_uris"][0], secrets.token_urlsafe(48)

    def authorize(self, **fields):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).rstrip(b"=")
        usual = {
            "response_type": "code",
            "client_id": self.info["client_id"],
            "redirect_uri": self.callback,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
            "state": "a state & more",
        }
        return self.server.http.get("/authorize", params=_given(usual | fields))

    def page(self, **fields):
        """The consent page's path and query."""
        address = urlsplit(self.authorize(**fields).headers["Location"])
        assert address.path == "/consent", address
        return f"{address.path}?{address.query}"

    def decide(self, page=None, *, headers=None, **fields):
        usual = {"decision": "allow", "project": ["shop"], "permission": ["read", "search"]}
        if "code" not in fields:
            fields["code"] = token_command(self.server.machine, "pair")
        return self.server.http.post(page or self.page(), data=_given(usual | fields), headers=headers)

    def code(self, page=None, **fields):
        return query_of(self.decide(page, **fields))["code"]

    def exchange(self, code, **fields):
        usual = {"code": code, "code_verifier": self.verifier, "redirect_uri": self.callback}
        return self.post("/token", grant_type="authorization_code", **usual | fields)

    def sign_in(self, page=None, **fields):
        return self.exchange(self.code(page, **fields)).raise_for_status().json()

    def refresh(self, issued, **fields):
        return self.post(
            "/token", grant_type="refresh_token", refresh_token=issued["refresh_token"], **fields
        )

    def post(self, path, **fields):
        identity = {name: self.info.get(name) for name in ("client_id", "client_secret")}
        return self.server.http.post(path, data=_given(identity | fields))


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}
