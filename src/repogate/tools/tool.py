"""What a tool is, and what it is given."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from repogate.access import ACTING, Caller, Permission
from repogate.snapshot.base import Snapshot
from repogate.tools.site import Project, Site
from repogate.workspace.paths import portable

LEAST_BUDGET = 200
ProjectPath = Annotated[str, PlainSerializer(portable, return_type=str)]
Ref = Annotated[str | None, Field(description="Commit, branch or tag; default: working tree")]
GlobList = Annotated[list[str], Field(description="Gitignore-style, with {a,b}; a leading ! excludes")]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)

    def named_paths(self) -> list[str]:
        """For the audit log, if the operator asks. Only those that are relative to the project."""
        named = [getattr(self, "path", ""), getattr(self, "new_path", ""), *getattr(self, "paths", ())]
        return [path for path in named if path and not path.startswith("/") and ".." not in path.split("/")]


@dataclass
class NextCall:
    tool: str
    arguments: dict[str, Any]


@dataclass(kw_only=True)
class Result:
    """The gate prints the notes after `render`, and the next call last of all."""

    notes: list[str] = field(default_factory=list)
    next_call: NextCall | None = None

    def render(self) -> str:
        raise NotImplementedError

    def image(self) -> tuple[str, bytes] | None:
        """A media type and the bytes."""
        return None


@dataclass(kw_only=True)
class Page(Result):
    next_cursor: str | None = None

    def continue_at(self, cursor: str, call: "Call", **pinned: object) -> None:
        self.next_cursor = cursor
        self.next_call = call.again(**pinned, cursor=cursor)


@dataclass
class Call:
    site: Site
    caller: Caller
    tool: str
    request: dict[str, Any]  # The arguments that were given, as validated.
    alias: str | None
    rights: frozenset[Permission]
    budget: int  # Characters for `render`. Room for notes and the next call is already set aside.

    @cached_property
    def project(self) -> Project:
        assert self.alias
        return self.site.project(self.alias)

    def snapshot(self, ref: str | None) -> Snapshot:
        project = self.project
        if not ref:
            return project.worktree
        repository = project.repository()
        return project.commit(repository, repository.resolve(ref))

    def budget_within(self, reply_chars: int | None) -> int:
        """A request can lower the limit on its reply, never raise it."""
        lowered_by = max(0, self.site.settings.server.reply_chars - reply_chars) if reply_chars else 0
        return max(LEAST_BUDGET, self.budget - lowered_by)

    def again(self, **changed: object) -> NextCall:
        """This call with some arguments changed. None removes one."""
        arguments = {**self.request, **changed}
        return NextCall(self.tool, {name: value for name, value in arguments.items() if value is not None})

    def other(self, tool: str, **arguments: object) -> NextCall:
        project = {"project": self.request["project"]} if "project" in self.request else {}
        return NextCall(tool, {**project, **arguments})


A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class Tool(Generic[A, R]):
    name: str
    description: str
    permission: Permission | None  # None: any will do.
    arguments: type[A]
    result: type
    run: Callable[[Call, A], R]
    takes_project: bool
    acts: bool  # It may change something, so its attempt is on record first.


def tool(
    permission: Permission | None, *, takes_project: bool = True, only_looks: bool = False
) -> Callable[[Callable[[Call, A], R]], Tool[A, R]]:
    """Makes a tool of a function: its name, its docstring, and the types of `args` and of its result."""

    def define(run: Callable[[Call, A], R]) -> Tool[A, R]:
        types = inspect.get_annotations(run)
        description = " ".join((run.__doc__ or "").split())
        acts = permission in ACTING and not only_looks
        return Tool(
            run.__name__, description, permission, types["args"], types["return"], run, takes_project, acts
        )

    return define
