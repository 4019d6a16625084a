"""What every HTTP request passes first: Host, Origin, sign-in, and the caps on size and number."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from python_multipart.exceptions import FormParserError
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from repogate.access import Caller
from repogate.audit.refusals import Refusals
from repogate.auth.bearer import Bearers
from repogate.config.remote import MCP_PATH
from repogate.config.settings import Limits
from repogate.errors import Refusal

RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource"
FORM_ERRORS = (MultiPartException, FormParserError, ClientDisconnect)
_BODY_SECONDS = 60
_RECHECK_SECONDS = 1
_AT_ONCE_SECONDS = 0.001


@dataclass
class _TurnedAway(Exception):
    status: int
    outcome: str
    advice: str
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Door:
    mcp: ASGIApp
    oauth: ASGIApp | None
    resource: str
    origins: Collection[str]  # Ours. Their hosts are the only ones served.
    bearers: Bearers
    limits: Limits
    refusals: Refusals

    def __post_init__(self) -> None:
        self._origins = set(map(_plain, self.origins))
        self._hosts = {_plain(origin.partition("://")[2]) for origin in self._origins}
        self._under_way = defaultdict[tuple[str, bool], Counter[str]](Counter)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, name = Headers(scope=scope), "anonymous"
        try:
            self._check_addresses(headers)
            if scope["path"].rstrip("/") == MCP_PATH:
                caller = self._sign_in(headers)
                name = caller.name
                with scope["connection"].signed_in():
                    await self._serve(caller, scope, headers, receive, send)
            elif self.oauth:
                await self.oauth(scope, await self._buffered(headers, receive, "http_open_body_bytes"), send)
            else:
                await _error(404, "not_found", f"MCP is at {MCP_PATH}.")(scope, receive, send)
        except _TurnedAway as refusal:
            self.refusals.note(refusal.outcome, name)
            await _error(refusal.status, refusal.outcome, refusal.advice, refusal.headers)(
                scope, receive, send
            )
        except Refusal as refusal:
            self.refusals.note("tokens_unavailable", name)
            await _error(503, "tokens_unavailable", str(refusal))(scope, receive, send)
        except FORM_ERRORS:
            await _error(400, "invalid_request", "The body cannot be read as a form.")(scope, receive, send)

    def _check_addresses(self, headers: Headers) -> None:
        """No proxy header is read: the public address comes from the config."""
        if _plain(headers.get("host", "")) not in self._hosts:
            raise _TurnedAway(
                421, "foreign_host", "This host is not served. The operator can set it as --public-url."
            )
        if any(_plain(origin) not in self._origins for origin in headers.getlist("origin")):
            raise _TurnedAway(403, "foreign_origin", "Requests from another site's pages are refused.")

    def _sign_in(self, headers: Headers) -> Caller:
        given = headers.getlist("authorization")
        scheme, _, token = given[0].partition(" ") if len(given) == 1 else ("", "", "")
        resource = self.resource if self.oauth else None
        if scheme.lower() == "bearer" and (caller := self.bearers.caller(token.strip(), resource)):
            return caller
        facts = ['realm="repogate"']
        if given:
            facts.append('error="invalid_token"')
        if self.oauth:
            facts.append(
                f'resource_metadata="{self.resource.removesuffix(MCP_PATH)}{RESOURCE_METADATA_PATH}{MCP_PATH}"'
            )
        advice = "Send one Authorization header with a valid bearer token, from: repogate token create NAME"
        raise _TurnedAway(401, "unauthenticated", advice, {"WWW-Authenticate": f"Bearer {', '.join(facts)}"})

    async def _serve(
        self, caller: Caller, scope: Scope, headers: Headers, receive: Receive, send: Send
    ) -> None:
        # The SDK checks the header against the body, so no call can pass for a listener.
        listens = scope["method"] == "GET" or (
            headers.get("mcp-method") == "subscriptions/listen" and "mcp-session-id" not in headers
        )
        started = time.monotonic()
        # Bodies on their way are counted for each caller, so that a slow one holds up no other.
        with self._place("http_requests", caller.name, shared=False):
            size_key = "http_open_body_bytes" if listens else "http_body_bytes"
            receive = await self._buffered(headers, receive, size_key)
        if time.monotonic() - started > _AT_ONCE_SECONDS:
            caller = self._sign_in(headers)  # It may have been revoked meanwhile.
        # By `user` the SDK ties a session to the caller that opened it.
        user = AuthenticatedUser(AccessToken(token="", client_id=caller.name, scopes=[]))
        with self._place("http_sessions" if listens else "http_requests", caller.name, shared=True):
            guard = asyncio.create_task(self._end_when_revoked(scope, headers)) if listens else None
            try:
                await self.mcp({**scope, "user": user, "caller": caller}, receive, send)
            finally:
                if guard:
                    guard.cancel()

    async def _end_when_revoked(self, scope: Scope, headers: Headers) -> None:
        """A listener sends no further request at which it could be turned away."""
        with suppress(_TurnedAway, Refusal):
            while self._sign_in(headers):
                await asyncio.sleep(_RECHECK_SECONDS)
        scope["connection"].transport.abort()

    @contextmanager
    def _place(self, key: str, name: str, *, shared: bool) -> Iterator[None]:
        """A caller that holds no place gets one even at the cap, so that no other can shut it out."""
        held = self._under_way[key, shared]
        if held[name] and (held.total() if shared else held[name]) >= getattr(self.limits, key):
            advice = f"Too many requests are under way (limits.{key}). Try again shortly."
            raise _TurnedAway(429, "too_many_requests", advice, {"Retry-After": "1"})
        held[name] += 1
        try:
            yield
        finally:
            held[name] -= 1

    async def _buffered(self, headers: Headers, receive: Receive, key: str) -> Receive:
        most, body = getattr(self.limits, key), bytearray()
        message: Message = {"more_body": True}
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                while message.get("more_body"):
                    if int(headers.get("content-length", 0)) <= most:
                        message = await receive()
                        body += message.get("body", b"")
                    if max(len(body), int(headers.get("content-length", 0))) > most:
                        raise _TurnedAway(
                            413, "body_too_large", f"The body is over {most:,} bytes (limits.{key})."
                        )
        except TimeoutError:
            raise _TurnedAway(
                408, "body_too_slow", "The body took too long.", {"Connection": "close"}
            ) from None
        unread = [{**message, "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay


def _plain(address: str) -> str:
    """Clients leave out a port that is their scheme's own. A bare host may be of either scheme."""
    return re.sub(r"^(http://.+):80$|^(https://.+):443$|^([^/]+):(?:80|443)$", r"\1\2\3", address.lower())


def _error(status: int, error: str, advice: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": error, "error_description": advice}, status, headers)
