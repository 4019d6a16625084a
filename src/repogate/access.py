"""Who is calling, and what their credential allows."""

from collections.abc import Iterable, Set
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
_NEED_READ = frozenset({Permission.WRITE, Permission.RUN})


def in_order(permissions: Iterable[Permission]) -> list[Permission]:
    return sorted(map(Permission, permissions), key=list(Permission).index)


def lacking_read(permissions: Set[Permission]) -> frozenset[Permission]:
    """Those among them that need `read`, if it is not there."""
    return frozenset() if Permission.READ in permissions else _NEED_READ & permissions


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
        return rights - lacking_read(rights)


LOCAL = Caller("local")
