"""A private clone of a repository: where arguments are drawn from, and right answers looked up."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import TypeVar

from benchmark.upstream import Upstream

T = TypeVar("T")
SOURCE = (".c", ".h", ".py", ".sh", ".go", ".rs", ".js", ".ts", ".java", ".rb")
RG = ["rg", "--hidden", "--glob=!.git", "--line-number", "--no-heading", "--ignore-case"]
BRANCH = "main"
SMALL, HISTORY, LARGE = "small", "long history", "large"
# Top-level functions in the usual layout, found without the parser that is measured.
FUNCTIONS = {
    ".py": re.compile(r"^def (\w{6,})\(.*:\n(?:    .*\n)+", re.MULTILINE),
    ".c": re.compile(r"^[a-z][a-z0-9_ ]* \*?([a-z]\w{5,})\(.*\)\n\{\n(?:\t.*\n|\n)+\}", re.MULTILINE),
}


@dataclass(frozen=True)
class Function:
    path: str
    name: str
    line: int
    lines: list[str]


class Unsuited(Exception):
    """What was drawn does not fit the row. Another draw may."""


class Corpus:
    def __init__(self, source: Path, root: Path, env: dict[str, str]) -> None:
        self.root = root
        self.env = env
        self.random = Random()
        root.mkdir(parents=True)
        self.git("clone", "--quiet", "--no-hardlinks", str(source), ".")
        self.git("checkout", "--quiet", "-B", BRANCH)
        os.sync()  # Or writing the clone out would compete with the first rows.
        self.settle()
        self.upstream = Upstream(root, env, BRANCH)

    def close(self) -> None:
        self.upstream.close()

    def settle(self) -> None:
        """Undo edits. git reads again every file as new as its index, so let the index be newer."""
        self.git("reset", "--quiet", "--hard")
        self.git("clean", "--quiet", "--force")
        time.sleep(1.1)
        self.git("status")

    def git(self, *words: str) -> list[str]:
        return self._lines("git", "-c", "core.quotePath=false", *words)

    def ripgrep(self, *words: str) -> list[str]:
        return self._lines(*RG, *words)

    def _lines(self, *argv: str) -> list[str]:
        done = subprocess.run(
            argv, cwd=self.root, env=self.env, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode > 1:  # 1 is a search without a match.
            raise RuntimeError(f"{argv}: {done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace").split("\n")[:-1]

    @cached_property
    def kind(self) -> str:
        if len(self.files) >= 50_000:
            return LARGE
        return HISTORY if self.git("rev-list", "--skip=10000", "--max-count=1", "HEAD") else SMALL

    @cached_property
    def files(self) -> list[str]:
        return self.git("ls-files")

    @cached_property
    def sources(self) -> list[str]:
        return [path for path in self.files if path.endswith(SOURCE) and not (self.root / path).is_symlink()]

    @cached_property
    def commits(self) -> list[str]:
        """Recent ones with a single parent."""
        return self.git("rev-list", "--min-parents=1", "--max-parents=1", "--max-count=2000", "HEAD")

    @cached_property
    def series(self) -> list[tuple[str, str]]:
        """Base and head of each recent run of ten commits without a merge."""
        lines = self.git("rev-list", "--parents", "--max-count=5000", "HEAD")
        parents = {sha: rest for sha, *rest in map(str.split, lines)}
        ranges = [(sha, sha) for sha in parents]
        for _ in range(10):
            ranges = [(parents[base][0], head) for base, head in ranges if len(parents.get(base, ())) == 1]
        return ranges

    def pick(self, choices: Sequence[T]) -> T:
        if not choices:
            raise Unsuited
        return self.random.choice(choices)

    def text(self, path: str) -> str:
        return (self.root / path).read_text(errors="replace")

    def source(self, smallest: int = 2_000, largest: int = 14_000) -> str:
        """By default, a file of ordinary size: one reply holds it."""
        for _ in range(100):
            path = self.pick(self.sources)
            if smallest <= (self.root / path).stat().st_size <= largest:
                return path
        raise Unsuited

    def function(self) -> Function:
        path = self.source()
        text, pattern = self.text(path), FUNCTIONS.get(Path(path).suffix)
        found = self.pick(list(pattern.finditer(text)) if pattern else [])
        return Function(path, found[1], text.count("\n", 0, found.start()) + 1, found[0].splitlines())

    def word(self, pattern: str) -> str:
        """In lower case, which makes fff ignore case as the others do."""
        words: list[str] = re.findall(rf"\b{pattern}\b", self.text(self.source(largest=200_000)), re.ASCII)
        return self.pick(sorted(set(words))).lower()
