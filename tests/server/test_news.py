import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import httpx2
import pytest
import tomlkit
from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from harness import PROGRAM
from http_client import ACCEPT, FIXED_TOKEN, HttpServer, bearer, stateless_call, token_command, two_projects
from mcp_client import ERAS, PATIENCE

BOTH = {"notifications/tools/list_changed", "notifications/prompts/list_changed"}


def grant(machine, *permissions):
    config = tomlkit.loads(machine.config.read_text())
    config["projects"]["shop"]["permissions"] = list(permissions)
    machine.configure(config)


@asynccontextmanager
async def listening(transport, era):
    """A client that has listed the tools, and a function that waits until it has had both kinds of news."""
    heard = asyncio.Queue()

    async def hear(message):
        heard.put_nowait(getattr(message, "method", None))

    async def told():
        async with asyncio.timeout(PATIENCE):
            return {await heard.get(), await heard.get()} == BOTH

    async with AsyncExitStack() as stack:
        mode = era if era == "legacy" else "auto"  # Given a version, it would not ask for capabilities.
        client = await stack.enter_async_context(Client(transport, mode=mode, message_handler=hear))
        assert (client.protocol_version == era) == (era != "legacy")
        assert client.server_capabilities.tools.list_changed
        assert "write_file" in await tool_names(client)
        if era != "legacy":
            await stack.enter_async_context(client.listen(tools_list_changed=True, prompts_list_changed=True))
        yield client, told


async def tool_names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


@pytest.mark.anyio
@pytest.mark.parametrize("era", ERAS)
async def test_an_idle_client_on_stdio_is_told_that_the_lists_changed(tmp_path, era):
    machine = two_projects(tmp_path)
    server = StdioServerParameters(
        command=PROGRAM[0], args=[*PROGRAM[1:], "serve"], env=machine.env, cwd=machine.home
    )
    with open(tmp_path / "stderr", "w") as errlog:
        async with listening(stdio_client(server, errlog), era) as (client, told):
            assert "get_diff" in (await client.get_prompt("review")).messages[0].content.text
            grant(machine, "read")
            assert await told()
            assert (await client.list_prompts()).prompts == []
            assert "write_file" not in await tool_names(client)


def subscribe(server, token):
    """To be entered: a subscription on a connection of its own."""
    headers, body = stateless_call("unused")
    body = body.replace(b"tools/call", b"subscriptions/listen")
    body = body.replace(b'"name": "unused", "arguments": {}', b'"notifications": {"toolsListChanged": true}')
    headers = {**ACCEPT, "Mcp-Protocol-Version": headers["Mcp-Protocol-Version"], **bearer(token)}
    return server.http.stream(
        "POST", "/mcp", headers=headers | {"Mcp-Method": "subscriptions/listen"}, content=body
    )


@pytest.mark.anyio
async def test_clients_over_http_are_told_and_hold_up_neither_calls_nor_the_end(tmp_path):
    machine = two_projects(tmp_path, limits={"http_requests": 2, "http_sessions": 4})
    with HttpServer(machine) as server:
        async with AsyncExitStack() as stack:
            http = httpx2.AsyncClient(timeout=PATIENCE, trust_env=False, headers=bearer(FIXED_TOKEN))
            await stack.enter_async_context(http)
            clients = [
                await stack.enter_async_context(
                    listening(streamable_http_client(f"{server.origin}/mcp", http_client=http), era)
                )
                for era in ERAS
            ]
            other = server.token()
            for _ in range(5):  # More sessions than are kept.
                server.in_session(other, server.open_session(other), {"id": 1, "method": "tools/list"})
            grant(machine, "read")
            for client, told in clients:
                assert await told()
                assert "write_file" not in await tool_names(client)
        with subscribe(server, server.token(name="leaver")) as response:
            token_command(machine, "revoke", "leaver")
            with pytest.raises((httpx2.RemoteProtocolError, httpx2.ReadError)):
                next(line for line in response.iter_lines() if line.startswith(":"))  # A keep-alive.
        with subscribe(server, other) as response:
            assert response.status_code == 200
            server.process.terminate()
            assert server.process.wait(PATIENCE) == 0
