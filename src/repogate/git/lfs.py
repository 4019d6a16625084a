"""Git LFS pointers, which git here has no filter to expand."""

import re

POINTER_BYTES = range(100, 1024)
_POINTER = re.compile(
    rb"version https://git-lfs\S+\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*"
)


def parse_pointer(data: bytes) -> tuple[str, int] | None:
    """The SHA-256 and size of the file that a pointer stands for."""
    found = _POINTER.fullmatch(data) if len(data) in POINTER_BYTES else None
    return (found[1].decode(), int(found[2])) if found else None
