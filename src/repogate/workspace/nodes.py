"""An entry of the tree as a value: all that it takes to put it back."""

import hashlib
import os
import stat
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from repogate.deadline import checkpoint
from repogate.workspace.text import BLOCK_BYTES

OPEN_TO_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


class Kind(StrEnum):
    FILE = "file"
    FOLDER = "folder"
    LINK = "link"
    SPECIAL = "special"


@dataclass(frozen=True)
class Node:
    kind: Kind
    mode: int
    digest: str = ""  # Of a file's bytes, or a link's target.
    size: int = 0
    umasked: bool = False  # New: the umask has yet to narrow its mode.
    owner: tuple[int, int] | None = None
    attributes: dict[str, str] = field(default_factory=dict)  # Extended ones, in hex.
    mtime_ns: int | None = None
    inode: int | None = None
    body: bytes | Path | None = field(default=None, repr=False)  # Or a file of ours that holds it.

    @property
    def data(self) -> bytes:
        assert self.body is not None
        return self.body.read_bytes() if isinstance(self.body, Path) else self.body

    def holding(self, data: bytes) -> "Node":
        return replace(self, digest=hashlib.sha256(data).hexdigest(), size=len(data), body=data)


NEW_FOLDER = Node(Kind.FOLDER, 0o777, umasked=True)
NEW_FILE = Node(Kind.FILE, 0o666, umasked=True)


def alike(one: Node | None, other: Node | None) -> bool:
    """The same kind, bytes and mode."""
    if one is None or other is None:
        return one is other
    compared = stat.S_IXUSR if one.umasked or other.umasked else 0o7777
    same_mode = one.kind is Kind.LINK or not (one.mode ^ other.mode) & compared
    return one.kind is other.kind and one.digest == other.digest and same_mode


def kind_of(status: os.stat_result) -> Kind:
    kinds = {stat.S_IFREG: Kind.FILE, stat.S_IFDIR: Kind.FOLDER, stat.S_IFLNK: Kind.LINK}
    return kinds.get(stat.S_IFMT(status.st_mode), Kind.SPECIAL)


def stamp_of(status: os.stat_result) -> int:
    """Changes whenever the file does, even if its size and modification time are put back."""
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def is_untouched(node: Node | None, status: os.stat_result | None) -> bool:
    """Whether an entry is still the one that was read as `node`."""
    if node is None or status is None:
        return node is None and status is None
    now = status.st_ino, status.st_size, status.st_mtime_ns, stat.S_IMODE(status.st_mode)
    return node.kind is kind_of(status) and (
        node.kind is Kind.FOLDER or now == (node.inode, node.size, node.mtime_ns, node.mode)
    )


def read_node(parent: int, name: str, status: os.stat_result, most_bytes: int) -> Node:
    """A file over `most_bytes` is hashed, and its body left out."""
    node = _described(status)
    if node.kind is Kind.LINK:
        return node.holding(os.fsencode(os.readlink(name, dir_fd=parent)))
    if node.kind is Kind.SPECIAL:
        return node
    descriptor = os.open(name, OPEN_TO_READ, dir_fd=parent)
    try:
        opened = os.fstat(descriptor)
        if opened.st_ino != status.st_ino:  # Swapped since it was judged.
            return Node(Kind.SPECIAL, 0)
        node = replace(_described(opened), attributes=_attributes(descriptor))
        if node.kind is not Kind.FILE:
            return node
        with open(descriptor, "rb", closefd=False) as file:
            if opened.st_size <= most_bytes:
                return node.holding(file.read())
            digest = hashlib.sha256()
            while block := file.read(BLOCK_BYTES):
                checkpoint()
                digest.update(block)
            return replace(node, digest=digest.hexdigest(), size=opened.st_size)
    finally:
        os.close(descriptor)


def _described(status: os.stat_result) -> Node:
    owner = status.st_uid, status.st_gid
    mode = stat.S_IMODE(status.st_mode)
    return Node(kind_of(status), mode, owner=owner, mtime_ns=status.st_mtime_ns, inode=status.st_ino)


def _attributes(descriptor: int) -> dict[str, str]:
    with suppress(OSError, AttributeError):  # A file system, or a platform, without them.
        return {name: os.getxattr(descriptor, name).hex() for name in os.listxattr(descriptor)}
    return {}
