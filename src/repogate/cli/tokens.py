"""repogate token."""

import os
import re
import time
from datetime import datetime
from typing import Annotated

import typer

from repogate.access import READ_ONLY, Caller, Permission, in_order, lacking_read
from repogate.auth.grants import Grant, Grants
from repogate.auth.pairing import PAIRING_MINUTES, new_code
from repogate.cli.options import Config
from repogate.cli.terminal import local_time, say, say_table
from repogate.cli.wiring import find_host
from repogate.config.file import read_settings
from repogate.config.settings import ALIAS_PATTERN
from repogate.errors import SetupError, did_you_mean

app = typer.Typer(help="Make, list and revoke the tokens that HTTP needs.", no_args_is_help=True)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _grants() -> Grants:
    return Grants(find_host(os.environ).state)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="The caller's name in the audit log.")],
    project: Annotated[
        list[str] | None, typer.Option(help="May be repeated. Default: every project.")
    ] = None,
    permission: Annotated[
        list[Permission] | None, typer.Option(help="May be repeated. Default: read, search, git.")
    ] = None,
    expires: Annotated[
        str | None, typer.Option(help="Such as 12h, 30d or 2030-01-31. Default: never.")
    ] = None,
    config: Config = None,
) -> None:
    """Make a token and print it, once. Only its hash is kept."""
    for word in (name, *(project or ())):
        if not re.fullmatch(ALIAS_PATTERN, word) or len(word) > 64:
            raise SetupError(f"{word!r} is not a valid name. Use up to 64 letters, digits, _ and -.")
    permissions = frozenset(permission or READ_ONLY)
    if lacking_read(permissions):
        raise SetupError("write and run need read. Add --permission read.")
    host = find_host(os.environ, config)
    is_checked = project and (config or host.config_file.exists())
    configured = list(read_settings(host.config_file, host.home).projects) if is_checked else []
    grants, caller = _grants(), Caller(name, permissions, frozenset(project) if project else None)
    if name in ("local", "anonymous") or not grants.add(
        Grant(caller, time.time(), None if expires is None else _moment(expires))
    ):
        raise SetupError(f"The name {name} is taken. Choose another, or run: repogate token revoke {name}")
    say(grants.issue(name, "access"))
    for alias in project or ():
        if configured and alias not in configured:  # Only a warning: --repo can serve it.
            say(f"The config file has no project {alias}.{did_you_mean(alias, configured)}", error=True)


def _moment(text: str) -> float:
    try:
        span = re.fullmatch(r"(\d{1,5}) ?([smhdw]?)", text.lower())
        moment = (
            time.time() + int(span[1]) * _UNITS[span[2]] if span else datetime.fromisoformat(text).timestamp()
        )
    except (ValueError, KeyError):
        moment = 0
    if moment <= time.time():
        raise SetupError(
            f"--expires {text} is no time to come. Give one such as 90m, 12h, 30d or 2030-01-31."
        )
    return moment


@app.command("list")
def list_tokens(config: Config = None) -> None:
    """List named tokens and OAuth grants."""
    rows = [
        [
            grant.caller.name,
            "oauth" if grant.client else "token",
            "all" if grant.caller.projects is None else ",".join(sorted(grant.caller.projects)),
            ",".join(in_order(grant.caller.permissions)),
            "expired" if grant.has_expired else local_time(grant.expires) if grant.expires else "never",
        ]
        for grant in _grants().all()
    ]
    say_table(["Name", "Kind", "Projects", "Permissions", "Expires"], rows, "No tokens.")


@app.command()
def revoke(name: str, config: Config = None) -> None:
    """Revoke a token or an OAuth grant. Its next request is refused."""
    grants = _grants()
    if not grants.revoke(name):
        hint = did_you_mean(name, (grant.caller.name for grant in grants.all()))
        say(f"There is no token {name}.{hint} See: repogate token list", error=True)
        raise typer.Exit(1)
    say(f"Revoked {name}.")


@app.command()
def pair(config: Config = None) -> None:
    """Print the one-time code that the consent page asks for."""
    say(new_code(_grants().database))
    say(f"Type it on the consent page within {PAIRING_MINUTES} minutes.", error=True)
