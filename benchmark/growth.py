"""Generated repositories that differ in one way, by a factor of ten."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from random import Random

from benchmark.corpus import BRANCH
from benchmark.upstream import commit_record

BASE, MORE_FILES, MORE_HISTORY = "generated", "ten times the files", "ten times the history"
SIZES = {BASE: (1_500, 1_000), MORE_FILES: (15_000, 1_000), MORE_HISTORY: (1_500, 10_000)}
_BY_FILES = (
    "list_files: by glob",
    "search_code: first, no index",
    "index: build",
    "search_code: rare identifier",
    "git_status: after an edit",
)
_BY_HISTORY = ("git_log: 20 from a commit", "git_blame")
GROWTH_ROWS = {BASE: _BY_FILES + _BY_HISTORY, MORE_FILES: _BY_FILES, MORE_HISTORY: _BY_HISTORY}


def generate(folder: Path, kind: str, seed: int, env: Mapping[str, str]) -> None:
    """The first commit holds every file, and each later one adds a function to one of them."""
    random, (files, commits) = Random(seed), SIZES[kind]

    def function() -> str:
        return (
            f"def find_{random.getrandbits(48):012x}(value):\n    return value + {random.getrandbits(32)}\n\n"
        )

    paths = [f"part{number // 50}/{random.getrandbits(32):08x}.py" for number in range(files)]
    texts = {path: "".join(function() for _ in range(40)) for path in paths}
    records = [commit_record(BRANCH, 0, texts)]
    for number in range(1, commits):
        path = random.choice(paths)
        texts[path] += function()
        records.append(commit_record(BRANCH, number, {path: texts[path]}))
    subprocess.run(["git", "init", "--quiet", "--bare", "-b", BRANCH, folder], env=env, check=True)
    stream = "".join(records).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, env=env, input=stream, check=True)
