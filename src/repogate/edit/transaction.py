"""Takes a change's steps on disk, and takes them back."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from repogate.deadline import checkpoint
from repogate.edit.plan import Move, Put, Role, Step
from repogate.errors import Code, Refusal
from repogate.snapshot.ignores import STAGED_FILES
from repogate.workspace.nodes import Kind, Node, alike, is_untouched, kind_of
from repogate.workspace.paths import join, show, split
from repogate.workspace.writer import Writer

_ANY_FOLDER = Node(Kind.FOLDER, 0)


def _changed_meanwhile(path: str) -> Refusal:
    return Refusal(Code.CONFLICT, f"Someone else changed {show(path)} just now. Read it, and try again.")


def has_happened(writer: Writer, step: Step) -> bool:
    """Whether the disk is as this step leaves it."""
    if isinstance(step, Move):
        return writer.is_listed(step.new_path) and not writer.is_listed(step.path)
    if step.after is None or step.is_folder:
        return is_untouched(step.after, writer.status(step.path))
    return alike(writer.node(step.path), step.after)


class Transaction:
    def __init__(self, writer: Writer, change: str, steps: Sequence[Step]) -> None:
        self._writer = writer
        self._change = change
        self._steps = steps
        self._touched = {path for step in steps for path in step.paths}
        self.at = ""  # The path in hand, for a message.
        self._taken = 0

    def stage(self) -> None:
        """Writes every new file under a temporary name, so a full disk shows before anything has changed."""
        staged = []
        for number, step in enumerate(self._steps):
            if isinstance(step, Put) and step.after and not step.is_folder:
                checkpoint()
                self.at = step.path
                self._stage(number, step)
                if step.role is Role.SOURCE and step.after.kind is Kind.FILE:
                    staged.append(self._temporary(number))
        self._writer.sync(staged)

    def take(self) -> None:
        for number, step in enumerate(self._steps):
            self.at = step.path
            if isinstance(step, Move):
                is_as_planned = has_happened(self._writer, step.inverse())
            else:
                is_as_planned = is_untouched(step.before, self._writer.status(step.path))
            if not is_as_planned:
                raise _changed_meanwhile(step.path)
            self._taken += 1
            self._take(number, step)
        self.sync_folders()

    def is_whole(self) -> bool:
        """After a crash: no step is still to take. An entry that is in neither state is a person's work."""
        self._taken = len(self._steps)
        return not (any(self._leftovers()) or any(self._has_happened(step.inverse()) for step in self._steps))

    def take_back(self, filled: Callable[[Node | None], Node | None]) -> None:
        """Restores only what is still as we left it, so that nobody's later work is lost."""
        self._clean()
        for number, step in reversed(list(enumerate(self._steps[: self._taken]))):
            if not self._has_happened(step):
                continue
            inverse = step.inverse()
            try:
                if isinstance(inverse, Put) and inverse.after and not inverse.is_folder:
                    old = filled(inverse.after)
                    if old is None or old.body is None:
                        continue  # Build output that was too large to keep.
                    self._stage(number, replace(inverse, after=old))
                    if old.kind is Kind.FILE:
                        self._writer.sync([self._temporary(number)])
                self._take(number, inverse)
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                    raise  # Those four mean that a person has filled or removed the folder.
        self._clean()
        self.sync_folders()

    def _clean(self) -> None:
        for temporary, kind in self._leftovers():
            self._writer.remove(temporary, kind)

    def _leftovers(self) -> Iterator[tuple[str, Kind]]:
        for number in range(len(self._steps)):
            with suppress(Refusal):
                if status := self._writer.status(temporary := self._temporary(number)):
                    yield temporary, kind_of(status)

    def sync_folders(self) -> None:
        paths = (
            path for step in self._steps[: self._taken] if step.role is Role.SOURCE for path in step.paths
        )
        folders = sorted({split(path)[0] for path in paths})
        self._writer.sync(path for path in folders if is_untouched(_ANY_FOLDER, self._writer.status(path)))

    def _has_happened(self, step: Step) -> bool:
        with suppress(Refusal):  # Its folder has become a mount or a git folder.
            return has_happened(self._writer, step)
        return False

    def _stage(self, number: int, step: Put) -> None:
        assert step.after
        is_source = step.role is Role.SOURCE  # Source gets a fresh time, so that builds notice it.
        self._writer.create(
            self._temporary(number),
            step.after,
            keep_time=not is_source,
            keep_owner=is_source and bool(step.before),
        )

    def _take(self, number: int, step: Step) -> None:
        if isinstance(step, Move):
            self._writer.rename(step.path, step.new_path)
        elif step.after is None:
            self._writer.remove(step.path, Kind.FOLDER if step.is_folder else Kind.FILE)
        else:
            if step.is_folder:  # It gets its name only once it has its mode and owner.
                self._writer.create(self._temporary(number), step.after)
            self._writer.rename(self._temporary(number), step.path)

    def _temporary(self, number: int) -> str:
        """In the nearest folder that is there both before and after, where recovery can find it again."""
        step = self._steps[number]
        folder = split(step.path)[0]
        # A folder is not staged ahead, so its own parent is there by then.
        while folder in self._touched and not (isinstance(step, Put) and step.is_folder):
            folder = split(folder)[0]
        return join(folder, STAGED_FILES.replace("*", f"{self._change}-{number}"))
