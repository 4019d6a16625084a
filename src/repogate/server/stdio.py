"""MCP over standard input and output."""

import asyncio
import os
import signal
import stat
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from mcp.server.stdio import stdio_server

from repogate.access import LOCAL
from repogate.gate.pipeline import Gate
from repogate.server.protocol import Protocol

_LONGEST_MESSAGE = 64 << 20


def serve_stdio(gate: Gate) -> None:
    protocol = Protocol(gate, lambda _: LOCAL)
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(_serve(protocol))
    finally:
        protocol.close()


async def _serve(protocol: Protocol) -> None:
    task = asyncio.current_task()
    assert task
    # The SDK's own streams cost two thread hops a message, but only pipes and sockets can do without.
    streams: tuple[Any, ...] = ()
    if _is_pipe(0) and _is_pipe(1):
        streams = _input_lines(), await _Output.open()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    async with stdio_server(*streams) as (incoming, outgoing):
        await protocol.server.run(incoming, outgoing, protocol.server.create_initialization_options())


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def _input_lines() -> AsyncIterator[str]:
    reader = asyncio.StreamReader(limit=_LONGEST_MESSAGE)
    pipe = os.fdopen(os.dup(0), "rb", 0)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    while not reader.at_eof():
        with suppress(ValueError):  # Too long: the reader has dropped it.
            if line := (await reader.readline()).strip():
                yield line.decode("utf-8", "replace")


class _Output:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer

    @classmethod
    async def open(cls) -> "_Output":
        loop = asyncio.get_running_loop()
        pipe = os.fdopen(os.dup(1), "wb", 0)
        os.dup2(2, 1)  # A stray print must not reach the client.
        transport, flow = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), pipe
        )
        return cls(asyncio.StreamWriter(transport, flow, None, loop))

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):  # The client has gone; the end of its input follows.
            await self._writer.drain()
