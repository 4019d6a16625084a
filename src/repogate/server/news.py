"""Tells clients that the tool list has changed, in either protocol era."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ToolsListChanged,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from repogate.access import LOCAL
from repogate.tools.site import Site

_LOOK_SECONDS = 0.5


class News:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._bus = InMemorySubscriptionBus()
        self._sessions: dict[str | None, ServerSession] = {}
        self.listen = ListenHandler(self._bus)

    def remember(self, context: ServerRequestContext[Any, Any]) -> None:
        """A client of the earlier era does not subscribe: any that has listed the tools is told."""
        if context.session.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            self._sessions[context.request and context.request.headers.get("mcp-session-id")] = (
                context.session
            )
            if len(self._sessions) > self._site.settings.limits.http_sessions:
                del self._sessions[next(iter(self._sessions))]

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        watching = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watching.cancel()

    def _offer(self) -> object:
        """All that the lists depend on."""
        return self._site.rights(LOCAL), self._site.settings.server.structured

    async def _watch(self) -> None:
        offered = self._offer()
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            self._site.refresh()
            if offered != (offered := self._offer()):
                await self._bus.publish(ToolsListChanged())
                await self._bus.publish(PromptsListChanged())
                await asyncio.gather(*map(_tell, self._sessions.values()))


async def _tell(session: ServerSession) -> None:
    with suppress(Exception):  # It has gone, or does not read.
        async with asyncio.timeout(1):
            await session.send_tool_list_changed()
            await session.send_prompt_list_changed()
