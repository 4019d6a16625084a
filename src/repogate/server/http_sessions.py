"""Caps the sessions of earlier-era clients. Many never close theirs, so a new one displaces an old one."""

import time
from collections import Counter
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from repogate.config.settings import Limits

_HEADER = "mcp-session-id"


@dataclass
class _Session:
    owner: str
    user: object  # The SDK closes a session only for the one who opened it.
    last_used: float
    requests: int = 0


class Sessions:
    def __init__(self, sdk: ASGIApp, limits: Limits) -> None:
        self._sdk = sdk
        self._limits = limits
        self._open: dict[str, _Session] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        name, owner = Headers(scope=scope).get(_HEADER, ""), scope["caller"].name

        async def watching(message: Message) -> None:
            if message.get("status") == 200:
                if scope["method"] == "DELETE":
                    self._open.pop(name, None)
                elif not name and (opened := Headers(raw=message["headers"]).get(_HEADER)):
                    while len(self._open) >= self._limits.http_sessions:
                        await self._close(self._least_missed(), scope)
                    self._open[opened] = _Session(owner, scope["user"], time.monotonic())
            await send(message)

        if (session := self._open.get(name)) is None or session.owner != owner:
            await self._sdk(scope, receive, watching)
            return
        session.requests += 1
        try:
            await self._sdk(scope, receive, watching)
        finally:
            session.requests -= 1
            session.last_used = time.monotonic()

    def _least_missed(self) -> str:
        """One that has timed out, or else the longest idle of the caller that holds most."""
        held, now = Counter(session.owner for session in self._open.values()), time.monotonic()

        def rank(name: str) -> tuple[bool, int, float]:
            session = self._open[name]
            idle = 0 if session.requests else now - session.last_used
            return idle > self._limits.http_idle_seconds, held[session.owner], idle

        return max(self._open, key=rank)

    async def _close(self, name: str, scope: Scope) -> None:
        async def no_body() -> Message:
            return {"type": "http.request"}

        async def discard(message: Message) -> None:
            pass

        request = {"method": "DELETE", "headers": [(_HEADER.encode(), name.encode())]}
        await self._sdk({**scope, **request, "user": self._open.pop(name).user}, no_body, discard)
