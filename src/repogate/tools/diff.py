"""get_diff."""

from dataclasses import dataclass

from pydantic import Field, NonNegativeInt

from repogate.access import Permission
from repogate.tools.changes import (
    ChangedFile,
    ChangeSet,
    describe_file,
    heading_fields,
    patcher_for,
    with_counts,
)
from repogate.tools.comparison import Comparison, WhichChange, compare
from repogate.tools.cursors import bad_cursor, cursor_number
from repogate.tools.patches import Omission, Patch, Patcher
from repogate.tools.tool import Call, tool

_MOST_POSTPONED = 20
_MOST_CONTEXT_LINES = 1000
_WHY = {"budget": "did not fit", "too_large": "too large to diff; read it by range"}


@dataclass(kw_only=True)
class PatchedFile(ChangedFile):
    patch: str | None = None
    patch_omitted: Omission | None = None
    is_partial: bool = False  # The patch is one piece; the pieces, joined, are the whole.

    def render(self) -> str:
        heading = super().render()
        if self.patch_omitted in _WHY:
            return f"{heading}\t({_WHY[self.patch_omitted]})"
        patch = self.patch or ""
        # The heading says all that git's header does, in fewer characters.
        hunks = "".join(patch.partition("\n@@ ")[1:]) if patch.startswith("diff --git ") else "\n" + patch
        return heading + ("\t(part)" if self.is_partial else "") + hunks.removesuffix("\n")


class GetDiff(WhichChange):
    context_lines: NonNegativeInt = Field(3, description="Default 3")
    max_chars: int | None = Field(None, ge=1, description="For a shorter reply")


@dataclass
class _Place:
    """Where a reply starts. A patch too large for any one reply is put off until the rest are done."""

    index: int
    offset: int  # Into the hunks of the first file in the queue.
    postponed: list[int]

    @classmethod
    def parse(cls, cursor: str | None, total: int) -> "_Place":
        numbers = [cursor_number(part) for part in (cursor or "0.0").split(".")]
        if len(numbers) < 2 or any(index >= total for index in numbers[2:]):
            raise bad_cursor()
        return cls(numbers[0], numbers[1], numbers[2:])

    def queue(self, total: int) -> list[int]:
        return [*range(self.index, total), *self.postponed]

    def advance(self, total: int) -> None:
        self.offset = 0
        if self.index < total:
            self.index += 1
        else:
            del self.postponed[0]

    def __str__(self) -> str:
        return ".".join(map(str, [self.index, self.offset, *self.postponed]))


@tool(Permission.GIT)
def get_diff(call: Call, args: GetDiff) -> ChangeSet[PatchedFile]:
    """The diff of uncommitted work (the default), of a branch, or of a commit with its message."""
    comparison = compare(call.project, args)
    changes, total = comparison.changes, len(comparison.changes)
    budget = call.budget_within(args.max_chars)
    result = ChangeSet[PatchedFile](**heading_fields(comparison, args.cursor, budget), files=[])
    place = _Place.parse(comparison.cursor.read(args.cursor), total)
    queue = place.queue(total)
    room = budget - len(result.render()) - (budget // 20 if total > 1 else 0)
    patcher = patcher_for(call, comparison, min(args.context_lines, _MOST_CONTEXT_LINES))
    for patch in patcher.patches([changes[index] for index in queue], room):
        file = _entry(comparison, patch, place.offset)
        size = len(file.render()) + 1
        if size > room and patch.hunks:
            may_wait = (
                total > 1
                and place.index < total
                and not place.offset
                and len(place.postponed) < _MOST_POSTPONED
            )
            if size > budget * 0.8 and may_wait:
                file = _entry(comparison, Patch(patch.change, omitted="budget"))
                size = len(file.render()) + 1
                if size <= room or not result.files:
                    place.postponed.append(place.index)
            elif not result.files:
                length = _piece(
                    patch.hunks, place.offset, max(100, room - len(ChangedFile.render(file)) - 10)
                )
                file, size = _entry(comparison, patch, place.offset, length), room
                if place.offset + length < len(patch.hunks):
                    result.files.append(file)
                    place.offset += length
                    break
        if size > room and result.files:
            break
        result.files.append(file)
        room -= size
        place.advance(total)
    if remaining := place.queue(total):
        _name_remaining(result, patcher, remaining, budget)
        result.continue_at(comparison.cursor.at(place), call, **comparison.pinned)
    return result


def _entry(comparison: Comparison, patch: Patch, offset: int = 0, length: int | None = None) -> PatchedFile:
    file = PatchedFile(**vars(describe_file(comparison, patch)), patch_omitted=patch.omitted)
    if not patch.omitted:
        hunks = patch.hunks[offset:][:length]
        file.patch = hunks if offset else patch.header() + hunks
        file.is_partial = len(hunks) < len(patch.hunks)
    return file


def _piece(hunks: str, offset: int, room: int) -> int:
    """The length of the next piece: whole hunks if one fits, else whole lines, else part of a line."""
    window = hunks[offset : offset + room]
    if offset + room >= len(hunks):
        return len(window)
    return window.rfind("\n@@ ") + 1 or window.rfind("\n") + 1 or room


def _name_remaining(
    result: ChangeSet[PatchedFile], patcher: Patcher, remaining: list[int], budget: int
) -> None:
    room = min(budget - len(result.render()), budget // 10)
    named = {file.path for file in result.files}
    changes = (patcher.comparison.changes[index] for index in remaining)
    for patch in with_counts(patcher, (change for change in changes if change.path not in named), room):
        file = _entry(patcher.comparison, Patch(patch.change, omitted=patch.omitted or "budget"))
        if file.is_denied:
            file.patch_omitted = "denied"
        if (room := room - len(file.render()) - 1) < 0:
            break
        result.files.append(file)
    result.notes.append(f"Still to come: {len(remaining)} of the files. To pick some, pass paths.")
