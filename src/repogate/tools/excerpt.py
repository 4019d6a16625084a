"""As many of a file's lines as fit a reply, read in bounded memory."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

import stringzilla

from repogate.errors import Code, Refusal
from repogate.snapshot.base import Snapshot
from repogate.tools.wording import counted
from repogate.workspace.paths import show
from repogate.workspace.text import Content, is_binary, short_hash, split_lines

_NOTEBOOK_DATA = re.compile(rb'("(?:image|audio|video|application)/[\w.+-]+": ?")([A-Za-z0-9+/=\\]{200,}+)"')


@dataclass
class Excerpt:
    lines: list[str]
    start_line: int
    total_lines: int
    encoding: str
    hash: str
    resume: tuple[int, int] | None  # The line, and the byte in it, where what was asked for goes on.

    @property
    def end_line(self) -> int:
        return self.start_line + len(self.lines) - 1


def numbered(lines: list[str], first: int) -> str:
    return "\n".join([f"{number}\t{line}" for number, line in enumerate(lines, first)])


def refuse_binary(path: str, content: Content) -> None:
    if is_binary(content.head):
        import filetype

        kind = filetype.guess_mime(content.head) or "unknown type"
        raise Refusal(Code.BINARY_FILE, f"{show(path)} is binary ({kind}, {content.size:,} bytes), not text.")


def take_excerpt(
    path: str,
    content: Content,
    snapshot: Snapshot,
    room: int,
    start_line: int = 1,
    end_line: int | None = None,
    column: int = 0,
) -> Excerpt:
    refuse_binary(path, content)
    digest = hashlib.sha256()

    def hashed() -> Iterator[bytes]:
        for block in content.blocks():
            digest.update(block)
            yield block

    window, skip, newlines, block = b"", column, 0, b""
    most_bytes = 4 * room + 8  # Certainly more than fits.
    text = snapshot.text(hashed())
    for block in text:
        if path.endswith(".ipynb"):
            block = _NOTEBOOK_DATA.sub(
                lambda data: b'%s<base64, %d bytes>"' % (data[1], len(data[2]) * 3 // 4), block
            )
        before, newlines = newlines, newlines + stringzilla.count(block, b"\n")
        if newlines >= start_line - 1 and len(window) < most_bytes:
            wanted = block.split(b"\n", start_line - 1 - before)[-1] if before < start_line - 1 else block
            if skip and 0 <= wanted.find(b"\n") < skip:
                skip = wanted.find(b"\n")
            window += wanted[skip : skip + most_bytes]
            skip = max(0, skip - len(wanted))
    total = newlines + (not block.endswith(b"\n") and block != b"")
    if start_line > max(total, 1) or (end_line is not None and end_line < start_line):
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"{show(path)} has {counted(total, 'line')}. Give a start_line within them, and not after end_line.",
        )
    last = min(total, end_line or total)
    lines = split_lines(window.decode("utf-8", "ignore")[: room + 2])[: last - start_line + 1]
    kept = lines[: _fitting(lines, room, start_line)]
    resume = (start_line + len(kept), 0) if start_line + len(kept) <= last and lines else None
    if lines and not kept:
        kept = [lines[0][: max(1, room - len(str(start_line)) - 2)]]
        resume = (start_line, column + len(kept[0].encode()))
    return Excerpt(kept, start_line, total, text.encoding, short_hash(digest.hexdigest()), resume)


def _fitting(lines: list[str], room: int, first: int) -> int:
    """Each line costs at least its ending in the file, so one that the window cut short never fits."""
    overhead = len(str(first + len(lines))) + 2
    if sum(map(len, lines)) + overhead * len(lines) <= room:
        return len(lines)
    return next(count for count, line in enumerate(lines) if (room := room - len(line) - overhead) < 0)
