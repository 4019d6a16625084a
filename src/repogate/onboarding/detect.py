"""Finds a project's test, lint and build commands in its build files. None of its code runs.

The files only choose among commands that are written here, so no text of theirs reaches the config.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from repogate.errors import Refusal
from repogate.workspace.root import Workspace
from repogate.workspace.text import Utf8Text

SYSTEM_PYTHON = "python3"
_PATHS = r"\w[\w./-]*"
_NODE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt")


@dataclass
class Proposal:
    name: str
    argv: list[str]
    args: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    also_needs: tuple[str, ...] = ()  # Programs that it starts.


class Detector:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.venv = next((name for name in (".venv", "venv", "env") if self._has(f"{name}/pyvenv.cfg")), None)

    def proposals(self) -> list[Proposal]:
        """Where two languages want one name, the second gets its own in front. Make fills what is left."""
        found: dict[str, Proposal] = {}
        for language, proposals in {
            "python": self._python(),
            "node": self._node(),
            "rust": self._rust(),
            "go": self._go(),
        }.items():
            for each in proposals:
                each.name = f"{language}-{each.name}" if each.name in found else each.name
                found[each.name] = each
        return [*found.values(), *(each for each in self._make() if each.name not in found)]

    def warnings(self, proposals: list[Proposal]) -> Iterator[str]:
        """Commands have no network, so what they need must be installed beforehand."""
        if any(each.argv[0] == SYSTEM_PYTHON for each in proposals):
            yield "There is no .venv, so python3 is used. If you make one, run repogate init again."
        elif any("pytest" in each.argv for each in proposals) and not self._has(f"{self.venv}/bin/pytest"):
            yield f"{self.venv} has no pytest. Install it there."
        if re.search(r'"(?:devD|d)ependencies"', self._text("package.json")) and not self._has(
            "node_modules"
        ):
            yield "There is no node_modules. Install the dependencies, as with npm install."

    def _has(self, path: str) -> bool:
        with suppress(Refusal):
            return self._workspace.status(path) is not None
        return False

    def _text(self, path: str) -> str:
        with suppress(Refusal), self._workspace.read(self._workspace.resolve(path)) as content:
            return b"".join(Utf8Text([content.head], None)).decode()
        return ""

    def _python(self) -> Iterator[Proposal]:
        if not any(map(self._has, _PYTHON_FILES)):
            return
        text = "".join(map(self._text, _PYTHON_FILES))
        python = f"{self.venv}/bin/python" if self.venv else SYSTEM_PYTHON

        def is_installed(tool: str) -> bool:
            return self._has(f"{self.venv}/bin/{tool}") if self.venv else tool in text

        if is_installed("pytest") or "pytest" in text or self._has("pytest.ini"):
            yield Proposal("test", [python, "-m", "pytest"], r"-[xqvks]+|--lf|--tb=\w+|[\w(][\w./:\[\]() -]*")
        elif folder := next(filter(self._has, ("tests", "test")), None):
            start = [] if self._has(f"{folder}/__init__.py") else ["-s", folder]
            yield Proposal("test", [python, "-m", "unittest", "discover", *start], r"-[vfk]|\w+")
        if is_installed("ruff"):
            ruff = f"{self.venv}/bin/ruff" if self.venv else "ruff"
            yield Proposal("lint", [ruff, "check"], f"--fix|{_PATHS}")
            yield Proposal("format", [ruff, "format"], f"--check|{_PATHS}")
        if is_installed("mypy"):
            yield Proposal("typecheck", [python, "-m", "mypy"], rf"\.|{_PATHS}")

    def _node(self) -> Iterator[Proposal]:
        try:
            scripts = dict(json.loads(self._text("package.json"))["scripts"])
        except (ValueError, KeyError, TypeError, RecursionError):
            return
        manager = next((name for lock, name in _NODE_MANAGERS.items() if self._has(lock)), "npm")
        for name in ("test", "lint", "format", "typecheck", "build"):
            if name in scripts and "no test specified" not in str(scripts[name]):
                argv = [manager, "run", name, "--"] if manager == "npm" else [manager, "run", name]
                args = r"-t|\w[\w./ -]*" if name == "test" else None
                # Without CI, vitest and others would wait for changes.
                yield Proposal(name, argv, args, env={"CI": "1"}, also_needs=("node",))

    def _rust(self) -> Iterator[Proposal]:
        if self._has("Cargo.toml"):
            # With rustup each is a link of its own.
            cargo = partial(Proposal, also_needs=("rustc", "rustdoc", "cargo-clippy", "cargo-fmt", "rustfmt"))
            yield cargo("test", ["cargo", "test", "--offline"], r"-p|--lib|--test|--workspace|\w[\w:-]*")
            yield cargo("lint", ["cargo", "clippy", "--offline"])
            yield cargo("format", ["cargo", "fmt"], "--check")
            yield cargo("build", ["cargo", "build", "--offline"])

    def _go(self) -> Iterator[Proposal]:
        if self._has("go.mod"):
            yield Proposal("test", ["go", "test", "./..."], r"-v|-run|-count=1|\w[\w/]*")
            yield Proposal("lint", ["go", "vet", "./..."])
            yield Proposal("build", ["go", "build", "./..."])

    def _make(self) -> Iterator[Proposal]:
        text = next(filter(None, map(self._text, ("GNUmakefile", "makefile", "Makefile"))), "")
        targets = {name for names in re.findall(r"(?m)^(\w[\w -]*+):(?!:?=)", text) for name in names.split()}
        for name, choices in {
            "test": ("test", "check"),
            "lint": ("lint",),
            "build": ("build", "all"),
        }.items():
            if target := next((each for each in choices if each in targets), None):
                yield Proposal(name, ["make", target])
