"""write_file, edit_files, apply_patch, move_path, delete_path and undo. Each only builds a plan."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

from pydantic import Field

from repogate.access import Permission
from repogate.edit.document import Document
from repogate.edit.draft import Draft
from repogate.edit.journal import Change, Origin
from repogate.edit.patch_parser import parse_patch
from repogate.edit.patching import apply_files
from repogate.edit.plan import Put, Step
from repogate.edit.splice import is_applied, rewrite, splice
from repogate.edit.transaction import has_happened
from repogate.edit.undo import plan_undo
from repogate.errors import Code, Refusal
from repogate.tools.edited import Edited, describe_steps, summary
from repogate.tools.tool import Arguments, Call, tool
from repogate.tools.wording import clipped
from repogate.workspace.keys import MASK
from repogate.workspace.nodes import Node
from repogate.workspace.paths import show
from repogate.workspace.text import Utf8Text, is_binary, short_hash

_SHORT_DIFF_CHARS = 3000


def _change(
    call: Call, build: Callable[[Draft], object], is_still_applied: Callable[[Draft], bool] = lambda _: False
) -> Edited:
    engine = call.project.engine
    asked = {name: value for name, value in call.request.items() if name not in ("dry_run", "project")}
    sent = json.dumps([call.tool, asked], sort_keys=True)
    request = hashlib.sha256(sent.encode()).hexdigest()
    with engine.drafting() as draft:
        earlier = engine.journal.made_by(engine.root, request)
        if earlier and (_stands(draft, earlier) or is_still_applied(draft)):
            return Edited(change_id=earlier.id, notes=[f"That is already done, as change {earlier.id}."])
        build(draft)
        steps = draft.steps()
        if draft.worktree.mask_keys and "[masked key" in sent:
            _refuse_masks(draft, steps)
        return _commit(call, draft, steps, Origin(call.caller.name, call.tool, request))


def _refuse_masks(draft: Draft, steps: Sequence[Step]) -> None:
    def masks(node: Node | None) -> Counter[str]:
        text = Utf8Text([node.data] if node and node.body else [], draft.worktree.encoding, mask_keys=False)
        return Counter(MASK.findall(b"".join(text).decode()))

    for step in steps:
        if isinstance(step, Put) and masks(step.after) - masks(step.before):
            raise Refusal(
                Code.INVALID_ARGUMENT,
                f"That would write a mask in place of a key in {show(step.path)}. "
                "Change only the text round it, with edit_files.",
            )


def _stands(draft: Draft, change: Change) -> bool:
    last_steps = {step.path: step for step in change.steps}
    return all(has_happened(draft.writer, step) for step in last_steps.values())


def _commit(call: Call, draft: Draft, steps: Sequence[Step], origin: Origin) -> Edited:
    if not steps:
        return Edited(notes=["It is already so. Nothing was changed."])
    is_dry = bool(call.request.get("dry_run"))
    room = call.budget if is_dry else min(call.budget, _SHORT_DIFF_CHARS + 60 * len(steps))
    result = describe_steps(call.project, steps, room, in_full=is_dry)
    if is_dry:
        result.notes.append("A dry run. Nothing was changed.")
    else:
        result.change_id = call.project.engine.commit(draft, steps, origin)
        result.notes.append(f"Done: change_id {result.change_id}")
    return result


class WriteFile(Arguments):
    path: str
    content: str
    expected_hash: str | None = Field(
        None, description="From read_file: refuse if the file has changed since"
    )


@tool(Permission.WRITE)
def write_file(call: Call, args: WriteFile) -> Edited:
    """Create a file, with its folders, or replace all its text. Keeps its encoding and line endings."""

    def build(draft: Draft) -> None:
        path = draft.locate(args.path)
        if args.path.endswith("/"):
            raise Refusal(
                Code.INVALID_ARGUMENT, "The path names a folder. Name a file; its folders come with it."
            )
        node, expected = draft.file(path), (args.expected_hash or "").strip().lower()
        if expected and not (node and len(expected) >= 8 and node.digest.startswith(expected)):
            now = f"has hash {short_hash(node.digest)}" if node else "does not exist"
            raise Refusal(Code.CONFLICT, f"{show(path)} {now}, so it is not as you read it. Read it again.")
        old = node.data if node and not is_binary(node.data) else b""
        draft.write(path, rewrite(Document.of(path, old, draft.worktree.encoding), args.content).data)

    return _change(call, build)


class Edit(Arguments):
    path: str
    old_text: str = Field(min_length=1)
    new_text: str
    replace_all: bool = False


class EditFiles(Arguments):
    edits: list[Edit] = Field(min_length=1)
    dry_run: bool = False

    def named_paths(self) -> list[str]:
        return [path for edit in self.edits for path in edit.named_paths()]


@tool(Permission.WRITE)
def edit_files(call: Call, args: EditFiles) -> Edited:
    """Replace exact text in one or more files, in order, all or none. old_text must occur once."""

    def opened(draft: Draft, path: str) -> Document:
        if (node := draft.file(path)) is None:
            raise draft.worktree.not_found(path)
        return Document.of(path, node.data, draft.worktree.encoding)

    def build(draft: Draft) -> None:
        documents: dict[str, Document] = {}
        for number, edit in enumerate(args.edits, 1):
            path = draft.locate(edit.path)
            what = f"The old_text of edit {number}" if len(args.edits) > 1 else "old_text"
            document = documents.get(path) or opened(draft, path)
            documents[path] = splice(
                document,
                edit.old_text,
                edit.new_text,
                every=edit.replace_all,
                what=what,
                most_bytes=draft.limits.file_bytes,
            )
        for path, document in documents.items():
            draft.write(path, document.data)

    def is_still_applied(draft: Draft) -> bool:
        with suppress(Refusal):
            return all(
                is_applied(opened(draft, draft.locate(edit.path)), edit.old_text, edit.new_text)
                for edit in args.edits
            )
        return False

    return _change(call, build, is_still_applied)


class ApplyPatch(Arguments):
    patch: str
    dry_run: bool = False

    def named_paths(self) -> list[str]:
        with suppress(Refusal):
            files = parse_patch(self.patch)
            moves = (MovePath(path=file.old_path or "", new_path=file.new_path or "") for file in files)
            return list(dict.fromkeys(path for move in moves for path in move.named_paths()))
        return []


@tool(Permission.WRITE)
def apply_patch(call: Call, args: ApplyPatch) -> Edited:
    """Apply a unified diff, or the *** Begin Patch form, all or none."""
    files = parse_patch(args.patch)
    return _change(call, lambda draft: apply_files(draft, files))


class MovePath(Arguments):
    path: str
    new_path: str


@tool(Permission.WRITE)
def move_path(call: Call, args: MovePath) -> Edited:
    """Move or rename a file or folder. Never overwrites."""

    def build(draft: Draft) -> None:
        draft.move(draft.locate(args.path, follow=False), draft.locate(args.new_path, follow=False))

    return _change(call, build)


class DeletePath(Arguments):
    path: str
    recursive: bool = False


@tool(Permission.WRITE)
def delete_path(call: Call, args: DeletePath) -> Edited:
    """Delete a file or folder."""
    return _change(
        call, lambda draft: draft.delete(draft.locate(args.path, follow=False), recursive=args.recursive)
    )


class Undo(Arguments):
    change_id: str
    dry_run: bool = False


@tool(Permission.WRITE)
def undo(call: Call, args: Undo) -> Edited:
    """Restore what a change altered. An unknown change_id lists recent changes."""
    project, engine = call.project, call.project.engine
    with engine.drafting() as draft:
        change = engine.journal.find(engine.root, args.change_id.strip())
        if change is None:
            recent = "".join(
                f"{each.id} {summary(project, each)}\n" for each in engine.journal.recent(engine.root, 10)
            )
            known = f"The newest are:\n{recent}" if recent else "This project has none."
            raise Refusal(Code.NOT_FOUND, f"There is no change {clipped(show(args.change_id), 40)}. {known}")
        if change.undone_by:
            return Edited(
                change_id=change.undone_by, notes=[f"That is already undone, by change {change.undone_by}."]
            )
        steps = plan_undo(draft, engine.journal, change)
        return _commit(call, draft, steps, Origin(call.caller.name, call.tool, undoes=change.id))
