"""What the SDK's OAuth endpoints need from us: clients, codes and tokens."""

import re
import secrets
import time
from collections.abc import Iterable
from urllib.parse import urlencode

import jwt
from mcp.server.auth import provider as sdk
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl, ValidationError

from repogate.access import Caller, Permission, in_order
from repogate.audit.refusals import Refusals
from repogate.auth import pairing
from repogate.auth.grants import Grant, Grants, Secret, SecretKind
from repogate.config.remote import MCP_PATH, is_loopback

CONSENT_PATH = "/consent"
SCOPES = [permission.value for permission in Permission]
_CONSENT_SECONDS = 1800
_CODE_SECONDS = 300
_ACCESS_SECONDS = 900
_REFRESH_SECONDS = 30 * 24 * 3600
_RUNS_IN_THE_BROWSER = ("javascript", "data", "vbscript", "blob", "file", "about")


class Client(OAuthClientInformationFull):
    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        """Clients add scopes of their own, such as offline_access. What is granted, the owner decides."""
        return [scope for scope in SCOPES if scope in (requested_scope or "").split()] or None

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A native client listens on whatever port is free (RFC 8252)."""
        is_local = redirect_uri and redirect_uri.scheme == "http" and is_loopback(redirect_uri.host or "")
        if redirect_uri and is_local and _portless(redirect_uri) in map(_portless, self.redirect_uris or ()):
            return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


def _portless(uri: AnyUrl) -> tuple[str | None, ...]:
    return uri.scheme, uri.username, uri.host, uri.path or "/", uri.query, uri.fragment


class Provider(
    sdk.OAuthAuthorizationServerProvider[sdk.AuthorizationCode, sdk.RefreshToken, sdk.AccessToken]
):
    def __init__(self, grants: Grants, resource: str, grace_seconds: float, refusals: Refusals) -> None:
        self._refusals = refusals
        self.grants = grants
        self.resource = resource
        self.issuer = resource.removesuffix(MCP_PATH)
        self._grace_seconds = grace_seconds
        self._key = secrets.token_bytes(32)

    async def get_client(self, client_id: str) -> Client | None:
        info = pairing.client_info(self.grants.database, client_id)
        return Client.model_validate_json(info) if info else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        for uri in client_info.redirect_uris or ():
            is_open_http = uri.scheme == "http" and not is_loopback(uri.host or "")
            if is_open_http or uri.scheme in _RUNS_IN_THE_BROWSER or uri.fragment is not None or uri.username:
                raise sdk.RegistrationError(
                    "invalid_redirect_uri", "Use https, loopback or the app's own scheme."
                )
        pairing.register_client(self.grants.database, client_info.client_id, client_info.model_dump_json())

    async def authorize(self, client: OAuthClientInformationFull, params: sdk.AuthorizationParams) -> str:
        """The request travels signed in the page's address, so strangers' requests take no room here."""
        if params.resource and params.resource.rstrip("/").lower() not in (self.resource, self.issuer):
            raise sdk.AuthorizeError("invalid_target", f"This server is {self.resource}.")
        claims = {
            "client": client.client_id,
            "exp": time.time() + _CONSENT_SECONDS,
            **params.model_dump(mode="json"),
        }
        return f"{self.issuer}{CONSENT_PATH}?{urlencode({'request': jwt.encode(claims, self._key, 'HS256')})}"

    async def pending(self, signed: str) -> tuple[Client, sdk.AuthorizationParams] | None:
        try:
            claims = jwt.decode(signed, self._key, ["HS256"])
            client = await self.get_client(claims["client"])
            params = sdk.AuthorizationParams.model_validate(claims)
        except (jwt.InvalidTokenError, ValidationError):
            return None
        return (client, params) if client else None

    def consent(
        self,
        client: Client,
        params: sdk.AuthorizationParams,
        projects: Iterable[str],
        permissions: Iterable[Permission],
    ) -> tuple[str, str]:
        """The new grant's name, and its authorization code."""
        words = re.findall("[a-z0-9]+", (client.client_name or "").lower())
        name, now = f"{'-'.join(words)[:24] or 'client'}-{secrets.token_hex(3)}", time.time()
        caller = Caller(name, frozenset(permissions), frozenset(projects))
        if not self.grants.add(Grant(caller, now, now + _CODE_SECONDS, client.client_id, self.resource)):
            return self.consent(client, params, caller.projects or (), caller.permissions)
        return name, self.grants.issue(name, "code", _CODE_SECONDS, params.model_dump_json())

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> sdk.AuthorizationCode | None:
        if (secret := self._find(authorization_code, "code")) is None:
            return None
        asked = sdk.AuthorizationParams.model_validate_json(secret.detail).model_dump(
            exclude={"state", "scopes"}
        )
        return sdk.AuthorizationCode(
            **asked,
            code=authorization_code,
            scopes=SCOPES,
            client_id=secret.grant.client or "",
            expires_at=time.time() + 60,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: sdk.AuthorizationCode
    ) -> OAuthToken:
        return self._exchange(self._find(authorization_code.code, "code"), 0, SCOPES)

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> sdk.RefreshToken | None:
        if (secret := self._find(refresh_token, "refresh")) is None:
            return None
        # A client may ask again for scopes that the owner did not tick. It gets those that were.
        scopes = [*SCOPES, *(client.scope or "").split(), "offline_access"]
        return sdk.RefreshToken(token=refresh_token, client_id=secret.grant.client or "", scopes=scopes)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: sdk.RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return self._exchange(self._find(refresh_token.token, "refresh"), self._grace_seconds, scopes)

    async def load_access_token(self, token: str) -> sdk.AccessToken | None:
        if (secret := self._find(token, "access")) is None:
            return None
        return sdk.AccessToken(token=token, client_id=secret.grant.client or "", scopes=secret.detail.split())

    async def revoke_token(self, token: sdk.AccessToken | sdk.RefreshToken) -> None:
        if secret := self._find(token.token, "access" if isinstance(token, sdk.AccessToken) else "refresh"):
            self.grants.revoke(secret.grant.caller.name)

    def _find(self, text: str, kind: SecretKind) -> Secret | None:
        secret = self.grants.find(text, kind)
        return secret if secret and secret.grant.resource == self.resource else None

    def _exchange(self, secret: Secret | None, grace_seconds: float, scopes: list[str]) -> OAuthToken:
        if secret is None or not self.grants.spend(secret, grace_seconds):
            if secret:
                self._refusals.note("token_reused", secret.grant.caller.name)
            raise sdk.TokenError(
                "invalid_grant", "That was used before, so its grant is revoked. Sign in again."
            )
        caller = secret.grant.caller
        scope = " ".join(in_order(caller.permissions & set(scopes) or caller.permissions))
        return OAuthToken(
            access_token=self.grants.issue(caller.name, "access", _ACCESS_SECONDS, scope),
            refresh_token=self.grants.issue(caller.name, "refresh", _REFRESH_SECONDS),
            expires_in=_ACCESS_SECONDS,
            scope=scope,
        )
