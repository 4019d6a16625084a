"""list_projects, health_check and get_project."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from repogate import __version__
from repogate.access import Permission, in_order
from repogate.errors import Refusal
from repogate.git.log import read_log
from repogate.run.commands import describe_rule
from repogate.tools.history import LoggedCommit, logged
from repogate.tools.listing import children
from repogate.tools.site import Project
from repogate.tools.status import describe_branch
from repogate.tools.tool import Arguments, Call, ProjectPath, Result, tool
from repogate.tools.wording import clipped, some_of
from repogate.workspace.paths import show

_GUIDE = re.compile(
    r"(?i)(readme|contributing)(\.\w+)?|(.*/)?(agents|claude|gemini)\.md|\.cursorrules|\.cursor/rules/.*"
    r"|\.github/(copilot-instructions|contributing)\.md"
)
_BUILD_FILE = re.compile(r"Makefile|.*\.(toml|json|mod|build|gradle|xml)|CMakeLists\.txt|setup\.py")
_GUIDE_ENDINGS = (".md", ".MD", ".mdc")


@dataclass
class ProjectEntry:
    alias: str
    description: str
    permissions: list[Permission]

    def render(self) -> str:
        description = f": {clipped(show(self.description), 300)}" if self.description else ""
        return f"{self.alias} ({', '.join(self.permissions)}){description}"


@dataclass(kw_only=True)
class Projects(Result):
    projects: list[ProjectEntry]

    def render(self) -> str:
        return "\n".join(project.render() for project in self.projects) or "No project is open to you."


@tool(None, takes_project=False)
def list_projects(call: Call, args: Arguments) -> Projects:
    """The projects served, and what you may do in each."""
    settings = call.site.settings.projects
    rights = call.site.rights(call.caller)
    return Projects(
        projects=[
            ProjectEntry(alias, settings[alias].description, in_order(rights[alias])) for alias in rights
        ]
    )


@dataclass(kw_only=True)
class Health(Result):
    status: Literal["ok", "degraded"]
    version: str
    config: str
    audit: str
    git: str
    sandbox: str
    index: str

    def render(self) -> str:
        parts = {name: state for name, state in vars(self).items() if isinstance(state, str)}
        return "\n".join(f"{name}: {state}" for name, state in parts.items())


@tool(None, takes_project=False)
def health_check(call: Call, args: Arguments) -> Health:
    """The server's version and the state of its parts."""
    audit_problem = call.site.audit.check()
    try:
        git = f"ok ({call.site.git.version()})"
    except Refusal as refusal:
        git = refusal.message
    audit = f"cannot be written: {audit_problem}" if audit_problem else "ok"
    sandbox = call.site.sandbox_state()
    searched = [
        alias for alias, rights in call.site.rights(call.caller).items() if Permission.SEARCH in rights
    ]
    index = "; ".join(f"{alias} {call.site.project(alias).index.state()}" for alias in searched) or "not used"
    problem = call.site.config.problem
    config = f"broken, so the last good one is in use. {show(problem)}" if problem else "ok"
    healthy = all(part.startswith("ok") for part in (config, audit, git, sandbox))
    return Health(
        status="ok" if healthy else "degraded",
        version=__version__,
        config=config,
        audit=audit,
        git=git,
        sandbox=sandbox,
        index=index,
    )


@dataclass(kw_only=True)
class Overview(Result):
    project: ProjectEntry
    git: str | None = None
    branch: str | None = None
    dirty: dict[str, int] = field(default_factory=dict)
    commits: list[LoggedCommit] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)
    file_count: int | None = None
    languages: dict[str, int] = field(default_factory=dict)  # Files by extension.
    folders: dict[ProjectPath, int] = field(default_factory=dict)
    top_files: list[ProjectPath] = field(default_factory=list)
    guides: list[ProjectPath] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)

    def render(self) -> str:
        dirty = ", ".join(f"{count} {kind}" for kind, count in self.dirty.items())
        sections = {
            "Git": self.git and f"{self.git}{f'; {dirty}' if dirty else ''}",
            "Commits": "".join(f"\n {clipped(commit.render(), 120)}" for commit in self.commits),
            "Branches": some_of([show(name) for name in self.branches], 200),
            f"{self.file_count} files": some_of(
                [f"{n} {show(kind)}" for kind, n in self.languages.items()], 120
            ),
            "Folders": some_of([f"{show(name)}/ {count}" for name, count in self.folders.items()], 450),
            "Top files": some_of([show(path) for path in self.top_files], 250),
            "Read first": some_of([show(path) for path in self.guides], 200),
            "Commands": "".join(f"\n {name}: {facts}" for name, facts in self.commands.items()),
        }
        lines = (f"{title}: {text}".replace(" \n", "\n") for title, text in sections.items() if text)
        return "\n".join([self.project.render(), *lines])


@tool(None)
def get_project(call: Call, args: Arguments) -> Overview:
    """Start here: branch, recent commits, layout, guides to read and commands to run."""
    project = call.project
    result = Overview(
        project=ProjectEntry(project.alias, project.settings.description, in_order(call.rights))
    )
    if Permission.GIT in call.rights:
        try:
            _add_history(result, project)
        except Refusal as refusal:
            result.git = refusal.message
    if Permission.READ in call.rights:
        _add_layout(result, project.worktree.listing().paths)
    if Permission.RUN in call.rights:
        for name, command in project.settings.commands.items():
            # An argv may hold a host path, or a secret.
            about = command.description or os.path.basename(command.argv[0])
            result.commands[name] = f"{clipped(show(about), 100)}; {describe_rule(command)}"
    return result


def _add_history(result: Overview, project: Project) -> None:
    status, repository = project.statuses.current(), project.repository()
    codes = [file.code for file in status.files]
    dirty = {
        "staged": sum(code[0] not in " ?" for code in codes),
        "modified": sum(code[1] not in " ?" for code in codes),
        "untracked": codes.count("??"),
    }
    result.git = describe_branch(status) + ("" if codes else "; clean")
    result.branch = status.branch
    result.dirty = {kind: count for kind, count in dirty.items() if count}
    if status.head:
        result.commits = [logged(entry) for entry in read_log(repository, status.head, limit=5)]
        result.branches = repository.branches(8)


def _add_layout(result: Overview, paths: list[str]) -> None:
    top = list(children(paths, ""))
    folders = sorted((entry for entry in top if entry.file_count), key=lambda entry: -(entry.file_count or 0))
    endings = Counter(path[path.rfind(".") :] for path in paths if "." in path)
    result.file_count = len(paths)
    result.languages = dict([item for item in endings.most_common(30) if "/" not in item[0]][:8])
    result.folders = {entry.path: entry.file_count or 0 for entry in folders[:40]}
    files = [entry.path for entry in top if entry.type == "file"]
    guides = (path for path in paths if "/" not in path or path.endswith(_GUIDE_ENDINGS))
    result.guides = sorted(filter(_GUIDE.fullmatch, guides), key=lambda path: path.count("/"))[:20]
    others = sorted(set(files) - set(result.guides), key=lambda name: (name.startswith("."), name))
    result.top_files = [name for name in others if len(others) <= 40 or _BUILD_FILE.fullmatch(name)][:40]
