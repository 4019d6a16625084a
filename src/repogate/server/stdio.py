"""MCP over standard input and output."""

import asyncio
import logging
import os
import shutil
import signal
import stat
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from mcp.server.stdio import stdio_server

from repogate.access import LOCAL
from repogate.audit.stderr import OfferingHandler
from repogate.gate.pipeline import Gate
from repogate.server.protocol import Protocol

_LONGEST_MESSAGE = 64 << 20
_PARTING_SECONDS = 1


def serve_stdio(gate: Gate) -> None:
    logging.basicConfig(handlers=[OfferingHandler()])
    protocol = Protocol(gate, lambda _: LOCAL)
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(_serve(protocol))
    finally:
        protocol.close()


async def _serve(protocol: Protocol) -> None:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    # The SDK's own streams cost two thread hops a message, and no signal can end their read.
    lines: Any = _input_lines(protocol)
    output: Any = await _Output.open() if _is_own_pipe(1) else None
    async with stdio_server(lines, output) as (incoming, outgoing):
        await protocol.server.run(incoming, outgoing, protocol.server.create_initialization_options())


def _is_own_pipe(descriptor: int) -> bool:
    """Whether asyncio can take it. On one socket for both ways, its writer takes input for a hang-up."""
    mode = os.fstat(descriptor).st_mode
    return (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)) and not os.path.sameopenfile(0, 1)


def _piped(descriptor: int) -> int:
    """A pipe that a thread fills from a file, terminal or socket."""
    reading, writing = os.pipe()

    def copy() -> None:
        with suppress(OSError), open(writing, "wb", 0) as pipe, open(descriptor, "rb", 0) as source:
            shutil.copyfileobj(source, pipe)

    threading.Thread(target=copy, daemon=True).start()
    return reading


async def _input_lines(protocol: Protocol) -> AsyncIterator[str]:
    reader = asyncio.StreamReader(limit=_LONGEST_MESSAGE)
    pipe = os.fdopen(os.dup(0) if _is_own_pipe(0) else _piped(os.dup(0)), "rb", 0)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    while not reader.at_eof():
        with suppress(ValueError):  # Too long: the reader has dropped it.
            if line := (await reader.readline()).strip():
                yield line.decode("utf-8", "replace")
    # The SDK drops calls under way when input ends. A file wants them all; a client may have left.
    with suppress(TimeoutError):
        is_file = stat.S_ISREG(os.fstat(0).st_mode)
        await asyncio.wait_for(protocol.settle(), None if is_file else _PARTING_SECONDS)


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
