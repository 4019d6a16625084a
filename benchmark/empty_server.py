"""The least that a server on the MCP SDK can cost: one tool that does nothing, on asyncio pipes or HTTP."""

import argparse
import asyncio
import socket
import sys
from typing import Any, cast

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server


class Pipes:
    """As much of a text file as the SDK uses. Its own files go through threads, which costs more."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self.reader = reader
        self.writer = writer

    def __aiter__(self) -> asyncio.StreamReader:
        return self.reader

    async def write(self, text: str) -> None:
        self.writer.write(text.encode())

    async def flush(self) -> None:
        pass


async def list_tools(context: object, params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[types.Tool(name="empty", input_schema={"type": "object"})])


async def call_tool(context: object, params: object) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text="")])


async def serve_stdio(server: Server[Any]) -> None:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    writer, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout)
    pipes = cast(Any, Pipes(reader, writer))
    async with stdio_server(pipes, pipes) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def serve_http(server: Server[Any], port: int) -> None:
    """With no sign-in, routing or middleware."""
    import uvicorn
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    sessions = StreamableHTTPSessionManager(server, json_response=True)
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply's body waits 40 ms.
    config = uvicorn.Config(
        sessions.handle_request,
        interface="asgi3",
        lifespan="off",
        access_log=False,
        proxy_headers=False,
        log_level="error",
    )
    async with sessions.run():
        print(f"Listening on http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr)
        await uvicorn.Server(config).serve([listener])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transport", choices=("stdio", "http"))
    parser.add_argument("--port", type=int, default=0)
    options = parser.parse_args()
    server = Server("empty", on_list_tools=list_tools, on_call_tool=call_tool)
    asyncio.run(serve_http(server, options.port) if options.transport == "http" else serve_stdio(server))


if __name__ == "__main__":
    main()
