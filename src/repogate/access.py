"""Who is calling, and what their credential allows."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Permission(StrEnum):
    READ = "read"
    SEARCH = "search"
    GIT = "git"
    WRITE = "write"
    RUN = "run"
    SYNC = "sync"


READ_ONLY = frozenset({Permission.READ, Permission.SEARCH, Permission.GIT})
ACTING = frozenset(Permission) - READ_ONLY
NEED_READ = frozenset({Permission.WRITE, Permission.RUN})


def in_order(permissions: Iterable[Permission]) -> list[Permission]:
    return sorted(map(Permission, permissions), key=list(Permission).index)


@dataclass(frozen=True)
class Caller:
    name: str
    permissions: frozenset[Permission] = frozenset(Permission)
    projects: frozenset[str] | None = None  # None: every project

    def rights_in(self, alias: str, granted: frozenset[Permission]) -> frozenset[Permission]:
        """What both this credential and the project allow."""
        if self.projects is not None and alias not in self.projects:
            return frozenset()
        rights = self.permissions & granted
        return rights if Permission.READ in rights else rights - NEED_READ


LOCAL = Caller("local")
