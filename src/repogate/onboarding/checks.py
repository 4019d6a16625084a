"""What `repogate doctor` looks at. Every failed check names its fix."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from repogate.access import Permission
from repogate.auth.grants import Grants
from repogate.config.commands import CommandSettings
from repogate.errors import Refusal, SetupError
from repogate.host_paths import canonical
from repogate.run.commands import command_line, environment
from repogate.run.mounts import is_system
from repogate.tools.site import Project, Site

_OLDEST_GIT = (2, 34)


class Check(NamedTuple):
    subject: str
    is_ok: bool
    detail: str


def _check(subject: str, look: Callable[..., str], *args: object) -> Check:
    try:
        return Check(subject, True, look(*args))
    except Refusal as refusal:
        return Check(subject, False, refusal.message)
    except SetupError as error:
        return Check(subject, False, str(error))
    except OSError as error:
        return Check(
            subject, False, f"{error.filename or 'A file'}: {error.strerror}. Check its owner and free space."
        )


def run_checks(site: Site) -> Iterator[Check]:
    file = site.host.config_file
    yield Check(
        "config",
        True,
        str(file) if file.exists() else "none, so the current folder is served. To add one: repogate init",
    )
    yield _check("git", _git, site)
    yield _check("state", _state, site)
    yield _check("sandbox", _sandbox, site)
    for alias, settings in site.settings.projects.items():
        opened = _check(alias, _repository, site, alias)
        yield opened
        if not opened.is_ok:
            continue
        project = site.project(alias)
        yield _check(f"{alias}: index", _index, site, project)
        if Permission.RUN in settings.permissions:
            yield _check(f"{alias}: run", _runnable, project)
            for name, command in settings.commands.items():
                yield _check(f"{alias}: {name}", _command, site, project, command)
        if Permission.SYNC in settings.permissions:
            yield _check(f"{alias}: sync", _sync, site, project)


def _git(site: Site) -> str:
    version = site.git.version()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise SetupError(f"git {version} is too old. Install 2.34 or later.")
    return version


def _state(site: Site) -> str:
    folder = site.host.state
    if problem := site.audit.check():
        raise SetupError(
            f"The audit log cannot be written: {problem}. Make {folder}/audit a folder of yours, on a disk with room."
        )
    count, broken = site.audit.verify()
    if broken:
        raise SetupError(
            f"The audit chain is broken at {broken}. Keep {folder}/audit as evidence, by moving it away."
        )
    for database in (site.journal.database, site.runner.store.database, Grants(folder).database):
        damaged = SetupError(f"{database.path} is damaged. Restore it, or move it away to start anew.")
        try:
            verdicts = database.rows("PRAGMA quick_check")
        except Refusal as refusal:
            if re.search("SQLITE_(NOTADB|CORRUPT)", refusal.message):
                raise damaged from None
            raise
        if any(row[0] != "ok" for row in verdicts):
            raise damaged
    return f"{folder}, {count:,} audit records"


def _sandbox(site: Site) -> str:
    if not (state := site.sandbox_state()).startswith("ok"):
        raise SetupError(state)
    return state.removeprefix("ok").strip(" ()") or "its self-test holds"


def _repository(site: Site, alias: str) -> str:
    project = site.project(alias)
    project.worktree.listing()
    root = project.settings.root
    return f"{root} (no git repository)" if project.worktree.finder().find() is None else str(root)


def _index(site: Site, project: Project) -> str:
    cache = next(folder for folder in (site.host.cache, *site.host.cache.parents) if folder.exists())
    if site.settings.index.enabled and not (cache.is_dir() and os.access(cache, os.W_OK)):
        raise SetupError(f"{cache} cannot be written. Make it a folder of yours, or set XDG_CACHE_HOME.")
    slower = "" if project.workspace.watcher.is_live else "; without inotify, so each call walks the tree"
    return project.index.state() + slower


def _runnable(project: Project) -> str:
    settings = project.settings
    if not settings.commands:
        raise SetupError(f"No command is configured. Run: repogate init {shlex.quote(str(settings.root))}")
    if missing := [path for path in (*settings.sandbox.read, *settings.sandbox.write) if not path.exists()]:
        raise SetupError(f"{missing[0]} does not exist. Create it, or take it out of the sandbox table.")
    if settings.sandbox.enabled and os.geteuid() == 0 and settings.root.stat().st_uid != 0:
        raise SetupError(
            "The project is another user's, whom root cannot be in a sandbox. Run repogate as its owner."
        )
    return "set to use the sandbox" if settings.sandbox.enabled else "unconfined, as sandbox.enabled is false"


def _command(site: Site, project: Project, command: CommandSettings) -> str:
    """It is looked for, not run."""
    root, sandbox = project.settings.root, project.settings.sandbox
    search_path = environment(command, site.host, site.settings, is_trusted=True)["PATH"]
    if (found := shutil.which(command_line(command, root, ())[0], path=search_path)) is None:
        if "/" in command.argv[0]:
            raise SetupError(
                f"{command.argv[0]} is not there. Install the project's dependencies, or correct argv."
            )
        raise SetupError(
            f"{command.argv[0]} is not installed, or not on the command's PATH. Install it, or set env.PATH."
        )
    shown = [root, *(form for path in (*sandbox.read, *sandbox.write) for form in (path, canonical(path)))]
    for path in (canonical(found), Path(found)):
        if sandbox.enabled and not (is_system(path) or any(map(path.is_relative_to, shown))):
            raise SetupError(
                f"{path} is outside the sandbox. Run repogate init again, or add its installation to sandbox.read."
            )
    return found


def _sync(site: Site, project: Project) -> str:
    """The remote is not contacted."""
    if (sync := project.settings.sync) is None:
        raise SetupError(f"No remote is pinned. Add [projects.{project.alias}.sync] with url and branch.")
    if sync.token_env and not site.host.env.get(sync.token_env, "").strip():
        raise SetupError(f"{sync.token_env} (sync.token_env) is not set. Set it where the server is started.")
    if sync.ca_file and not sync.ca_file.is_file():
        raise SetupError(f"{sync.ca_file} does not exist. Correct sync.ca_file.")
    return f"{sync.branch} from {sync.url}"
