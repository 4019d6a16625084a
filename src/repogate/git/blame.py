"""Which commit last changed each line."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from repogate.git.launcher import decode
from repogate.git.names import unquote
from repogate.git.repository import Repository


@dataclass(frozen=True)
class Origin:
    start_line: int
    end_line: int
    sha: str | None  # None: not committed.
    author: str
    date: str
    subject: str
    path: str | None  # The file's name in that commit; None if it lay outside the root.


def blame(repository: Repository, path: str, source: str | bytes, first: int, last: int) -> list[Origin]:
    """`source` is a commit, or the working file's bytes: given its path, git would read through a link."""
    command = ["blame", "--incremental", "--root", f"-L{first},{last}"]
    target = ["--", repository.prefix + path]
    git = repository.history.using(GIT_FLUSH="0")
    if isinstance(source, str):
        output = git.run(*command, source, *target)
    else:
        repository.private.refresh_heads(["MERGE_HEAD"])  # Mid-merge, the working file has two parents.
        with repository.work_tree():  # The index knows the attributes, and files that were only added.
            output = git.run(*command, "--contents", "-", *target, stdin=source)
    return parse_blame(output, repository.prefix)


def parse_blame(output: bytes, prefix: str) -> list[Origin]:
    origins = []
    commits: dict[bytes, dict[bytes, bytes]] = {}
    lines = iter(output.split(b"\n")[:-1])
    for header in lines:
        sha, _, start, count = header.split(b" ")
        facts = commits.setdefault(sha, {})
        for line in lines:
            key, _, facts[key] = line.partition(b" ")
            if key == b"filename":
                break
        name = unquote(facts[b"filename"])
        origins.append(
            Origin(
                int(start),
                int(start) + int(count) - 1,
                sha.decode() if sha.strip(b"0") else None,
                decode(facts[b"author"]),
                _local_date(facts[b"author-time"], facts[b"author-tz"]),
                decode(facts[b"summary"]),
                name.removeprefix(prefix) if name.startswith(prefix) else None,
            )
        )
    return sorted(origins, key=lambda origin: origin.start_line)


def _local_date(seconds: bytes, zone: bytes) -> str:
    try:
        offset = timedelta(hours=int(zone[:3]), minutes=int(zone[:1] + zone[3:]))
        return (datetime(1970, 1, 1) + timedelta(seconds=int(seconds)) + offset).date().isoformat()
    except (ValueError, OverflowError):
        return "unknown"  # A commit may claim any date.
