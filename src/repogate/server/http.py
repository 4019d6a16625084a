"""MCP over Streamable HTTP."""

import asyncio
import logging
import signal
import socket

import uvicorn
from mcp.server.auth.routes import create_protected_resource_routes
from mcp.server.auth.settings import AuthSettings
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.routing import Route, Router

from repogate.access import Caller
from repogate.audit.refusals import Refusals
from repogate.audit.stderr import OfferingHandler, offer
from repogate.auth.bearer import Bearers
from repogate.config.remote import MCP_PATH, HttpSettings
from repogate.gate.pipeline import Gate
from repogate.server.connections import ACCEPTED_PER_TURN, KEEP_ALIVE_SECONDS, Connection, PacedServer
from repogate.server.door import FORM_ERRORS, RESOURCE_METADATA_PATH, Door
from repogate.server.http_sessions import Sessions
from repogate.server.protocol import Context, Protocol


def serve_http(gate: Gate, bearers: Bearers, http: HttpSettings, listener: socket.socket) -> None:
    handler = OfferingHandler()
    handler.addFilter(_is_our_fault)
    logging.basicConfig(handlers=[handler], level=logging.ERROR)
    # Uvicorn raises the signal again when done, and we have yet to clean up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    protocol, refusals = Protocol(gate, _caller), Refusals(gate.site.audit)
    try:
        asyncio.run(_serve(protocol, gate, bearers, refusals, http, listener))
    finally:
        protocol.close()
        refusals.close()


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Neither a stranger's broken form nor a call that is cut short as the server stops is."""
    return not (record.exc_info and isinstance(record.exc_info[1], (asyncio.CancelledError, *FORM_ERRORS)))


def _caller(context: Context) -> Caller:
    assert context.request
    caller: Caller = context.request.scope["caller"]
    return caller


async def _serve(
    protocol: Protocol,
    gate: Gate,
    bearers: Bearers,
    refusals: Refusals,
    http: HttpSettings,
    listener: socket.socket,
) -> None:
    limits, port = gate.site.settings.limits, listener.getsockname()[1]
    host = f"[{http.host}]" if ":" in http.host else http.host
    local = f"http://{host}:{port}{MCP_PATH}"
    url = http.public_url or local
    origins = {
        url.removesuffix(MCP_PATH),
        *(f"http://{name}:{port}" for name in (host, "localhost", "127.0.0.1", "[::1]")),
    }
    # JSON responses, since some tunnels do not pass event streams. Sessions, so that older clients can cancel.
    sessions = StreamableHTTPSessionManager(
        protocol.server,
        json_response=True,
        json_cancel_on_disconnect=True,
        session_idle_timeout=limits.http_idle_seconds,
        max_request_body_size=limits.http_body_bytes,
        max_sessions=None,
    )
    oauth = _oauth_routes(gate, bearers, url, refusals) if http.has_oauth else None
    config = uvicorn.Config(
        Door(Sessions(sessions.handle_request, limits), oauth, url, origins, bearers, limits, refusals),
        http=Connection,
        backlog=ACCEPTED_PER_TURN,
        interface="asgi3",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=1,
    )
    async with sessions.run():
        addresses = local if url == local else f"{local}, as {url}"
        offer(f"Listening on {addresses}\n".encode())
        await PacedServer(config).serve([listener])


def _oauth_routes(gate: Gate, bearers: Bearers, url: str, refusals: Refusals) -> Router:
    from repogate.server.consent import ConsentPage
    from repogate.server.issuer import issuer_routes
    from repogate.server.oauth import CONSENT_PATH, SCOPES, Provider

    provider = Provider(bearers.grants, url, gate.site.settings.limits.refresh_grace_seconds, refusals)
    # This model keeps the issuer free of a final slash; clients compare it as text.
    urls = AuthSettings.model_validate(
        {"issuer_url": provider.issuer, "resource_server_url": url, "validate_token_resource": True}
    )
    assert urls.resource_server_url
    described = create_protected_resource_routes(
        urls.resource_server_url, [urls.issuer_url], SCOPES, "repogate"
    )[0]
    routes = [
        *issuer_routes(provider, urls.issuer_url),
        *(
            Route(path, described.endpoint)
            for path in (RESOURCE_METADATA_PATH, described.path, described.path + "/")
        ),
        Route(CONSENT_PATH, ConsentPage(provider, gate, refusals.note).handle, methods=["GET", "POST"]),
    ]
    return Router(routes, redirect_slashes=False)
