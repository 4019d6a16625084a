"""Who is measured, and how each is started."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import tomlkit

from benchmark.clients import BareWrite, Call, Client, Program
from benchmark.corpus import BRANCH, RG, Corpus
from benchmark.peers import python_program
from benchmark.servers import Http, StatelessHttp, Stdio

OURS = "repogate"
CLI = "repogate call"
READ_ONLY = "repogate --read-only"
FRESH = "repogate, never run before"
TERMINAL = "terminal"
BARE = "bare write"
EMPTY = "empty call"
RIPGREP = "ripgrep"
GIT = "git"
FFF = "fff"
FILESYSTEM = "server-filesystem"
GIT_SERVER = "mcp-server-git"
CODING = "coding-tools-mcp"

HTTP_CLIENTS = {"http": Http, "stateless-http": StatelessHttp}
OURS_OVER = {transport: f"{OURS} over {transport}" for transport in HTTP_CLIENTS}
EMPTY_OVER = {transport: f"{EMPTY} over {transport}" for transport in HTTP_CLIENTS}
HTTP = OURS_OVER["http"]
REPOGATES = (OURS, READ_ONLY, FRESH, *OURS_OVER.values(), CLI)
FLOORS = (EMPTY, *EMPTY_OVER.values())
MCP_PEERS = (FILESYSTEM, GIT_SERVER, CODING)
PROGRAM_PEERS = (RIPGREP, FFF, GIT)

HERE = Path(__file__).parent
REPOGATE = [sys.executable, "-P", "-m", "repogate"]
PERMISSIONS = ("read", "search", "git", "write", "run", "sync")
PYTHON = os.path.realpath(sys.executable)
COMMANDS = {
    "echo": {"argv": ["echo"], "args": r"\w+"},
    "sleep": {"argv": ["sleep", "60"]},
    "seq": {"argv": ["seq"], "args": r"\d+"},
    "unittest": {"argv": [PYTHON, "-B", "-m", "unittest", "-v"], "args": r"\w+"},
}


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


def fresh_home(root: Path) -> Path:
    return root.with_name(f"{root.name}.fresh")


def _write_config(corpus: Corpus, tests: Sequence[str]) -> None:
    project = {
        "root": str(corpus.root),
        "permissions": PERMISSIONS,
        "commands": COMMANDS | ({"tests": {"argv": tests}} if tests else {}),
        "sandbox": {"read": [sys.base_prefix]},
        "sync": {"url": corpus.upstream.url, "ca_file": str(corpus.upstream.ca_file), "branch": BRANCH},
    }
    # A build in the background would slow whichever contender came next.
    config = {"index": {"background": False}, "projects": {corpus.root.name: project}}
    file = Path(corpus.env["XDG_CONFIG_HOME"], "repogate", "config.toml")
    file.parent.mkdir(parents=True)
    file.write_text(tomlkit.dumps(config))


class Contenders:
    """All of them on one folder, each started when first asked."""

    def __init__(self, corpus: Corpus, peers: Path, tests: Sequence[str]) -> None:
        def server(*argv: str | Path, over: str = "") -> Callable[[], Client]:
            if over:
                return lambda: HTTP_CLIENTS[over](argv, root, env, self.token)
            return lambda: Stdio(argv, root, env)

        def fresh() -> Client:
            shutil.rmtree(fresh_home(root), ignore_errors=True)
            return Stdio((*ours, "--repo", root), root, private_env(fresh_home(root)))

        self.root, self.env = root, env = corpus.root, corpus.env
        _write_config(corpus, tests)
        ours = (*REPOGATE, "serve")
        empty = (sys.executable, "-P", HERE / "empty_server.py")
        self.starters: dict[str, Callable[[], Client]] = {
            OURS: server(*ours),
            **{name: server(*ours, over=each) for each, name in OURS_OVER.items()},
            READ_ONLY: server(*ours, "--read-only"),
            FRESH: fresh,
            TERMINAL: lambda: Program(lambda call: call.words, root, env),
            BARE: lambda: BareWrite(root),
            CLI: lambda: Program(_command_line, root, env),
            EMPTY: server(*empty),
            **{name: server(*empty, over=each) for each, name in EMPTY_OVER.items()},
            RIPGREP: lambda: Program(lambda call: [*RG, *call.words], root, env),
            GIT: lambda: Program(lambda call: ["git", *call.words], root, env),
            FFF: server("node", HERE / "fff.mjs", peers, root),
            FILESYSTEM: server(peers / "node_modules/.bin/mcp-server-filesystem", root),
            GIT_SERVER: server(python_program(peers, GIT_SERVER), "--repository", root),
            CODING: server(python_program(peers, CODING), "--stdio", "--workspace", root),
        }
        self.running: dict[str, Client] = {}
        self.is_indexed = False

    @cached_property
    def token(self) -> str:
        """A named one, since it is looked up on every request and REPOGATE_TOKEN is not."""
        return self._repogate(
            "token", "create", "benchmark", *(f"--permission={name}" for name in PERMISSIONS)
        )

    def wait_for_index(self) -> None:
        if not self.is_indexed:
            self.stop(*REPOGATES)
            if " ready" not in (state := self._repogate("index")):
                raise RuntimeError(f"no index was built: {state}")
            self.is_indexed = True

    def _repogate(self, *words: str) -> str:
        done = subprocess.run(
            [*REPOGATE, *words], cwd=self.root, env=self.env, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"repogate {words[0]}: {done.stderr[-500:]}")
        return done.stdout.strip()

    def __getitem__(self, name: str) -> Client:
        if name not in self.running:
            self.running[name] = self.starters[name]()
        return self.running[name]

    def stop(self, *names: str) -> None:
        for name in names:
            if client := self.running.pop(name, None):
                client.close()

    def close(self) -> None:
        self.stop(*self.running)
