"""Where each client keeps its MCP servers, and how ours is put there."""

import sys
from pathlib import Path
from typing import Any

import tomlkit

from repogate.config.host import Host
from repogate.errors import SetupError
from repogate.onboarding.files import update_text
from repogate.onboarding.jsonc import with_value
from repogate.onboarding.names import ClientName

_NAME = "repogate"
Entry = dict[str, Any]


def settings_file(client: ClientName, host: Host) -> Path:
    """The user's own, never one in a repository."""
    home, env = host.home, host.env
    apps = (
        home / "Library/Application Support"
        if sys.platform == "darwin"
        else Path(env.get("XDG_CONFIG_HOME") or home / ".config")
    )
    return {
        ClientName.CLAUDE_CODE: Path(env.get("CLAUDE_CONFIG_DIR") or home, ".claude.json"),
        ClientName.CLAUDE_DESKTOP: apps / "Claude/claude_desktop_config.json",
        ClientName.CODEX: Path(env.get("CODEX_HOME") or home / ".codex", "config.toml"),
        ClientName.CURSOR: home / ".cursor/mcp.json",
        ClientName.VSCODE: apps / "Code/User/mcp.json",
        ClientName.GEMINI: home / ".gemini/settings.json",
    }[client]


def with_entry(client: ClientName, text: str, entry: Entry) -> str:
    """Keys and variables that a person has added to our entry stay."""
    values: list[tuple[tuple[str, ...], Any]] = [
        ((key,), value) for key, value in entry.items() if key != "env"
    ]
    values += [(("env", name), value) for name, value in entry.get("env", {}).items()]
    if client is ClientName.CODEX:
        return _with_toml_values(text, values)
    if client in (ClientName.CLAUDE_CODE, ClientName.VSCODE):
        values.append((("type",), "stdio"))
    for keys, value in reversed(values):
        text = with_value(
            text, ["servers" if client is ClientName.VSCODE else "mcpServers", _NAME, *keys], value
        )
    return text


def _with_toml_values(text: str, values: list[tuple[tuple[str, ...], Any]]) -> str:
    document = tomlkit.parse(text)
    for keys, value in values:
        table: Any = document
        for key in ("mcp_servers", _NAME, *keys[:-1]):
            if key not in table:
                table[key] = {}
            if not isinstance(table := table[key], dict):
                raise ValueError(f"{key} is not a table")
        if table.get(keys[-1]) != value:
            table[keys[-1]] = value
    return document.as_string()


def register(client: ClientName, file: Path, entry: Entry) -> bool:
    """Whether the file had to change."""
    try:
        return update_text(file, lambda text: with_entry(client, text, entry))
    except ValueError as error:
        raise SetupError(
            f"{file} cannot be read: {error}. Correct it, or add the entry that --print shows."
        ) from None
