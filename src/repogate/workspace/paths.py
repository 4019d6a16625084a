"""Paths as text: how they are accepted, shown and followed through links.

Inside the program a path is relative to the root, with `/` between its parts, and the root is "".
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterator

from repogate.errors import Code, Refusal

_MOST_LINKS = 40
_LONGEST_PATH = 4096
_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")
_NOT_DATA = r"[\udc80-\udcff]|\\(?=x[0-9a-f]{2})"
_UNFIT_FOR_JSON = re.compile(_NOT_DATA)
_UNFIT_FOR_A_LINE = re.compile(_NOT_DATA + r"|[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]|\A | \Z")


def _escape(found: re.Match[str]) -> str:
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(found[0]))


def show(name: str) -> str:
    """Untrusted text as one inert line, which `parse` turns back into the same name."""
    return _UNFIT_FOR_A_LINE.sub(_escape, name)


def portable(path: str) -> str:
    """Like `show`, for JSON, which can hold control characters."""
    return _UNFIT_FOR_JSON.sub(_escape, path)


def unescape(shown: str) -> str:
    return os.fsdecode(_ESCAPE.sub(lambda found: bytes([int(found[1], 16)]), os.fsencode(shown)))


def parse(requested: str) -> str:
    """A path from a request, without `.`, `..` or spare slashes. The file system has no say."""
    requested = unescape(requested)
    if "\0" in requested:
        raise Refusal(Code.INVALID_ARGUMENT, "The path holds a NUL character. Remove it.")
    if len(requested) > _LONGEST_PATH:
        raise Refusal(Code.INVALID_ARGUMENT, f"The path is over {_LONGEST_PATH} characters. Shorten it.")
    path = posixpath.normpath(requested)
    if path.startswith(("/", "../")) or path == "..":
        raise Refusal(
            Code.PATH_OUTSIDE_PROJECT,
            "The path is absolute or leads out of the project. Give one relative to its root, as in src/app.py.",
        )
    return "" if path == "." else path


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def split(path: str) -> tuple[str, str]:
    folder, _, name = path.rpartition("/")
    return folder, name


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def lineage(path: str) -> Iterator[str]:
    """The folders that lead to a path, outermost first, then the path itself. The root is left out."""
    end = -1
    while (end := path.find("/", end + 1)) >= 0:
        yield path[:end]
    if path:
        yield path


def folders_above(path: str) -> list[str]:
    """The root, then each folder down to the one that holds the path. The root itself has none."""
    return ["", *lineage(split(path)[0])] if path else []


def follow(path: str, look_up: Callable[[str, str], tuple[str, str | None]], root: str | None = None) -> str:
    """Expand every link in a path, refusing to leave the root.

    `look_up(folder, name)` gives the name as stored and, for a link, its target.
    `root` is the host's name for the root, which an absolute link may start with.
    """
    resolved, pending, links = "", path.split("/")[::-1], 0
    outside = Refusal(
        Code.PATH_OUTSIDE_PROJECT, f"{show(path)} is a link that leads out of the project. Use another file."
    )
    while pending:
        name = pending.pop()
        if name == "..":
            if not resolved:
                raise outside
            resolved = split(resolved)[0]
        elif name not in ("", "."):
            name, target = look_up(resolved, name)
            if target is None:
                resolved = join(resolved, name)
                continue
            if (links := links + 1) > _MOST_LINKS:
                raise Refusal(Code.PATH_DENIED, f"{show(path)} is a loop of links. Use another file.")
            if target.startswith("/"):
                if not root or not is_within(target, root):
                    raise outside
                resolved, target = "", target.removeprefix(root)
            pending += target.split("/")[::-1]
    return resolved
