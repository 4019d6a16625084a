"""What is being served: the projects, and the services that they share."""

import os
import threading
from contextlib import suppress
from functools import cached_property

from repogate.access import Caller, Permission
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


class Project:
    def __init__(self, alias: str, settings: ProjectSettings, site: "Site") -> None:
        self.alias = alias
        self.settings = settings
        root = settings.root
        private = (canonical(path) for path in (*site.host.private, site.git.scratch))
        hidden = [os.path.relpath(path, root) for path in private if path.is_relative_to(root)]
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

    def repository(self) -> Repository:
        return self.worktree.finder().require()

    def commit(self, repository: Repository, sha: str) -> Commit:
        return commit_snapshot(self.workspace, repository, sha)

    @cached_property
    def test_files(self) -> Globs:
        return Globs([*_TEST_FILES, *self.settings.test_files])

    def close(self) -> None:
        self.index.close()
        if self.fetcher:
            self.fetcher.close()
        self.worktree.close()
        self.workspace.close()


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
        self._scratch: Scratch | None = None
        self._git: Git | None = None

    @property
    def git(self) -> Git:
        with self._lock:
            self._git = self._git or self._new_git()
            return self._git

    def _new_git(self) -> Git:
        self._scratch = self._scratch or Scratch(self.host.temp)
        return Git(
            self.host, self._scratch.path, [project.root for project in self.settings.projects.values()]
        )

    def refresh(self) -> None:
        """Takes up a changed config file. Calls under way finish with the project as they found it."""
        self.config.refresh()
        if self.config.current is self.settings:
            return
        with self._lock:
            old, self.settings = self.settings, self.config.current
            same_services = old.model_copy(update={"projects": {}}) == self.settings.model_copy(
                update={"projects": {}}
            )
            for alias, project in list(self._projects.items()):
                new = self.settings.projects.get(alias)
                if not (same_services and new == project.settings):
                    del self._projects[alias]
                    threading.Thread(target=project.close, name="retire").start()
            self.runner.interrupt(lambda order: not _still_allows(self.settings, order))
            self._git = self._git and self._new_git()

    def sandbox_state(self) -> str | None:
        """None if no project runs commands. Starts with "ok" unless they cannot run."""
        projects = self.settings.projects.values()
        runners = [project for project in projects if Permission.RUN in project.permissions]
        if not any(project.sandbox.enabled for project in runners):
            return "ok (switched off)" if runners else None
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
        with self._lock:
            while self._projects:
                self._projects.popitem()[1].close()
            self.journal.database.close()
            if self._scratch:
                self._scratch.close()
            self._scratch = self._git = None


def _still_allows(settings: Settings, order: Order) -> bool:
    """Whether a running job would be started, and confined, in the same way today."""
    confining = {"root", "deny", "allow", "unprotect", "sandbox", "mask_keys", "hard_links", "nested_mounts"}
    return any(
        Permission.RUN in project.permissions
        and project.commands.get(order.name) == order.command
        and project.model_dump(include=confining) == order.project.model_dump(include=confining)
        for project in settings.projects.values()
    )
