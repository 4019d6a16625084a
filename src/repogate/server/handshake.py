"""Starts a server as a client would, to see that an entry works."""

import asyncio
import logging
import tempfile
from collections.abc import Mapping, Sequence

from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client

from repogate.errors import SetupError

_PATIENCE_SECONDS = 60


def count_tools(argv: Sequence[str], env: Mapping[str, str]) -> int:
    server = StdioServerParameters(command=argv[0], args=list(argv[1:]), env=dict(env), cwd="/")
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    with tempfile.TemporaryFile("w+", errors="replace") as errors:

        async def ask() -> int:
            async with (
                asyncio.timeout(_PATIENCE_SECONDS),
                Client(stdio_client(server, errors), mode="legacy") as client,
            ):
                return len((await client.list_tools()).tools)

        try:
            return asyncio.run(ask())
        except Exception:
            errors.seek(0)
            said = errors.read()[-1000:].strip() or "It said nothing."
            raise SetupError(
                f"The server did not answer, so nothing was written. Run: repogate doctor\n{said}"
            ) from None
