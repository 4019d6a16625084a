"""git_log and git_blame."""

from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice

from pydantic import Field, PositiveInt

from repogate.access import Permission
from repogate.errors import Code, Refusal
from repogate.git.blame import Origin, blame
from repogate.git.log import LogEntry, read_log
from repogate.git.repository import Repository
from repogate.snapshot.base import Snapshot
from repogate.tools.cursors import cursor_number
from repogate.tools.excerpt import numbered, take_excerpt
from repogate.tools.site import Project
from repogate.tools.tool import Arguments, Call, Page, ProjectPath, Ref, Result, tool
from repogate.tools.wording import clipped
from repogate.workspace.paths import is_within, lineage, parse, show, split
from repogate.workspace.policy import denial
from repogate.workspace.text import Content

_MOST_COMMITS = 200
_SHORT_SHA = 12


def _byline(sha: str, date: str, author: str, subject: str) -> str:
    return f"{sha[:_SHORT_SHA]} {date[:10]} {clipped(show(author), 60)}: {clipped(show(subject), 200)}"


@dataclass
class LoggedCommit:
    sha: str
    subject: str
    author: str
    date: str

    def render(self) -> str:
        return _byline(self.sha, self.date, self.author, self.subject)


def logged(entry: LogEntry) -> LoggedCommit:
    return LoggedCommit(entry.sha, clipped(entry.subject, 1000), clipped(entry.author, 200), entry.date)


@dataclass(kw_only=True)
class Log(Page):
    ref: str | None
    commits: list[LoggedCommit]

    def render(self) -> str:
        header = [f"// from {self.ref}"] if self.ref else []
        return "\n".join(header + [commit.render() for commit in self.commits])


class GitLog(Arguments):
    ref: str | None = Field(None, description="Default HEAD")
    base: str | None = Field(None, description="Leave out commits that this has")
    path: str = ""
    grep: str | None = Field(None, description="Text in the message", pattern=r"^[^\x00]*$")
    pickaxe: str | None = Field(
        None, description="Text that the commit adds or removes", pattern=r"^[^\x00]*$"
    )
    reverse: bool = Field(False, description="Oldest first")
    limit: PositiveInt = Field(20, description=f"Default 20, at most {_MOST_COMMITS}")
    cursor: str | None = None


@tool(Permission.GIT)
def git_log(call: Call, args: GitLog) -> Log:
    """List commits, newest first."""
    project, path = call.project, parse(args.path)
    repository = project.repository()
    head = repository.resolve(args.ref) if args.ref else repository.find_commit("HEAD")
    if head is None:
        return Log(ref=None, commits=[], notes=["No commit yet."])
    if project.worktree.policy.denies_folder(path) or (
        path and _hides(project.commit(repository, head), path)
    ):
        raise denial(path)
    base = repository.resolve(args.base) if args.base else None
    skip, limit = cursor_number(args.cursor), min(args.limit, _MOST_COMMITS)
    filters = {"grep": args.grep, "pickaxe": args.pickaxe, "base": base}
    entries = read_log(repository, head, path=path, reverse=args.reverse, limit=skip + limit + 1, **filters)
    result, room = Log(ref=head, commits=[]), call.budget - 80
    with closing(entries):
        visible = (entry for entry in entries if not args.pickaxe or _hits(project, repository, entry, path))
        once_each = (next(same) for _, same in groupby(visible, lambda entry: entry.sha))
        for entry in islice(once_each, skip, None):
            commit = logged(entry)
            room -= len(commit.render()) + 1
            if result.commits and (room < 0 or len(result.commits) == limit):
                result.continue_at(str(skip + len(result.commits)), call, ref=head, base=base)
                break
            result.commits.append(commit)
            if args.pickaxe and len(result.commits) == limit:  # To learn of one more could take all history.
                result.continue_at(str(skip + limit), call, ref=head, base=base)
                break
    if not result.commits:
        note = "No further commit matches." if skip else "No commit matches."
        if args.grep or args.pickaxe or path:
            note += " grep, pickaxe and path are literal, and path is from the root."
        result.notes.append(note)
    if not result.next_cursor and repository.is_shallow:
        result.notes.append("This clone is shallow: older commits are missing.")
    return result


def _hides(snapshot: Snapshot, path: str) -> bool:
    """A denied name may be a folder that holds allowed files, such as src under allow = ["src/**"]."""
    return snapshot.denies(path) and not snapshot.listing(path).paths


def _hits(project: Project, repository: Repository, entry: LogEntry, folder: str) -> bool:
    """Whether the pickaxe hit a file that the caller may see, under both its names and on both sides."""
    sides = [project.commit(repository, sha) for sha in (entry.sha, *entry.parents[:1])]
    return any(is_within(name, folder) for name in entry.names) and not any(
        side.denies(name) for side in sides for name in entry.names
    )


@dataclass
class Run:
    start_line: int
    end_line: int
    lines: list[str]
    sha: str | None = None
    author: str | None = None
    date: str | None = None
    subject: str | None = None

    def render(self, seen: set[str]) -> str:
        """A commit is described the first time only."""
        if self.sha is None or self.sha in seen:
            heading = (self.sha or "uncommitted")[:_SHORT_SHA]
        else:
            seen.add(self.sha)
            heading = _byline(self.sha, self.date or "", self.author or "", self.subject or "")
        return f"{heading}\n{numbered(self.lines, self.start_line)}"


@dataclass(kw_only=True)
class Blame(Result):
    path: ProjectPath
    ref: str | None
    total_lines: int
    runs: list[Run]

    def render(self) -> str:
        seen: set[str] = set()
        header = f"// {show(self.path)}{f' at {self.ref}' if self.ref else ''}: {self.total_lines} lines"
        return "\n".join([header, *(run.render(seen) for run in self.runs)])


class GitBlame(Arguments):
    path: str
    start_line: PositiveInt = 1
    end_line: PositiveInt | None = None
    ref: Ref = None


@tool(Permission.GIT)
def git_blame(call: Call, args: GitBlame) -> Blame:
    """Lines of a file, under the commit that last changed them. A line range is faster."""
    snapshot = call.snapshot(args.ref)
    path = snapshot.locate_file(args.path)
    repository, name = (call.project.repository(), path) if snapshot.ref else _owner(call.project, path)
    most_bytes = call.site.settings.limits.file_bytes
    with snapshot.read(path) as content:
        if content.size > most_bytes:
            raise Refusal(
                Code.TOO_LARGE, f"The file is over limits.file_bytes ({most_bytes:,}). Use git_log."
            )
        data = content.whole()
    room = call.budget - len(show(path)) - 100
    # Git's time grows with the lines asked for, so ask for about as many as will fit beside their commits.
    excerpt = take_excerpt(
        path, Content(len(data), data), snapshot, room * 2 // 3, args.start_line, args.end_line
    )
    first, last = excerpt.start_line, excerpt.end_line
    result = Blame(path=path, ref=snapshot.ref, total_lines=excerpt.total_lines, runs=[])
    if not excerpt.lines:
        return result
    if snapshot.ref or (name in repository.tracked().paths and repository.find_commit("HEAD")):
        origins = blame(repository, name, snapshot.ref or data, first, last)
    else:
        origins = [Origin(first, last, None, "", "", "", path)]
    seen: set[str] = set()
    for origin in origins:
        run = _run(origin, excerpt.lines[origin.start_line - first : origin.end_line - first + 1])
        if (room := room - len(run.render(seen)) - 1) < 0 and result.runs:
            break
        result.runs.append(run)
    if excerpt.resume and excerpt.resume[1]:
        result.notes.append(f"Line {first} is cut short; read_file has the rest.")
    if (reached := result.runs[-1].end_line) < min(args.end_line or result.total_lines, result.total_lines):
        result.next_call = call.again(ref=snapshot.ref, start_line=reached + 1)
    return result


def _owner(project: Project, path: str) -> tuple[Repository, str]:
    """The innermost repository that holds a working file, such as a submodule, and the file's name in it."""
    for folder in reversed([*lineage(split(path)[0])]):
        if project.workspace.status(f"{folder}/.git"):
            return project.worktree.finder(folder).require(), path.removeprefix(f"{folder}/")
    return project.repository(), path


def _run(origin: Origin, lines: list[str]) -> Run:
    run = Run(origin.start_line, origin.end_line, lines, origin.sha)
    if origin.sha:
        run.author, run.date = clipped(origin.author, 200), origin.date
        run.subject = (
            "(before the file came into this project)" if origin.path is None else origin.subject[:1000]
        )
    return run
