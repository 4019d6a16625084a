"""The branch and the files that differ from HEAD."""

import os
from dataclasses import dataclass, field

from repogate.git.names import split_fields
from repogate.git.repository import Repository

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD")  # The other signs are files in every format.
_FIELDS_BEFORE_PATH = {"1": 8, "2": 9, "u": 10}


@dataclass(frozen=True)
class Difference:
    path: str
    code: str  # Two letters, as in `git status --short`.
    old_path: str | None = None
    index_oid: str | None = None

    @property
    def order(self) -> tuple[bool, str]:
        return self.code == "??", self.path


@dataclass
class Status:
    branch: str | None = None
    head: str | None = None
    upstream: str | None = None
    ahead: int | None = None
    behind: int | None = None
    operation: str | None = None
    files: list[Difference] = field(default_factory=list)


def read_status(repository: Repository, paths: list[str] | None = None) -> Status:
    options = ["--porcelain=v2", "-z", "--branch", "--untracked-files=all", "--ignore-submodules=dirty"]
    with repository.work_tree() as git:
        if paths:  # For a few files, writing the refreshed index back would be most of the work.
            output = git.using(GIT_OPTIONAL_LOCKS="0").run("status", *options, "--", *paths)
        else:
            output = git.run("status", *options, *repository.scope)
    status = parse_status(output, repository.prefix)
    status.operation = operation_in_progress(repository)
    return status


def operation_in_progress(repository: Repository) -> str | None:
    def exists(sign: str) -> bool:
        if sign in _REFS and repository.settings.has_reftable:
            return repository.find_commit(sign) is not None
        return os.path.lexists(f"{repository.layout.git_folder}/{sign}")

    return next((name for sign, name in _OPERATIONS.items() if exists(sign)), None)


def parse_status(output: bytes, prefix: str) -> Status:
    status = Status()
    records = iter(split_fields(output))
    for record in records:
        if record.startswith("# "):
            _take_header(status, *record[2:].split(" ", 1))
        elif record.startswith("? "):
            status.files.append(Difference(record[2:].removeprefix(prefix), "??"))
        else:
            *fields, path = record.split(" ", _FIELDS_BEFORE_PATH[record[0]])
            old_path = next(records).removeprefix(prefix) if record[0] == "2" else None
            code = fields[1].replace(".", " ")
            status.files.append(Difference(path.removeprefix(prefix), code, old_path, fields[7]))
    return status


def _take_header(status: Status, name: str, value: str) -> None:
    if name == "branch.oid" and value != "(initial)":
        status.head = value
    elif name == "branch.head" and value != "(detached)":
        status.branch = value
    elif name == "branch.upstream":
        status.upstream = value
    elif name == "branch.ab":
        status.ahead, status.behind = (abs(int(count)) for count in value.split())
