"""What git would ignore in a folder, worked out from the ignore files and the index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from repogate.git.repository import Repository, Tracked
from repogate.workspace.globs import ignore_rules
from repogate.workspace.paths import join, lineage

STAGED_FILES = ".repogate-*.tmp"  # Those of a change that is under way, perhaps in another server.


@dataclass(frozen=True)
class _IgnoreFile:
    text: bytes
    ignore_case: bool
    cut: int  # How much of a path leads to the file's folder.
    lead: str = ""  # For a file above the repository's folder: the way down from it.

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        rules = ignore_rules(self.text, self.ignore_case)
        return rules.verdict(self.lead + path[self.cut :], is_folder=is_folder)


@dataclass(frozen=True)
class Ignores:
    """The rules in force in one folder. Paths are relative to the project's root."""

    tracked: Tracked
    cut: int  # How much of a path leads to the repository's folder.
    ignore_case: bool
    files: tuple[_IgnoreFile, ...]  # Strongest first.
    in_ignored_folder: bool = False

    @classmethod
    def at_top(cls, folder: str, repository: Repository | None, operator_rules: bytes) -> "Ignores":
        cut = len(folder) + 1 if folder else 0
        ignore_case = bool(repository and repository.settings.is_on("core.ignorecase"))
        prefix = repository.prefix if repository else ""
        outer = [(prefix, STAGED_FILES.encode()), (prefix, operator_rules)]
        outer += repository.outer_ignores() if repository else []
        files = tuple(_IgnoreFile(text, ignore_case, cut, lead) for lead, text in reversed(outer) if text)
        tracked = repository.tracked() if repository else Tracked()
        # A root that the enclosing repository ignores was still asked for.
        above = (replace(file, cut=len(prefix) - len(file.lead), lead="") for file in files)
        if not tracked.paths and any(
            file.verdict(step, True) for file in above for step in lineage(prefix[:-1])
        ):
            files = ()
        return cls(tracked, cut, ignore_case, files)

    def with_file(self, folder: str, text: bytes) -> "Ignores":
        file = _IgnoreFile(text, self.ignore_case, len(folder) + 1 if folder else 0)
        return replace(self, files=(file, *self.files))

    def entering(self, folder: str) -> "Ignores":
        return replace(self, in_ignored_folder=True) if self._matches(folder, True) else self

    def hides(self, path: str, *, is_folder: bool) -> bool:
        """Ignored, and not a tracked file or a folder that holds one."""
        local = path[self.cut :]
        if local in self.tracked.paths or (is_folder and local in self.tracked.folders):
            return False
        return self._matches(path, is_folder)

    def hidden_among(self, folder: str, names: Sequence[str]) -> set[str]:
        """`hides` for the files of one folder, most of which are tracked."""
        prefix, tracked = join(folder, ""), self.tracked.paths
        local = prefix[self.cut :]
        return {name for name in names if local + name not in tracked and self._matches(prefix + name, False)}

    def _matches(self, path: str, is_folder: bool) -> bool:
        if self.in_ignored_folder:
            return True
        for file in self.files:
            if (verdict := file.verdict(path, is_folder)) is not None:
                return verdict
        return False
