"""Which files differ between two states of a repository."""

from dataclasses import dataclass, replace
from functools import lru_cache

from repogate.errors import Code, Refusal
from repogate.git.launcher import missing_object
from repogate.git.names import split_fields
from repogate.git.objects import ABSENT_MODE, SUBMODULE_MODE, Item
from repogate.git.repository import Repository
from repogate.git.status import Status

_STATUSES = {
    "A": "added",
    "D": "deleted",
    "M": "modified",
    "R": "renamed",
    "T": "typechange",
    "U": "unmerged",
}
ABSENT = Item(ABSENT_MODE, "")


@dataclass(frozen=True, slots=True)
class Change:
    """A side that exists and has no object id is the file in the working tree."""

    path: str
    status: str
    old: Item
    new: Item
    old_path: str | None = None
    similarity: int | None = None
    counts: tuple[int, int] | None = None  # Lines added and deleted; None if git did not count them.


@lru_cache(maxsize=16)
def between_commits(repository: Repository, base: str, head: str) -> list[Change]:
    trees = " ".join(_tree_of(repository, side) for side in (base, head))
    heading, _, output = repository.tree_diffs.ask(trees).partition(b"\n")
    if heading != trees.encode():
        raise missing_object()
    return parse_changes(output)


def _tree_of(repository: Repository, name: str) -> str:
    if found := repository.objects.describe(f"{name}^{{tree}}"):
        return found[0]
    raise missing_object()


def uncommitted(repository: Repository, base: str, staged: bool | None) -> list[Change]:
    """Tracked files, from `base` to the working tree.

    With `staged` true it goes from `base` to the index, and with false from the index to the working tree.
    Git counts no lines here: it would count those of a hard link to outside, and give up at a pipe.
    """
    sides = {None: [base], True: ["--cached", base], False: ["--ours"]}[staged]
    with repository.work_tree() as git:
        changes = parse_changes(git.run("diff", *repository.diff_options, *sides, "--"))
    return changes if staged else [_on_disk(repository, change) for change in changes]


def _on_disk(repository: Repository, change: Change) -> Change:
    """In looking for renames git hashes working files, and prints ids that no object has."""
    new = change.new
    was_hashed = change.status in ("added", "renamed") and new.oid and new.mode != SUBMODULE_MODE
    if was_hashed and not repository.objects.describe(new.oid):
        return replace(change, new=Item(new.mode, ""))
    return change


def untracked(status: Status) -> list[Change]:
    paths = (file.path.removesuffix("/") for file in status.files if file.code == "??")
    return [Change(path, "untracked", ABSENT, Item(0o100644, "")) for path in paths]


def parse_changes(output: bytes) -> list[Change]:
    changes: dict[str, Change] = {}
    fields = iter(split_fields(output))
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old_oid, new_oid, code = field[1:].split(" ")
            old_path = next(fields) if code[0] == "R" else None
            path = next(fields)
            # A conflict comes as a bare U, then as the difference from our side.
            status = changes[path].status if path in changes else _STATUSES[code[0]]
            old, new = _item(old_mode, old_oid), _item(new_mode, new_oid)
            if code == "U":
                old = new = ABSENT
            changes[path] = Change(path, status, old, new, old_path, int(code[1:]) if old_path else None)
        else:
            added, deleted, path = field.split("\t", 2)
            if not path:
                _, path = next(fields), next(fields)
            if added != "-" and path in changes:
                changes[path] = replace(changes[path], counts=(int(added), int(deleted)))
    return list(changes.values())


def _item(mode: str, oid: str) -> Item:
    return Item(int(mode, 8), oid if oid.strip("0") else "")


@lru_cache(maxsize=64)
def merge_base(repository: Repository, base: str, head: str) -> str:
    if found := repository.history.run("merge-base", base, head, accept=(0, 1)).decode().strip():
        return found
    cause = (
        "This clone is shallow, and lacks the commit where base and head part (git fetch --unshallow gets it)."
        if repository.is_shallow
        else "Base and head have no commit in common."
    )
    raise Refusal(Code.INVALID_REF, f'{cause} Use mode="direct" to compare them as they are.')


def stored_with_lf(repository: Repository, path: str, data: bytes) -> bool:
    """Whether git would turn this working file's CRLF into LF."""
    with repository.work_tree() as git:
        converted = git.run("hash-object", "--stdin", f"--path={repository.prefix}{path}", stdin=data)
        return converted != git.run("hash-object", "--stdin", "--no-filters", stdin=data)
