"""git_fetch and git_sync_fast_forward."""

from contextlib import closing
from dataclasses import dataclass, field

from pydantic import Field

from repogate.access import Permission
from repogate.edit.protection import Protection
from repogate.errors import Code, Refusal
from repogate.git.fast_forward import check_checkout, fast_forward
from repogate.git.fetch import Fetcher
from repogate.git.log import read_log
from repogate.git.objects import SUBMODULE_MODE
from repogate.git.repository import Repository
from repogate.tools.history import LoggedCommit, logged
from repogate.tools.site import Project
from repogate.tools.tool import Arguments, Call, ProjectPath, Result, tool
from repogate.tools.wording import counted, some_of
from repogate.workspace.paths import show

_MOST_COMMITS = 20


def _remote(project: Project) -> tuple[Fetcher, Repository]:
    if project.fetcher is None:
        raise Refusal(
            Code.SYNC_REFUSED, f"No remote is pinned. The operator can set projects.{project.alias}.sync.url."
        )
    repository = project.repository()
    if repository.prefix:
        raise Refusal(
            Code.SYNC_REFUSED, "The project is not the top of its repository. The operator must pull by hand."
        )
    return project.fetcher, repository


@dataclass(kw_only=True)
class Arrival(Result):
    ref: str
    sha: str
    previous: str | None
    commits: list[LoggedCommit] = field(default_factory=list)
    guarded: list[ProjectPath] = field(default_factory=list)  # Incoming, and denied or write-protected.

    def render(self) -> str:
        was = f"was {self.previous[:12]}" if self.previous else "new"
        if self.previous == self.sha:
            was = "up to date"
        return "\n".join(
            [f"// {show(self.ref)} is at {self.sha} ({was})", *(commit.render() for commit in self.commits)]
        )


def _arrival(call: Call, repository: Repository, ref: str, sha: str, previous: str | None) -> Arrival:
    """With the commits since `previous`; for a new ref, those that the checkout lacks."""
    result = Arrival(ref=ref, sha=sha, previous=previous)
    if previous != sha and Permission.GIT in call.rights:
        base = previous or (repository.find_commit("HEAD") if ref.startswith("refs/") else None)
        most = max(1, min(_MOST_COMMITS, call.budget // 400))
        with closing(read_log(repository, sha, base=base, limit=most + 1)) as entries:
            result.commits = [logged(entry) for entry in entries]
        if result.commits[most:]:
            del result.commits[most:]
            result.next_call = call.other(
                "git_log", ref=sha, **{"base": base} if base else {}, cursor=str(most)
            )
    return result


class GitFetch(Arguments):
    ref: str | None = Field(None, description="Such as pull/7/head, if allowed; default: the pinned branch")


@tool(Permission.SYNC)
def git_fetch(call: Call, args: GitFetch) -> Arrival:
    """Fetch from the pinned remote, leaving the checkout as it is."""
    fetcher, repository = _remote(call.project)
    fetched = fetcher.fetch(repository, args.ref)
    result = _arrival(call, call.project.repository(), fetched.ref, fetched.sha, fetched.previous)
    if fetched.was_rewritten:
        result.notes.append("Its history was rewritten.")
    return result


class GitSyncFastForward(Arguments):
    keep_changes: bool = Field(False, description="Go ahead beside uncommitted work")


@tool(Permission.SYNC)
def git_sync_fast_forward(call: Call, args: GitSyncFastForward) -> Arrival:
    """Fetch the pinned branch, and fast-forward its checkout."""
    project = call.project
    fetcher, repository = _remote(project)
    check_checkout(project.statuses.current(), fetcher.sync.branch, keep_changes=args.keep_changes)
    fetched = fetcher.fetch(repository, None)
    with project.engine.drafting() as draft:
        repository, status = project.repository(), project.statuses.current()
        check_checkout(status, fetcher.sync.branch, keep_changes=args.keep_changes)
        incoming = (
            [] if status.head == fetched.sha else fast_forward(repository, draft.writer, status, fetched)
        )
    result = _arrival(call, repository, fetcher.sync.branch, fetched.sha, status.head)
    protection = Protection(project.worktree, project.settings.unprotect)
    for change in incoming:
        try:
            protection.check(change.path)
        except Refusal:
            result.guarded.append(change.path)
    if incoming:
        result.notes.append(f"{counted(len(incoming), 'file')} changed.")
    if any(change.new.mode == SUBMODULE_MODE for change in incoming):
        result.notes.append("Submodules stay where they were until the operator runs git submodule update.")
    if result.guarded:
        result.notes.append(
            f"Denied or write-protected among them: {some_of([*map(show, result.guarded)], 300)}"
        )
    return result
