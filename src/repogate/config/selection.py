"""Decides which projects are served, from flags, environment and the config file."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from repogate.access import READ_ONLY, Permission
from repogate.config.file import read_settings
from repogate.config.host import Host
from repogate.config.settings import ALIAS_PATTERN, ProjectSettings, Settings
from repogate.errors import SetupError
from repogate.host_paths import canonical


@dataclass(frozen=True)
class Selection:
    config: Path | None = None
    repos: tuple[Path, ...] = ()
    allow_write: bool = False
    read_only: bool = False
    structured: bool = False
    may_serve_here: bool = True  # The current folder, if nothing names another.
    is_brief: bool = False  # One call, after which watching the tree would have been for nothing.
    as_operator: bool = False  # A person at a terminal, who may write whatever a model may.


def read_config(selection: Selection, host: Host) -> Settings:
    has_file = selection.config or not _is_absent(host.config_file)
    return read_settings(host.config_file, host.home) if has_file else Settings()


def select(
    selection: Selection,
    host: Host,
    settings: Settings,
    check_root: Callable[[Path], None],
    serving: Mapping[str, ProjectSettings],
) -> tuple[Settings, list[str]]:
    """The chosen projects, each with a canonical root; and what is wrong with any.

    A fault in one root must not keep a permission in force, there or elsewhere. So such a project stays at the
    root that it is being served from, with no new permission, or else is left out.
    """
    projects: dict[str, ProjectSettings] = {}
    faults = []
    for alias, project, source in _candidates(selection, settings, host):
        permissions = project.permissions
        if selection.as_operator:
            permissions |= {Permission.READ, Permission.WRITE}
        if selection.read_only:
            permissions &= READ_ONLY
        try:
            check_root(root := checked_root(project.root, source, host.home))
            chosen = project.model_copy(update={"root": root, "permissions": permissions})
            _check_fits(alias, chosen, projects, source)
            projects[alias] = chosen
        except SetupError as fault:
            faults.append(str(fault))
            if (last := serving.get(alias)) and alias not in projects:
                narrowed = {"root": last.root, "permissions": permissions & last.permissions}
                projects[alias] = project.model_copy(update=narrowed)
    structured = selection.structured or settings.server.structured
    server = settings.server.model_copy(
        update={"structured": structured, "watch": settings.server.watch and not selection.is_brief}
    )
    index = settings.index.model_copy(
        update={"background": settings.index.background and not selection.is_brief}
    )
    return settings.model_copy(update={"projects": projects, "server": server, "index": index}), faults


def _check_fits(
    alias: str, project: ProjectSettings, others: Mapping[str, ProjectSettings], source: str
) -> None:
    root = project.root
    if twin := next((name for name, other in others.items() if other.root == root), None):
        raise SetupError(f"{source}: {root} is already served as {twin}. Name each folder once.")
    if alias in others:
        raise SetupError(f"{source}: two folders would be called {alias}. Name them in the config file.")
    if Permission.SYNC in project.permissions and project.sync and not os.path.lexists(root / ".git"):
        raise SetupError(f'{source}: sync needs the top folder of a repository. Name that, or remove "sync".')


def _is_absent(file: Path) -> bool:
    """A broken link or a closed folder is not absence: to go on would drop the file's deny lists."""
    try:
        file.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _candidates(
    selection: Selection, settings: Settings, host: Host
) -> list[tuple[str, ProjectSettings, str]]:
    """Each project's alias and settings, and where it was asked for."""

    def adopt(folder: Path, source: str, alias: str | None = None) -> tuple[str, ProjectSettings, str]:
        root = _resolved(folder, source)
        for name, project in settings.projects.items():
            if os.path.realpath(project.root) == str(root):
                return alias or name, project, source
        permissions = READ_ONLY | {Permission.WRITE} if selection.allow_write else READ_ONLY
        return alias or alias_for(root), ProjectSettings(root=root, permissions=permissions), source

    if selection.repos:
        return [adopt(folder, "--repo") for folder in selection.repos]
    if listed := host.env.get("PROJECTS_CONFIG"):
        return [
            adopt(root, f"PROJECTS_CONFIG: {alias}", alias) for alias, root in _parse_roots(listed).items()
        ]
    if settings.projects or not selection.may_serve_here:
        return [
            (alias, project, f"{host.config_file}: projects.{alias}.root")
            for alias, project in settings.projects.items()
        ]
    return [adopt(Path(), "The current folder")]


def alias_for(root: Path) -> str:
    return "-".join(re.findall(ALIAS_PATTERN, root.name)) or "project"


def _parse_roots(text: str) -> dict[str, Path]:
    example = 'Use JSON such as {"shop": "/absolute/folder"}.'
    try:
        roots = TypeAdapter(dict[str, Path]).validate_json(text)
    except ValidationError:
        raise SetupError(f"PROJECTS_CONFIG is not an object of aliases and folders. {example}") from None
    for alias, root in roots.items():
        if not re.fullmatch(ALIAS_PATTERN, alias):
            raise SetupError(
                f"PROJECTS_CONFIG: {alias!r} is not a valid alias. Use letters, digits, _ and -."
            )
        if not root.is_absolute():
            raise SetupError(f"PROJECTS_CONFIG: the root of {alias} is not an absolute path. {example}")
    if not roots:
        raise SetupError(f"PROJECTS_CONFIG names no project. {example}")
    return roots


def checked_root(folder: Path, source: str, home: Path) -> Path:
    if not os.path.isdir(root := _resolved(folder, source)):
        raise _not_a_folder(folder, source)
    if canonical(home).is_relative_to(root):
        raise SetupError(
            f"{source}: {root} is too wide to serve. Name one project's folder, with --repo DIR or repogate init DIR."
        )
    return root


def _resolved(folder: Path, source: str) -> Path:
    try:
        return canonical(folder)
    except (OSError, ValueError):  # The current folder is gone, or the name holds a NUL.
        raise _not_a_folder(folder, source) from None


def _not_a_folder(folder: Path, source: str) -> SetupError:
    return SetupError(
        f"{source}: {folder} is not a folder. Correct the path, mount its disk, or remove the entry."
    )
