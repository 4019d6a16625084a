"""The config keys for serving over HTTP, and for the remote that a project syncs from."""

import re
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from repogate.config.commands import Variable
from repogate.config.table import HostPath, Table

MCP_PATH = "/mcp"
REF_NAME = re.compile(r"(?!.*(\.\.|//|/\.|\.lock(/|\Z)))\w[\w./+@-]{0,200}(?<![./])")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _plain_https(url: str) -> str:
    parts = urlsplit(url)
    if not url.startswith("https://") or not parts.hostname or parts.port == 0:
        raise ValueError("must start with https:// and a host")
    if "@" in parts.netloc or re.search(r"[?#\\\s\x00-\x1f]", url):
        raise ValueError("must have no credentials, query, fragment or space; remove them")
    return url


def _public_url(url: str) -> str:
    parts = urlsplit(_plain_https(url))
    if parts.path.rstrip("/") not in ("", MCP_PATH):
        raise ValueError(f"must have the path {MCP_PATH}, as in https://code.example.com{MCP_PATH}")
    return f"https://{parts.netloc.lower().removesuffix(':443')}{MCP_PATH}"


def _ref_name(name: str) -> str:
    if not REF_NAME.fullmatch(name):
        raise ValueError("is no valid name for git; use letters, digits and . / _ -")
    return name


class HttpSettings(Table):
    host: str = "127.0.0.1"
    port: int = Field(3333, ge=0, le=65535)
    public_url: Annotated[str, AfterValidator(_public_url)] | None = None
    oauth: bool | None = None

    @property
    def has_oauth(self) -> bool:
        return self.public_url is not None if self.oauth is None else self.oauth


class SyncSettings(Table):
    url: Annotated[str, AfterValidator(_plain_https)]
    branch: Annotated[str, AfterValidator(_ref_name)] = "main"
    remote: Annotated[str, AfterValidator(_ref_name)] = "origin"
    refs: tuple[str, ...] = ()
    token_env: Variable | None = None
    token_user: str = "x-access-token"
    ca_file: HostPath | None = None
    timeout_seconds: float = Field(300, gt=0)
