"""Tells clients that the lists of tools and prompts have changed, in either protocol era."""

import asyncio
import sys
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

from repogate.tools.site import Site

_LOOK_SECONDS = 0.5


class News:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._bus = InMemorySubscriptionBus()
        self._sessions: dict[object, ServerSession] = {}
        # The door counts listeners by caller. A cap here would let one caller take every place.
        self.listen = ListenHandler(self._bus, max_subscriptions=sys.maxsize)

    def remember(self, context: ServerRequestContext[Any, Any]) -> None:
        """A client of the earlier era does not subscribe: any that has asked for a list is told."""
        session = context.session
        connection = session._connection  # The SDK has no public way to learn that a session has ended.
        if session.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS and connection not in self._sessions:
            self._sessions[connection] = session
            connection.exit_stack.callback(self._sessions.pop, connection)

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        watching = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watching.cancel()

    async def _watch(self) -> None:
        told = self._site.offer_changes
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            with suppress(OSError):  # Each call then fails too, and logs the cause.
                self._site.refresh()
            if told != self._site.offer_changes:
                told = self._site.offer_changes
                await self._bus.publish(ToolsListChanged())
                await self._bus.publish(PromptsListChanged())
                await asyncio.gather(*map(_tell, self._sessions.values()))


async def _tell(session: ServerSession) -> None:
    with suppress(Exception):  # It has gone, or does not read.
        async with asyncio.timeout(1):
            await session.send_tool_list_changed()
            await session.send_prompt_list_changed()
