"""Plans the way back from a change, under today's policy."""

from collections.abc import Iterator
from contextlib import suppress

from repogate.edit.draft import Draft
from repogate.edit.journal import Change, Journal
from repogate.edit.plan import Move, Put, Role, Step
from repogate.errors import Code, Refusal
from repogate.workspace.nodes import NEW_FOLDER, Kind, Node, alike, kind_of
from repogate.workspace.paths import join, lineage, show, split


def plan_undo(draft: Draft, journal: Journal, change: Change) -> list[Step]:
    way_back = _WayBack(draft, journal, change)
    for step in reversed(change.steps):
        if isinstance(step, Move):
            way_back.move(step.inverse())
        elif step.role is Role.SOURCE:
            way_back.put(step.inverse())
        else:
            with suppress(Refusal):  # Build output that has moved on is left as it is.
                way_back.put(step.inverse())
    draft.refuse_git_folders(way_back.steps)
    return way_back.steps


class _WayBack:
    def __init__(self, draft: Draft, journal: Journal, change: Change) -> None:
        self._draft = draft
        self._journal = journal
        self._change = change
        self._planned: dict[str, Node | None] = {}
        self.steps: list[Step] = []

    def move(self, step: Move) -> None:
        try:
            is_unchanged = self._draft.move(step.path, step.new_path) == step
        except Refusal as refusal:
            if refusal.code in (Code.NOT_FOUND, Code.ALREADY_EXISTS):
                raise self._conflict(step.path if refusal.code is Code.NOT_FOUND else step.new_path) from None
            raise
        if not is_unchanged:
            raise self._conflict(step.path)
        self._add([*self._missing_folders(step.new_path), step])
        self._planned[step.path] = None

    def put(self, step: Put) -> None:
        draft, path = self._draft, step.path
        for node in (step.before, step.after):
            if node and step.role is not Role.INSTALLED:
                draft.protection.check(path, node.kind)
        if path in self._planned:
            current = self._planned[path]
        elif step.role is Role.SOURCE:
            current = draft.original(path)
        else:
            current = draft.writer.node(path)
        if step.is_folder and current and current.kind is Kind.FOLDER:
            # A folder that is back already, or that has been filled since, stays.
            held = (join(path, name) for name in draft.writer.names(path))
            if step.after or any(self._planned.get(each, True) for each in held):
                return
        elif step.is_folder and not (current or step.after):
            return
        elif not alike(current, step.before):
            raise self._conflict(path)
        restored = self._journal.filled(step.after)
        if restored and restored.digest and restored.body is None:
            raise self._conflict(path)
        folders = self._missing_folders(path) if restored else ()
        self._add([*folders, Put(path, current, restored, step.role)])

    def _add(self, steps: list[Step]) -> None:
        self.steps += steps
        self._planned.update((step.path, step.after) for step in steps if isinstance(step, Put))

    def _missing_folders(self, path: str) -> Iterator[Put]:
        for folder in lineage(split(path)[0]):
            planned, status = self._planned.get(folder), self._draft.writer.status(folder)
            if not (planned or status):
                self._draft.protection.check(folder, Kind.FOLDER)
                yield Put(folder, None, NEW_FOLDER)
            elif (planned.kind if planned else status and kind_of(status)) is not Kind.FOLDER:
                raise self._conflict(folder)

    def _conflict(self, path: str) -> Refusal:
        later = (
            change.id
            for change in self._journal.recent(self._draft.worktree.workspace.root, 50)
            if change.time > self._change.time
            and not (change.undone_by or change.origin.undoes)
            and any(path in step.paths for step in change.steps)
        )
        advice = next((f"Undo {change} first." for change in later), "Edit it back by hand instead.")
        return Refusal(Code.CONFLICT, f"{show(path)} has changed since change {self._change.id}. {advice}")
