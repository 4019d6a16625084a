"""What a job is asked to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from repogate.config.commands import CommandSettings
from repogate.config.settings import ProjectSettings, Settings
from repogate.edit.engine import Engine
from repogate.snapshot.commit import Commit
from repogate.snapshot.survey import Surveyor
from repogate.snapshot.worktree import Worktree


@dataclass(frozen=True)
class Order:
    """All that a job needs. It lives in memory only."""

    settings: Settings
    project: ProjectSettings
    worktree: Worktree
    surveyor: Surveyor
    engine: Engine
    name: str
    arguments: Sequence[str]
    cwd: str
    commit: Commit | None
    timeout_seconds: float
    may_write: Callable[[], bool]  # Asked at the end: the permission may have gone by then.

    @property
    def command(self) -> CommandSettings:
        return self.project.commands[self.name]

    @property
    def steps(self) -> list[str]:
        return [*(self.command.setup if self.commit else ()), self.name]

    def trusts(self, command: CommandSettings) -> bool:
        """A ref may be a stranger's branch."""
        return self.commit is None or command.trust_refs
