"""git_status."""

from dataclasses import dataclass

from repogate.access import Permission
from repogate.git.status import Status
from repogate.tools.cursors import ListCursor, cursor_number
from repogate.tools.tool import Arguments, Call, Page, ProjectPath, tool
from repogate.tools.wording import clipped
from repogate.workspace.paths import show


@dataclass
class DirtyFile:
    path: ProjectPath
    old_path: ProjectPath | None
    code: str
    is_denied: bool

    def render(self) -> str:
        renamed = f"\tfrom {show(self.old_path)}" if self.old_path else ""
        return f"{self.code} {show(self.path)}{renamed}" + ("\tdenied" if self.is_denied else "")


@dataclass(kw_only=True)
class Branch(Page):
    branch: str | None
    head: str | None
    upstream: str | None
    ahead: int | None
    behind: int | None
    operation: str | None
    files: list[DirtyFile]

    def render(self) -> str:
        return "\n".join([f"// {describe_branch(self)}", *(file.render() for file in self.files)])


def describe_branch(status: Branch | Status) -> str:
    name = f"On {clipped(show(status.branch), 150)}" if status.branch else "Detached"
    facts = [f"{name} at {status.head[:12]}" if status.head else f"{name}, no commit yet"]
    if status.upstream:
        distance = "is gone" if status.ahead is None else f"ahead {status.ahead}, behind {status.behind}"
        facts.append(f"upstream {clipped(show(status.upstream), 150)} {distance}")
    if status.operation:
        facts.append(f"{status.operation} in progress")
    return "; ".join(facts)


class GitStatus(Arguments):
    cursor: str | None = None


@tool(Permission.GIT)
def git_status(call: Call, args: GitStatus) -> Branch:
    """Branch, upstream, operation in progress, and changed files as in `git status --short`."""
    status = call.project.statuses.current()
    result = Branch(**{**vars(status), "files": []})
    room, denies = call.budget - len(result.render()), call.project.worktree.denies
    cursor = ListCursor(file.path for file in status.files)
    first = cursor_number(cursor.read(args.cursor))
    for index, file in enumerate(status.files[first:], first):
        is_denied = denies(file.path.removesuffix("/")) or bool(file.old_path and denies(file.old_path))
        entry = DirtyFile(file.path, file.old_path, file.code, is_denied)
        if (room := room - len(entry.render()) - 1) < 0 and result.files:
            result.notes.append(f"{len(status.files) - index} more files did not fit.")
            result.continue_at(cursor.at(index), call)
            break
        result.files.append(entry)
    if not status.files:
        result.notes.append("Clean.")
    return result
