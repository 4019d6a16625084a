"""Commits and their messages."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from repogate.git.launcher import decode
from repogate.git.repository import Repository

# The empty first field marks a commit, since no status or path is empty.
_FORMAT = "--format=%x00%H%x00%P%x00%aI%x00%an%x00%s"


@dataclass
class LogEntry:
    sha: str
    parents: list[str]
    date: str
    author: str
    subject: str
    names: list[str] = field(default_factory=list)  # Of the file that a pickaxe hit: two if renamed.


def read_log(
    repository: Repository,
    head: str,
    *,
    base: str | None = None,
    path: str = "",
    grep: str | None = None,
    pickaxe: str | None = None,
    reverse: bool = False,
    limit: int | None = None,
) -> Generator[LogEntry]:
    """Entries as git finds them; with a pickaxe, one for each file hit. Close the iterator to stop it."""
    options = ["-z", _FORMAT]
    if grep:
        options += ["--fixed-strings", "--regexp-ignore-case", f"--grep={grep}"]
    if pickaxe:
        options += [f"-S{pickaxe}", "--name-status", "--find-renames", f"--relative={repository.prefix}"]
    if reverse:
        options.append("--reverse")
    elif limit is not None and not pickaxe:
        options.append(f"--max-count={limit}")
    revisions = [head, f"^{base}"] if base else [head]
    # A path would hide a rename's other side from the pickaxe, so there the caller picks the files.
    scope = ["--", repository.prefix + path] if path and not pickaxe else repository.scope
    # Only a search is slow enough to be worth a write for each commit.
    variables = {"LC_ALL": "C.UTF-8", "GIT_FLUSH": "1"} if grep or pickaxe else {"GIT_FLUSH": "0"}
    git = repository.history.using(**variables)
    with closing(git.fields("log", *options, *revisions, *scope)) as fields:
        for marker in fields:
            if not marker.strip():
                sha, parents, date, author, subject = (decode(next(fields)) for _ in range(5))
                entry = LogEntry(sha, parents.split(), date, author, subject)
                if not pickaxe:
                    yield entry
            else:
                is_rename = marker.strip().startswith(b"R")
                names = [next(fields) for _ in range(2 if is_rename else 1)]
                yield replace(entry, names=[os.fsdecode(name) for name in names])


def describe_commit(repository: Repository, sha: str) -> tuple[Sequence[str], str]:
    """Its parents, also those that a shallow clone lacks, and its author, date and message."""
    header = repository.objects.read(sha).partition(b"\n\n")[0].split(b"\n")
    parents = [decode(line[7:]) for line in header if line.startswith(b"parent ")]
    return parents, decode(repository.messages.ask(sha)).rstrip()
