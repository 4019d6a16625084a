"""What is being served: the projects, and the services that they share."""

import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial

from repogate.access import LOCAL, Caller, Permission
from repogate.audit.log import AuditLog
from repogate.config.host import Host
from repogate.config.live import LiveSettings
from repogate.config.settings import ProjectSettings, Settings
from repogate.edit.engine import Engine
from repogate.edit.journal import Journal
from repogate.errors import Code, Refusal
from repogate.git.fetch import Fetcher
from repogate.git.repository import Git, Repository
from repogate.host_paths import canonical
from repogate.run.order import Order
from repogate.run.runner import Runner
from repogate.scratch import Scratch
from repogate.search.index.service import Index
from repogate.search.symbols import Parser
from repogate.snapshot.commit import Commit, commit_snapshot
from repogate.snapshot.statuses import Statuses
from repogate.snapshot.survey import Surveyor
from repogate.snapshot.worktree import Worktree
from repogate.workspace.globs import Globs
from repogate.workspace.policy import Policy
from repogate.workspace.root import Workspace

_TEST_FILES = (
    "{test,tests,t,spec,specs,__tests__,testdata,e2e}/",
    "{test_*,conftest}.py",
    "*{_test,_spec,.test,.spec}.*",
    "*{Test,Tests}.{java,kt,cs,php,swift}",
)
_CONFINING = (
    "root",
    "deny",
    "allow",
    "unprotect",
    "sandbox",
    "mask_keys",
    "hard_links",
    "nested_mounts",
    "trusted_git_dirs",
)


class Project:
    def __init__(self, alias: str, settings: ProjectSettings, site: "Site") -> None:
        self.alias = alias
        self.settings = settings
        self.basis = _basis(settings, site)
        hidden = _hidden(settings, site)
        self.workspace = Workspace(
            settings, Policy(settings.deny, settings.allow, hidden), watch=site.settings.server.watch
        )
        self.worktree = Worktree(self.workspace, site.git, settings.trusted_git_dirs)
        self.engine = Engine(self.worktree, site.journal, site.settings.limits, settings.unprotect)
        self.surveyor = Surveyor(self.worktree)
        self.fetcher = Fetcher(settings.sync, site.host.env) if settings.sync else None
        self.statuses = Statuses(self.worktree)
        self.index = Index(self.worktree, settings, site.settings, site.host)
        self.may_need_recovery = Permission.WRITE in settings.permissions
        # Not a method, so that it can outlive the project. It is safe to call twice.
        self.close = partial(_close, self.index, self.fetcher, self.worktree, self.workspace)

    def repository(self) -> Repository:
        return self.worktree.finder().require()

    def commit(self, repository: Repository, sha: str) -> Commit:
        return commit_snapshot(self.workspace, repository, sha)

    @cached_property
    def test_files(self) -> Globs:
        return Globs([*_TEST_FILES, *self.settings.test_files])


def _close(*parts: Index | Fetcher | Worktree | Workspace | None) -> None:
    for part in filter(None, parts):
        part.close()


def _hidden(settings: ProjectSettings, site: "Site") -> list[str]:
    private = (canonical(path) for path in (*site.host.private, site.git.scratch))
    return [os.path.relpath(path, settings.root) for path in private if path.is_relative_to(settings.root)]


def _basis(settings: ProjectSettings, site: "Site") -> object:
    """All that a project is made from."""
    services = site.settings.model_copy(update={"projects": {}})
    return settings, services, _hidden(settings, site), site.git.launcher.program, site.git.scratch


class Site:
    """Making one touches nothing; each service starts when a call first needs it."""

    def __init__(self, config: LiveSettings, host: Host, audit: AuditLog) -> None:
        self.config = config
        self.settings = config.current
        self.host = host
        self.audit = audit
        self.journal = Journal(host.state)
        self.runner = Runner(host)
        self.parser = Parser()
        self._lock = threading.RLock()
        self._projects: dict[str, Project] = {}
        self._retired: list[tuple[weakref.ref[Project], Callable[[], None]]] = []
        self._closer = ThreadPoolExecutor(1, thread_name_prefix="retire")
        self.offer_changes = 0  # How often the lists of tools and prompts may have changed.
        self._scratch: Scratch | None = None
        self._git: Git | None = None

    @property
    def git(self) -> Git:
        with self._lock:
            self._git = self._git or self._new_git(self.settings)
            return self._git

    def _new_git(self, settings: Settings) -> Git:
        # Systems clean out their temporary folder under a server that has run for days.
        if self._scratch is None or not self._scratch.path.exists():
            self._scratch = Scratch(self.host.temp)
        roots = [project.root for project in settings.projects.values()]
        return Git(self.host, self._scratch.path, roots)

    def refresh(self) -> None:
        """Takes up a changed config file. Calls under way finish with the project as they found it."""
        self.config.refresh()
        if self.config.current is not self.settings or self._retired:
            with self._lock:
                self._take_up(self.config.current)
                self._close_unused()
        # Every time, since a call that was under way at the change may have started a job since.
        self.runner.interrupt(lambda order: not _still_allows(self.settings, order))

    def _take_up(self, settings: Settings) -> None:
        if settings is self.settings:
            return
        # First, as it may fail: the new settings must not count as taken up while old projects still serve.
        if self._git:
            self._git = self._new_git(settings)
        old_offer = self._offer()
        self.settings = settings
        if self._offer() != old_offer:
            self.offer_changes += 1
        for alias, project in list(self._projects.items()):
            if alias not in settings.projects or project.basis != _basis(settings.projects[alias], self):
                self._retired.append((weakref.ref(self._projects.pop(alias)), project.close))
                self._closer.submit(project.close)

    def _offer(self) -> object:
        return self.rights(LOCAL), self.settings.server.structured

    def _close_unused(self) -> None:
        """A call or job that still held a retired project may have started git for it again."""
        for reference, close in list(self._retired):
            if reference() is None:
                self._retired.remove((reference, close))
                self._closer.submit(close)

    def sandbox_state(self) -> str:
        """Starts with "ok" unless commands cannot run."""
        projects = self.settings.projects.values()
        runners = [project for project in projects if Permission.RUN in project.permissions]
        if not any(project.sandbox.enabled for project in runners):
            return "ok (switched off)" if runners else "ok (no project runs commands)"
        try:
            sandbox = self.runner.sandbox([project.root for project in projects])
        except Refusal as refusal:
            return refusal.message
        return "ok (copies only)" if sandbox.overlays == "none" else "ok"

    def rights(self, caller: Caller) -> dict[str, frozenset[Permission]]:
        """The projects that the caller may know of, and what it may do in each."""
        return {
            alias: rights
            for alias, project in self.settings.projects.items()
            if (rights := caller.rights_in(alias, project.permissions))
        }

    def project(self, alias: str) -> Project:
        with self._lock:
            if alias not in self.settings.projects:
                raise Refusal(
                    Code.PROJECT_NOT_FOUND, "The project has just left the config. See list_projects."
                )
            if alias not in self._projects:
                self._projects[alias] = Project(alias, self.settings.projects[alias], self)
            project = self._projects[alias]
        if project.may_need_recovery:
            with suppress(Refusal):  # Reads go on. The next write tries again, and says what is wrong.
                project.engine.recover()
            project.may_need_recovery = False
        return project

    def recover(self) -> None:
        """Settles what a crash left half done, without waiting for a call."""
        for alias, project in self.settings.projects.items():
            if Permission.WRITE in project.permissions and self.journal.database.exists():
                self.project(alias)

    def close(self) -> None:
        self.runner.close()
        self.parser.close()
        self._closer.shutdown()
        with self._lock:
            while self._retired:
                _, close = self._retired.pop()
                close()
            while self._projects:
                self._projects.popitem()[1].close()
            self.journal.database.close()
            if self._scratch:
                self._scratch.close()
            self._scratch = self._git = None


def needed_for_job(*, at_ref: bool) -> set[Permission]:
    return {Permission.RUN, Permission.GIT} if at_ref else {Permission.RUN}


def _still_allows(settings: Settings, order: Order) -> bool:
    """Whether a running job would be started, and confined, in the same way today."""
    needed = needed_for_job(at_ref=order.commit is not None)
    return any(
        needed <= project.permissions
        and all(getattr(project, key) == getattr(order.project, key) for key in _CONFINING)
        and all(project.commands.get(step) == order.project.commands[step] for step in order.steps)
        for project in settings.projects.values()
    )
