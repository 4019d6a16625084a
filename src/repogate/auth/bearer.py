"""From a bearer token to a caller."""

import hmac
from dataclasses import replace

from repogate.access import Caller
from repogate.auth.grants import Grants, digest
from repogate.errors import SetupError

TOKEN_VARIABLE = "REPOGATE_TOKEN"
_SHORTEST_TOKEN = 32


class Bearers:
    def __init__(self, grants: Grants, from_environment: str | None) -> None:
        if from_environment and len(from_environment.strip()) < _SHORTEST_TOKEN:
            raise SetupError(
                f"{TOKEN_VARIABLE} must have {_SHORTEST_TOKEN} characters or more. Make one with: openssl rand -hex 32"
            )
        self.grants = grants
        self._fixed = digest(from_environment.strip()) if from_environment else None

    def exist(self) -> bool:
        return bool(self._fixed) or any(
            not (grant.client or grant.has_expired) for grant in self.grants.all()
        )

    def caller(self, token: str, resource: str | None) -> Caller | None:
        """`resource` is this server's URL, or None with OAuth off. Looked up anew, so revoking works at once."""
        if self._fixed and hmac.compare_digest(self._fixed, digest(token)):
            return Caller(f"${TOKEN_VARIABLE}")
        secret = self.grants.find(token, "access")
        if secret is None or (secret.grant.client and secret.grant.resource != resource):
            return None
        caller = secret.grant.caller
        if secret.grant.client:  # It may have been asked for with fewer scopes than the grant has.
            return replace(caller, permissions=caller.permissions & set(secret.detail.split()))
        return caller
