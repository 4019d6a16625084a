"""Bounds connections that are not serving a signed-in caller, so that none of them can starve one."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from uvicorn import Server
from uvicorn.protocols.http.h11_impl import H11Protocol

KEEP_ALIVE_SECONDS = 120  # Longer than proxies keep theirs, or they would send into a closing connection.
# A request is read a few turns of the loop after its connection is accepted. So many more cannot push it out.
ACCEPTED_PER_TURN = 32
_BACKLOG = 2048


class PacedServer(Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(_BACKLOG)  # Asyncio takes one number for both the pace and the kernel's queue.


class _Lobby:
    """When it is full, the connection that has waited longest goes."""

    def __init__(self, places: int, seconds: float) -> None:
        self._places = places
        self._seconds = seconds
        self._waiting: dict[asyncio.Transport, asyncio.TimerHandle] = {}

    def admit(self, transport: asyncio.Transport) -> None:
        self._waiting[transport] = asyncio.get_running_loop().call_later(self._seconds, transport.abort)
        if len(self._waiting) > self._places:
            oldest = next(iter(self._waiting))
            self.release(oldest)
            oldest.abort()

    def renew(self, transport: asyncio.Transport) -> None:
        if transport in self._waiting:
            self.release(transport)
            self.admit(transport)

    def release(self, transport: asyncio.Transport) -> None:
        if timer := self._waiting.pop(transport, None):
            timer.cancel()


class Connection(H11Protocol):
    """Uvicorn waits for ever for a request's headers, and its own cap would let idle strangers fill it."""

    _strangers = _Lobby(256, 10)
    _known = _Lobby(512, KEEP_ALIVE_SECONDS)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        app: Any = self.app

        async def with_connection(scope: Any, receive: Any, send: Any) -> None:
            self._strangers.renew(transport)  # A proxy may send one step of a sign-in after another.
            await app({**scope, "connection": self}, receive, send)

        self.app = with_connection
        self._strangers.admit(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._leave_lobby()
        super().connection_lost(exc)

    @contextmanager
    def signed_in(self) -> Iterator[None]:
        self._leave_lobby()
        try:
            yield
        finally:
            self._leave_lobby()
            if not self.transport.is_closing():
                self._known.admit(self.transport)

    def _leave_lobby(self) -> None:
        self._strangers.release(self.transport)
        self._known.release(self.transport)
