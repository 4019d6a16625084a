"""Where each client keeps its MCP servers, and how ours is put there."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from repogate.config.host import Host
from repogate.errors import SetupError
from repogate.host_paths import canonical
from repogate.onboarding import jsonc, toml
from repogate.onboarding.files import update_text
from repogate.onboarding.names import ClientName
from repogate.process.child import find_program

_PASSED_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "PROJECTS_CONFIG")
_NAME = "repogate"
Entry = dict[str, Any]


def server_entry(flags: Sequence[str], host: Host, roots: Sequence[Path]) -> Entry:
    """It works from any folder, with no variable of the operator's shell."""
    program = Path(sys.executable).with_name("repogate")
    command, *args = [str(program)] if program.exists() else [sys.executable, "-P", "-m", "repogate"]
    env = {name: host.env[name] for name in _PASSED_VARIABLES if host.env.get(name)}
    search_path = host.env.get("PATH", os.defpath)
    for name in ("git", "bwrap"):
        own, bare = (find_program(name, path, roots) for path in (search_path, os.defpath))
        if own and not (bare and canonical(own) == canonical(bare)):
            env["PATH"] = search_path
    return {"command": command, "args": [*args, "serve", *flags], **({"env": env} if env else {})}


def settings_file(client: ClientName, host: Host) -> Path:
    """The user's own, never one in a repository."""
    home, env = host.home, host.env
    apps = Path(env.get("XDG_CONFIG_HOME", ""))
    if sys.platform == "darwin":
        apps = home / "Library/Application Support"
    elif not apps.is_absolute():
        apps = home / ".config"
    return {
        ClientName.CLAUDE_CODE: Path(env.get("CLAUDE_CONFIG_DIR") or home, ".claude.json"),
        ClientName.CLAUDE_DESKTOP: apps / "Claude/claude_desktop_config.json",
        ClientName.CODEX: Path(env.get("CODEX_HOME") or home / ".codex", "config.toml"),
        ClientName.CURSOR: home / ".cursor/mcp.json",
        ClientName.VSCODE: apps / "Code/User/mcp.json",
        ClientName.GEMINI: Path(env.get("GEMINI_CLI_HOME") or home, ".gemini/settings.json"),
    }[client]


def with_entry(client: ClientName, text: str, entry: Entry) -> str:
    """Keys and variables that a person has added to our entry stay."""
    is_toml = client is ClientName.CODEX
    servers = {ClientName.CODEX: "mcp_servers", ClientName.VSCODE: "servers"}.get(client, "mcpServers")
    if client in (ClientName.CLAUDE_CODE, ClientName.VSCODE):
        entry = {"type": "stdio", **entry}
    read, with_values = (toml.read, toml.with_values) if is_toml else (jsonc.read, jsonc.with_values)
    text = with_values(text, {servers: {_NAME: entry}})
    merged = read(text)[servers][_NAME]
    if is_toml and "required" not in merged:
        # Codex waits only briefly for an optional server, and then goes on without its tools.
        text = with_values(text, {servers: {_NAME: {"required": True}}})
    # A client would go on using the address, or refuse the whole file.
    if {"url", "httpUrl"} & merged.keys():
        raise ValueError(f"its entry {_NAME} is for a URL, and needs another name")
    # The client would start another server than the one that was tried, perhaps for other projects.
    for name in _PASSED_VARIABLES:
        if name in (merged.get("env") or ()) and name not in entry.get("env", ()):
            raise ValueError(f"its entry {_NAME} sets {name}, which this shell does not")
    return text


def register(client: ClientName, file: Path, entry: Entry) -> bool:
    """Whether the file had to change."""
    try:
        return update_text(file, lambda text: with_entry(client, text, entry))
    except ValueError as error:
        raise SetupError(
            f"{file} was left as it is: {error}. Correct it, or add the entry that --print shows."
        ) from None
