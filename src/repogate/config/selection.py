"""Decides which projects are served, from flags, environment and the config file."""

import os
import re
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


def select(selection: Selection, host: Host, written: Settings | None = None) -> Settings:
    """The finished settings: only the chosen projects, each with a canonical root."""
    settings = written or read_config(selection, host)
    projects: dict[str, ProjectSettings] = {}
    for alias, project, source in _candidates(selection, settings, host):
        root = checked_root(project.root, source, host.home)
        if twin := next((name for name, other in projects.items() if other.root == root), None):
            raise SetupError(f"{source}: {root} is already served as {twin}. Name each folder once.")
        if alias in projects:
            raise SetupError(f"{source}: two folders would be called {alias}. Name them in the config file.")
        granted = project.permissions | (
            {Permission.READ, Permission.WRITE} if selection.as_operator else set()
        )
        permissions = granted & READ_ONLY if selection.read_only else granted
        if Permission.SYNC in permissions and project.sync and not os.path.lexists(root / ".git"):
            raise SetupError(
                f'{source}: sync needs the top folder of a repository. Name that, or remove "sync".'
            )
        projects[alias] = project.model_copy(update={"root": root, "permissions": permissions})
    structured = selection.structured or settings.server.structured
    server = settings.server.model_copy(
        update={"structured": structured, "watch": settings.server.watch and not selection.is_brief}
    )
    index = settings.index.model_copy(
        update={"background": settings.index.background and not selection.is_brief}
    )
    return settings.model_copy(update={"projects": projects, "server": server, "index": index})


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
        root = checked_root(folder, source, host.home)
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
    try:
        root = canonical(folder)
    except (OSError, ValueError):  # The current folder is gone, or the name holds a NUL.
        root = None
    if root is None or not os.path.isdir(root):
        raise SetupError(f"{source}: {folder} is not a folder. Correct the path, or mount its disk.")
    if canonical(home).is_relative_to(root):
        raise SetupError(
            f"{source}: {root} is too wide to serve. Name one project's folder, as in --repo DIR."
        )
    return root
