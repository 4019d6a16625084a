"""With no filter to run, git takes a touched LFS file for a modified one. Its pointer knows better."""

from repogate.git.lfs import POINTER_BYTES, parse_pointer
from repogate.git.repository import Repository
from repogate.snapshot.worktree import Worktree
from repogate.workspace.text import digest_of


def matches_pointer(worktree: Worktree, repository: Repository, path: str, oid: str | None) -> bool:
    """Whether the object is an LFS pointer to exactly this working file."""
    found = repository.objects.describe(oid) if oid else None
    pointer = found and found[1] in POINTER_BYTES and parse_pointer(repository.objects.read(found[0]))
    if not pointer:
        return False
    digest, size = pointer
    for _, content in worktree.read_each([path]):
        if content and content.size == size and digest_of(content.blocks()) == digest:
            return True
    return False
