"""list_files."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import PositiveInt

from repogate.access import Permission
from repogate.snapshot.base import Listing, span
from repogate.tools.cursors import bad_cursor
from repogate.tools.tool import Arguments, Call, GlobList, Page, ProjectPath, Ref, tool
from repogate.tools.wording import some_of
from repogate.workspace.globs import Globs
from repogate.workspace.paths import join, portable, show, split, unescape


@dataclass(slots=True)
class Entry:
    path: ProjectPath
    type: Literal["file", "dir", "symlink"]
    file_count: int | None = None

    def render(self) -> str:
        name = show(split(self.path)[1])
        if self.type == "dir":
            return f" {name}/ ({self.file_count})"
        return f" {name}\t(link)" if self.type == "symlink" else f" {name}"


def _heading(folder: str) -> str:
    return f"{show(folder) or '.'}/"


@dataclass(kw_only=True)
class Tree(Page):
    entries: list[Entry]
    ref: str | None

    def render(self) -> str:
        opened = {split(entry.path)[0] for entry in self.entries}
        lines = [f"// at {self.ref}"] if self.ref else []
        current = None
        for entry in self.entries:
            if entry.path not in opened:
                if (folder := split(entry.path)[0]) != current:
                    lines.append(_heading(current := folder))
                lines.append(entry.render())
        return "\n".join(lines)


class ListFiles(Arguments):
    path: str = ""
    max_depth: PositiveInt | None = None
    globs: GlobList = []
    ref: Ref = None
    include_ignored: bool = False
    cursor: str | None = None


@tool(Permission.READ)
def list_files(call: Call, args: ListFiles) -> Tree:
    """List files under a folder, breadth-first. A folder that is not opened shows its file count."""
    snapshot = call.snapshot(args.ref)
    start, listing = snapshot.files_at(args.path, include_ignored=args.include_ignored)
    paths = select(listing.paths, args.globs, start)
    tree = Tree(entries=[], ref=snapshot.ref)
    links = set(listing.links)
    after = _position(unescape(args.cursor)) if args.cursor else None
    room, folder = call.budget - 50, None
    for entry in breadth_first(paths, start, args.max_depth):
        key = f"{entry.path}/" if entry.type == "dir" else entry.path
        if after and _position(key) < after:
            continue
        if entry.path in links:
            entry.type = "symlink"
        room -= len(entry.render()) + 1
        if split(entry.path)[0] != folder:
            folder = split(entry.path)[0]
            room -= len(_heading(folder)) + 1
        if room < len(entry.path) and tree.entries:
            tree.continue_at(portable(key), call, ref=snapshot.ref)
            break
        tree.entries.append(entry)
    if not paths:
        tree.notes.append(NONE_SELECTED if listing.paths else "No files here.")
    elif not tree.entries:
        raise bad_cursor()
    if not args.cursor:
        tree.notes += left_out(listing)
        if listing.ignored and not args.globs:
            names = sorted(map(show, listing.ignored), key=lambda name: name.count("/", 0, -1))
            tree.notes.append(f"Ignored (see include_ignored): {some_of(names, 120)}")
    return tree


NONE_SELECTED = "The globs selected no file. They are gitignore-style: *.py, src/**/*.{js,ts}, !tests/."


def select(paths: list[str], globs: Sequence[str], start: str) -> list[str]:
    """A glob may be written from the root, or from the folder that was named."""
    return Globs(globs, start).among(paths) if globs else paths


def left_out(listing: Listing, unreadable: int = 0) -> list[str]:
    skipped = len(listing.skipped) + unreadable
    which = some_of([show(path) for path in listing.skipped], 80) or "unreadable or hard-linked"
    counts = []
    if listing.denied:
        counts.append(f"{len(listing.denied)} denied")
    if skipped:
        counts.append(f"{skipped} skipped ({which})")
    return [f"Left out: {', '.join(counts)}."] if counts else []


def _position(path: str) -> tuple[int, str]:
    return path.count("/", 0, -1), path


def children(paths: Sequence[str], folder: str) -> Iterator[Entry]:
    index, end = span(paths, folder)
    prefix = join(folder, "")
    while index < end:
        path = paths[index]
        if (slash := path.find("/", len(prefix))) < 0:
            yield Entry(path, "file")
            index += 1
        else:
            first, index = index, bisect_left(paths, path[:slash] + "0", index, end)
            yield Entry(path[:slash], "dir", index - first)


def breadth_first(paths: Sequence[str], start: str, max_depth: int | None) -> Iterator[Entry]:
    if list(paths[:1]) == [start]:
        yield Entry(start, "file")
    pending = deque([(start, 1)])
    while pending:
        folder, depth = pending.popleft()
        for entry in children(paths, folder):
            yield entry
            if entry.type == "dir" and depth != max_depth:
                pending.append((entry.path, depth + 1))
