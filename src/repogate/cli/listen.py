"""Checks that HTTP can be served safely, and opens its socket."""

import socket

from pydantic import ValidationError

from repogate.auth.bearer import TOKEN_VARIABLE, Bearers
from repogate.auth.grants import Grants
from repogate.config.remote import HttpSettings, is_loopback
from repogate.errors import SetupError
from repogate.gate.pipeline import Gate


def with_flags(http: HttpSettings, **flags: object) -> HttpSettings:
    try:
        return HttpSettings.model_validate(
            http.model_dump() | {key: value for key, value in flags.items() if value is not None}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        flag = str(problem["loc"][0]).replace("_", "-")
        raise SetupError(f"--{flag} {problem['msg'].removeprefix('Value error, ')}.") from None


def listen(gate: Gate, http: HttpSettings) -> None:
    host = gate.site.host
    bearers = Bearers(Grants(host.state), host.env.get(TOKEN_VARIABLE))
    if not (is_loopback(http.host) or http.public_url):
        raise SetupError(
            f"{http.host} is not loopback, and plain HTTP would expose tokens. Leave --host out, or put a proxy that "
            "ends TLS in front and pass its address as --public-url."
        )
    if not (http.has_oauth or bearers.exist()):
        raise SetupError("Nobody could sign in. Make a token with: repogate token create NAME")
    try:
        family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
        opened = socket.create_server((http.host, http.port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {http.host}:{http.port} ({error.strerror}). Choose another --port."
        ) from None
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    from repogate.server.http import serve_http

    with opened:
        serve_http(gate, bearers, http, opened)
