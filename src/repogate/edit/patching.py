"""Lays a parsed patch over a draft."""

from collections.abc import Sequence
from dataclasses import replace

from repogate.edit.document import Document
from repogate.edit.draft import Draft, taken
from repogate.edit.hunks import apply_hunks
from repogate.edit.patch_parser import FilePatch
from repogate.errors import Code, Refusal
from repogate.workspace.nodes import NEW_FILE, Node
from repogate.workspace.paths import show, split


def apply_files(draft: Draft, files: Sequence[FilePatch]) -> None:
    """As in git, a copy starts from the file as it was, and a name that is freed can be taken."""
    arrivals: list[tuple[str, Node]] = []
    departures: set[str] = set()
    for file in files:
        stays = file.old_path == file.new_path
        old_path = file.old_path and draft.locate(file.old_path)
        if old_path and not stays and old_path != draft.locate(file.old_path or "", follow=False):
            raise Refusal(
                Code.PATH_DENIED, "The patch renames or deletes a symlink. Use move_path or delete_path."
            )
        node = _patched(draft, file, old_path, stays)
        if old_path and stays:
            if old_path in departures:
                raise Refusal(
                    Code.INVALID_ARGUMENT,
                    f"The patch changes {show(old_path)} after moving or deleting it. Join the two parts.",
                )
            draft.put(old_path, node)
            continue
        if old_path and not file.is_copy:
            departures.add(old_path)
        if file.new_path:
            arrivals.append((draft.locate(file.new_path), node))
    for path in sorted(departures):
        draft.put(path, None)
    for path in {split(path)[0]: path for path in sorted(departures)}.values():  # Once for each folder.
        draft.drop_empty_folders(path)
    for path, node in arrivals:
        if draft.node(path):
            raise taken(path)
        draft.put(path, node)


def _patched(draft: Draft, file: FilePatch, old_path: str | None, stays: bool) -> Node:
    node: Node | None = NEW_FILE.holding(b"")
    if old_path:
        node = draft.file(old_path)
        node = draft.original(old_path) if file.is_copy else node
        if node is None and stays and [(hunk.start, hunk.side("-")) for hunk in file.hunks] == [(0, [])]:
            node = NEW_FILE.holding(b"")  # As `diff -N` writes a new file.
    if node is None:
        raise draft.worktree.not_found(old_path or "")
    if file.hunks:
        document = Document.of(old_path or file.new_path or "", node.data, draft.worktree.encoding)
        document = apply_hunks(document, file.hunks)
        if file.new_path is None and document.text:
            raise Refusal(
                Code.NO_MATCH,
                f"{show(document.path)} holds more than the patch deletes. Read it, or use delete_path.",
            )
        node = node.holding(document.data)
    if file.is_executable:  # By whoever may read it.
        return replace(node, mode=node.mode | ((node.mode & 0o444) >> 2))
    if file.is_executable is False:
        return replace(node, mode=node.mode & ~0o111)
    return node
