"""The SDK's OAuth routes with RFC 9207 added: every answer to a client names us, and the metadata says so."""

from mcp.server.auth.handlers.metadata import MetadataHandler
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.routes import AUTHORIZATION_PATH, build_metadata, cors_middleware, create_auth_routes
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from pydantic import AnyHttpUrl
from starlette.datastructures import MutableHeaders
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from repogate.server.oauth import CONSENT_PATH, SCOPES, Provider


def issuer_routes(provider: Provider, url: AnyHttpUrl) -> list[Route]:
    options = ClientRegistrationOptions(enabled=True, default_scopes=SCOPES), RevocationOptions(enabled=True)
    metadata = build_metadata(url, None, *options)
    metadata.authorization_response_iss_parameter_supported = True
    routes = create_auth_routes(provider, url, None, *options)
    for route in routes:
        if route.path == "/.well-known/oauth-authorization-server":
            route.app = cors_middleware(MetadataHandler(metadata).handle, ["GET", "OPTIONS"])
        elif route.path == AUTHORIZATION_PATH:
            route.app = _naming(provider.issuer, route.app)
    return routes


def _naming(issuer: str, authorize: ASGIApp) -> ASGIApp:
    """A request that does not go on to the consent page goes back to the client, with an error."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        async def adding(message: Message) -> None:
            if message.get("status") == 302:
                headers = MutableHeaders(scope=message)
                if not headers["location"].startswith(issuer + CONSENT_PATH):
                    headers["location"] = construct_redirect_uri(headers["location"], iss=issuer)
            await send(message)

        await authorize(scope, receive, adding)

    return app
