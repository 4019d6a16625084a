"""What every test needs: real git repositories, and repogate in this process or as a child."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from repogate.access import LOCAL
from repogate.cli.wiring import Selection, open_gate

PROGRAM = [sys.executable, "-P", "-m", "repogate"]
GIT_ENV = {
    "PATH": os.environ["PATH"],
    "LC_ALL": "C.UTF-8",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Ada",
    "GIT_AUTHOR_EMAIL": "ada@example.com",
    "GIT_COMMITTER_NAME": "Ada",
    "GIT_COMMITTER_EMAIL": "ada@example.com",
}


class Repo:
    """A folder to fill, by default a git repository on branch main."""

    def __init__(self, root, *init_flags, init=True):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        if init:
            self.git("init", "--quiet", "--initial-branch=main", *init_flags)

    def git(self, *args, check=True):
        done = subprocess.run(["git", *args], cwd=self.root, env=GIT_ENV, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return os.fsdecode(done.stdout).removesuffix("\n")

    def write(self, path, content):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        return target

    def commit(self, message="Change", files=None):
        for path, content in (files or {}).items():
            self.write(path, content)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")


@dataclass
class Answer:
    text: str
    data: dict | None
    is_error: bool
    image: object = None

    @property
    def code(self):
        return self.text.partition(":")[0] if self.is_error else None

    @property
    def next(self):
        """The (tool, arguments) that the reply's last line offers, if any."""
        found = re.search(r"^// Next: (\w+) (\{.*\})\Z", self.text, re.MULTILINE)
        return found and (found[1], json.loads(found[2]))

    def __getitem__(self, field):
        assert not self.is_error, self.text
        return self.data[field]


class Served:
    """The gate, called as a transport would call it."""

    def __init__(self, gate, caller=LOCAL):
        self.gate = gate
        self.caller = caller

    def call(self, tool, /, **arguments):
        reply = self.gate.call(self.caller, tool, arguments)
        return Answer(reply.text, reply.structured, reply.is_error, reply.image)

    def pages(self, tool, /, **arguments):
        """The first reply, and each one that its last line leads to."""
        answers = [self.call(tool, **arguments)]
        while answers[-1].next:
            assert len(answers) < 5000, "the pages never end"
            tool, arguments = answers[-1].next
            answers.append(self.call(tool, **arguments))
        return answers


class Machine:
    """An operator's account: its own home, config, state and cache folders."""

    def __init__(self, folder):
        self.home = Path(folder) / "home"
        self.home.mkdir(parents=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "XDG_STATE_HOME": str(self.home / ".state"),
            "XDG_CACHE_HOME": str(self.home / ".cache"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.config = self.home / ".config/repogate/config.toml"
        self.state = self.home / ".state/repogate"
        self.cache = self.home / ".cache/repogate"
        self._gates = []

    def configure(self, config):
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.config.write_text(tomlkit.dumps(config))

    def open(self, **selection):
        """Serve what the config file, or the flags in `selection`, choose."""
        self._gates.append(open_gate(Selection(structured=True, **selection), self.env))
        return Served(self._gates[-1])

    def serve(self, root, *, server=None, limits=None, audit=None, **project):
        """Serve one project, `shop`; other keywords are its config keys."""
        tables = {"server": server or {}, "limits": limits or {}, "audit": audit or {}}
        self.configure({**tables, "projects": {"shop": {"root": str(root), **project}}})
        # A copy, or the next call of this would change the config of this server too.
        own = self.config.with_name(f"{len(self._gates)}.toml")
        own.write_bytes(self.config.read_bytes())
        return self.open(config=own)

    def run(self, *args, env=None, **options):
        """Run the real program to its end."""
        options = {"capture_output": True, "text": True, "timeout": 120, "cwd": self.home, **options}
        return subprocess.run([*PROGRAM, *map(str, args)], env={**self.env, **(env or {})}, **options)

    def audit_records(self):
        return [json.loads(line) for line in (self.state / "audit/audit.jsonl").read_text().splitlines()]

    def close(self):
        while self._gates:
            self._gates.pop().close()
