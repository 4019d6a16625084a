"""Who is measured, and how each is started."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import tomlkit

from benchmark.clients import BareWrite, Call, Client, Memory, Program
from benchmark.peers import python_program
from benchmark.servers import Http, StatelessHttp, Stdio

OURS = "repogate"
CLI = "repogate call"
WRITER = "repogate --allow-write"
RUNNER = "repogate with commands"
TERMINAL = "terminal"
BARE = "bare write"
EMPTY = "empty call"
RIPGREP = "ripgrep"
GIT = "git"
FFF = "fff"
FILESYSTEM = "server-filesystem"
GIT_SERVER = "mcp-server-git"
CODING = "coding-tools-mcp"

STDIO = "stdio"
HTTP_CLIENTS = {"http": Http, "stateless-http": StatelessHttp}
# For the rows that keep their transport, whichever the run has.
OURS_OVER = {transport: f"{OURS} over {transport}" for transport in HTTP_CLIENTS}
EMPTY_OVER = {transport: f"{EMPTY} over {transport}" for transport in HTTP_CLIENTS}
REPOGATES = (OURS, CLI, WRITER, RUNNER, *OURS_OVER.values())
FLOORS = (EMPTY, *EMPTY_OVER.values())

HERE = Path(__file__).parent
REPOGATE = [sys.executable, "-P", "-m", "repogate"]
RG = ["rg", "--hidden", "--glob=!.git", "--line-number", "--no-heading", "--ignore-case"]


def private_env(home: Path) -> dict[str, str]:
    """Keeps the caller's config out of the figures, and the benchmark out of the caller's state."""
    home.mkdir()
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        **{f"XDG_{kind}_HOME": str(home / kind.lower()) for kind in ("CONFIG", "STATE", "CACHE")},
        "LC_ALL": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "CODING_TOOLS_MCP_TELEMETRY": "off",
    }


def _command_line(call: Call) -> list[str]:
    values = {name: v if isinstance(v, str) else json.dumps(v) for name, v in call.arguments.items()}
    return [*REPOGATE, "call", call.tool, *(f"{name}={value}" for name, value in values.items())]


def _config_with_commands(root: Path, tests: Sequence[str]) -> Path:
    commands = {"echo": {"argv": ["echo"], "args": r"\w+"}} | ({"tests": {"argv": tests}} if tests else {})
    project = {
        "root": str(root),
        "permissions": ["read", "write", "run"],
        "commands": commands,
        "sandbox": {"read": [sys.base_prefix]},
    }
    file = root.with_name(f"{root.name}.toml")
    file.write_text(tomlkit.dumps({"projects": {"corpus": project}}))
    return file


class Contenders:
    """All of them on one folder, each started when first asked."""

    def __init__(
        self, root: Path, peers: Path, env: dict[str, str], tests: Sequence[str], transport: str
    ) -> None:
        def server(*argv: str | Path, over: str = STDIO) -> Callable[[], Client]:
            if over == STDIO:
                return lambda: Stdio(argv, root, env)
            return lambda: HTTP_CLIENTS[over](argv, root, env, self.token)

        self.root, self.env = root, env
        ours = (*REPOGATE, "serve", "--repo", str(root))
        empty = (sys.executable, "-P", HERE / "empty_server.py")
        self.starters: dict[str, Callable[[], Client]] = {
            OURS: server(*ours, over=transport),
            **{name: server(*ours, over=each) for each, name in OURS_OVER.items()},
            WRITER: server(*ours, "--allow-write", over=transport),
            RUNNER: server(
                *REPOGATE, "serve", "--config", _config_with_commands(root, tests), over=transport
            ),
            TERMINAL: lambda: Program(lambda call: call.words, root, env),
            BARE: lambda: BareWrite(root),
            CLI: lambda: Program(_command_line, root, env),
            EMPTY: server(*empty, over=transport),
            **{name: server(*empty, over=each) for each, name in EMPTY_OVER.items()},
            RIPGREP: lambda: Program(lambda call: [*RG, *call.words], root, env),
            GIT: lambda: Program(lambda call: ["git", *call.words], root, env),
            FFF: server("node", HERE / "fff.mjs", peers, root),
            FILESYSTEM: server(peers / "node_modules/.bin/mcp-server-filesystem", root),
            GIT_SERVER: server(python_program(peers, GIT_SERVER), "--repository", root),
            CODING: server(python_program(peers, CODING), "--stdio", "--workspace", root),
        }
        self.running: dict[str, Client] = {}
        self.memory: dict[str, Memory] = {}

    @cached_property
    def token(self) -> str:
        """A named one, since it is looked up on every request and REPOGATE_TOKEN is not."""
        flags = [f"--permission={name}" for name in ("read", "search", "git", "write", "run")]
        argv = [*REPOGATE, "token", "create", "benchmark", *flags]
        return subprocess.run(
            argv, cwd=self.root, env=self.env, capture_output=True, text=True, check=True
        ).stdout.strip()

    def __getitem__(self, name: str) -> Client:
        if name not in self.running:
            self.running[name] = self.starters[name]()
        return self.running[name]

    def stop(self, name: str) -> None:
        if client := self.running.pop(name, None):
            self.memory[name] = max(client.close(), self.memory.get(name, Memory()))

    def close(self) -> None:
        for name in list(self.running):
            self.stop(name)
