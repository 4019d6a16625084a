"""Finds a project's git folder, and refuses one that would open another repository on the host."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from repogate.errors import Code, Refusal
from repogate.host_paths import canonical

SHARED = ("objects", "refs", "packed-refs", "shallow", "reftable")
_SMALL_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Layout:
    top: Path  # The work tree: the root, or a folder above it.
    git_folder: Path
    common: Path  # Differs from git_folder in a linked worktree.


def read_small(path: Path, limit: int = _SMALL_FILE_BYTES) -> bytes:
    """A regular file's bytes, or none for anything else: a pipe here must not hang us."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            return file.read(limit) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else b""
    except OSError:
        return b""


def _pointer(file: Path, prefix: bytes = b"") -> Path | None:
    target = read_small(file).removeprefix(prefix).strip()
    return canonical(file.parent / os.fsdecode(target)) if target and 0 not in target else None


def find_layout(root: Path) -> Layout | None:
    for top in (root, *root.parents):
        marker = top / ".git"
        if os.path.isdir(marker):
            folder: Path | None = canonical(marker)
        else:
            folder = _pointer(marker, b"gitdir:")
        if folder and os.path.lexists(folder / "HEAD"):
            return Layout(top, folder, _pointer(folder / "commondir") or folder)
    return None


def check_trust(layout: Layout, root: Path, trusted: Sequence[Path], work_tree_setting: str | None) -> None:
    """`work_tree_setting` is the git folder's core.worktree, by which a submodule points back."""
    homes = [root, layout.top / ".git", *(canonical(path) for path in trusted)]
    points_back = _pointer(layout.git_folder / "gitdir") == (layout.top / ".git") or (
        work_tree_setting is not None and canonical(layout.git_folder / work_tree_setting) == layout.top
    )
    # A git folder that the repository itself could have written cannot vouch for another.
    if points_back and not layout.git_folder.is_relative_to(root):
        homes.append(layout.git_folder)
        if layout.git_folder.parent.parent == layout.common:
            homes.append(layout.common)

    def require(path: Path, what: str) -> None:
        if not any(path.is_relative_to(home) for home in homes):
            raise Refusal(
                Code.PATH_OUTSIDE_PROJECT,
                f"The repository's {what} leads outside the project. If that is meant, the operator can "
                "add the folder it leads to to trusted_git_dirs.",
            )

    require(layout.git_folder, ".git")
    require(layout.common, "commondir")
    pending, seen = [layout.git_folder / "reftable", *(layout.common / name for name in SHARED)], set()
    while pending:
        place = canonical(pending.pop())
        if place not in seen:
            seen.add(place)
            require(place, "git folder has a link or an alternates entry that")
            pending += [*_links_below(place), *_alternates(place)]


def _links_below(folder: Path) -> Iterator[Path]:
    pending = [str(folder)] if os.path.isdir(folder) else []
    while pending:
        try:
            entries = list(os.scandir(pending.pop()))
        except OSError:
            continue  # Git removes empty folders as it works.
        pending += (entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
        yield from (Path(entry.path) for entry in entries if entry.is_symlink())


def _alternates(objects: Path) -> Iterator[Path]:
    for line in read_small(canonical(objects / "info/alternates")).split(b"\n"):
        if line.startswith(b'"') or 0 in line:
            yield Path("/")  # Git would unquote it; nobody trusts this.
        elif line and not line.startswith(b"#"):
            yield objects / os.fsdecode(line)
