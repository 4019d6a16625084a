"""A change as data: steps to take in order. Its undo is their inverses, in reverse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from repogate.workspace.nodes import Kind, Node


class Role(StrEnum):
    SOURCE = "source"
    OUTPUT = "output"  # Made by a command, and ignored by git: kept for undo only while it fits.
    INSTALLED = "installed"  # Such output, in a dependency folder.


@dataclass(frozen=True)
class Put:
    """Creates, replaces or removes one entry. It never turns a folder into a file, or back."""

    path: str
    before: Node | None
    after: Node | None
    role: Role = Role.SOURCE

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,)

    @property
    def is_folder(self) -> bool:
        return any(node and node.kind is Kind.FOLDER for node in (self.before, self.after))

    def inverse(self) -> "Put":
        return replace(self, before=self.after, after=self.before)


@dataclass(frozen=True)
class Move:
    path: str
    new_path: str
    digest: str  # Of all that it carries.
    role: Role = Role.SOURCE

    @property
    def paths(self) -> tuple[str, ...]:
        return self.path, self.new_path

    def inverse(self) -> "Move":
        return replace(self, path=self.new_path, new_path=self.path)


Step = Put | Move


def bodies(steps: Sequence[Step]) -> Iterator[tuple[Node, Role]]:
    """What the history keeps: all that is replaced, and new source, so that a change can be shown."""
    for step in steps:
        if isinstance(step, Put):
            for node in (step.before, step.after) if step.role is Role.SOURCE else (step.before,):
                if node and node.body is not None:
                    yield node, step.role
