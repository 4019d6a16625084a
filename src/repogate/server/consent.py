"""The page on which the machine's owner lets a client in."""

import secrets
from collections.abc import Callable, Collection
from pathlib import Path

import jinja2
from mcp.server.auth.provider import AuthorizationParams, construct_redirect_uri
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from repogate.access import READ_ONLY, Permission, in_order, lacking_read
from repogate.audit.record import Record
from repogate.auth.pairing import redeem_code
from repogate.gate.pipeline import Gate
from repogate.server.oauth import Client, Provider
from repogate.workspace.paths import show

_MEANINGS = {
    Permission.READ: "List and read files, but no secret ones",
    Permission.SEARCH: "Search the code",
    Permission.GIT: "See history, branches and diffs",
    Permission.WRITE: "Edit files; every change can be undone",
    Permission.RUN: "Run the commands in your config",
    Permission.SYNC: "Fetch, and fast-forward the checkout",
}


class ConsentPage:
    def __init__(self, provider: Provider, gate: Gate, refused: Callable[[str], None]) -> None:
        self._provider = provider
        self._gate = gate
        self._refused = refused
        source = Path(__file__).with_name("consent.html").read_text("utf-8")
        self._template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)

    async def handle(self, request: Request) -> Response:
        if (pending := await self._provider.pending(request.query_params.get("request", ""))) is None:
            return self._page(400, client=None)
        client, params = pending
        projects = self._gate.site.settings.projects
        served = frozenset[Permission]().union(*(project.permissions for project in projects.values()))
        asked = (served & set(params.scopes or ())) or served
        offered = in_order(asked | {Permission.READ} if lacking_read(asked) else asked)
        if request.method != "POST":
            return self._form(
                client, params, offered, list(projects) if len(projects) == 1 else [], READ_ONLY
            )
        form = await request.form()
        if form.get("decision") == "deny":
            return self._back(params, error="access_denied")
        chosen = [alias for alias in projects if alias in form.getlist("project")]
        ticked = {permission for permission in offered if permission in form.getlist("permission")}
        if not (chosen and ticked):
            problem = "Tick at least one project and one permission."
        elif lacking_read(ticked):
            problem = "To write or run, tick read as well."
        elif not redeem_code(self._provider.grants.database, str(form.get("code", ""))):
            self._refused("wrong_pairing_code")
            problem = "That code is wrong, used or too old. After five wrong tries, make a new one."
        else:
            name, code = self._provider.consent(client, params, chosen, ticked)
            self._gate.site.audit.write(Record(name, outcome="granted"))
            return self._back(params, code=code)
        return self._form(client, params, offered, chosen, ticked, problem)

    def _back(self, params: AuthorizationParams, **result: str) -> Response:
        address = construct_redirect_uri(
            str(params.redirect_uri), **result, state=params.state, iss=self._provider.issuer
        )
        return RedirectResponse(address, 303, {"Cache-Control": "no-store"})

    def _form(
        self,
        client: Client,
        params: AuthorizationParams,
        offered: list[Permission],
        chosen: list[str],
        ticked: Collection[Permission],
        problem: str = "",
    ) -> Response:
        return self._page(
            400 if problem else 200,
            client=show(client.client_name or "An unnamed client")[:80],
            destination=params.redirect_uri,
            projects={alias: alias in chosen for alias in self._gate.site.settings.projects},
            permissions=[(permission, _MEANINGS[permission], permission in ticked) for permission in offered],
            problem=problem,
        )

    def _page(self, status: int, **facts: object) -> Response:
        nonce = secrets.token_hex(16)
        # No form-action: browsers apply it to every redirect that follows, such as one to an app's own scheme.
        policy = f"default-src 'none'; style-src 'nonce-{nonce}'; base-uri 'none'; frame-ancestors 'none'"
        headers = {
            "Content-Security-Policy": policy,
            "X-Frame-Options": "DENY",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",  # Under no-referrer the form's Origin would be null.
            "Cache-Control": "no-store",
        }
        return HTMLResponse(self._template.render(nonce=nonce, **facts), status, headers)
