"""A folder's entry for the config file."""

import os
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from repogate.access import Permission, in_order
from repogate.config.file import parse_settings
from repogate.config.host import Host
from repogate.config.selection import alias_for
from repogate.config.settings import ProjectSettings, Settings
from repogate.host_paths import canonical
from repogate.onboarding.detect import Detector, Proposal
from repogate.onboarding.files import update_text
from repogate.onboarding.toolchains import Toolchains
from repogate.workspace.policy import Policy
from repogate.workspace.root import Workspace


@dataclass
class Findings:
    commands: list[Proposal] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # Each a sentence.


def examine(root: Path, host: Host) -> Findings:
    with closing(Workspace(ProjectSettings(root=root, hard_links=True), Policy(), watch=False)) as workspace:
        detector = Detector(workspace)
        proposals = detector.proposals()
    findings, toolchains = Findings(), Toolchains(host, root)
    for each in proposals:
        if "/" in each.argv[0]:
            is_found = toolchains.add_interpreter(root / f"{detector.venv}/bin/python")
            why = f"{detector.venv} leads to no Python installation. Make it again"
        else:
            is_found = toolchains.add_program(each.argv[0])
            why = f"{each.argv[0]} is not on PATH. Install it"
        if is_found:
            findings.commands.append(each)
            for program in each.also_needs:
                toolchains.add_program(program)
        else:
            findings.left_out.append(f"{each.name}: {why}, then run repogate init again.")
    for each in findings.commands:
        own = [f"{root}/{detector.venv}/bin"] * ("/" in each.argv[0])
        each.env = {**each.env, **toolchains.env, "PATH": os.pathsep.join([*own, *toolchains.search_path()])}
    findings.read = [_from_home(folder, host) for folder in toolchains.folders]
    return findings


def _from_home(path: Path, host: Host) -> str:
    return f"~/{path.relative_to(host.home)}" if path.is_relative_to(host.home) else str(path)


def alias_in(settings: Settings, root: Path) -> str:
    """The one that the folder has, or a free one."""
    for alias, project in settings.projects.items():
        if canonical(project.root) == root:
            return alias
    names = (alias_for(root) + f"-{number}" * (number > 1) for number in range(1, len(settings.projects) + 2))
    return next(name for name in names if name not in settings.projects)


def record(
    host: Host, alias: str, root: Path, permissions: Collection[Permission], findings: Findings
) -> bool:
    """Only adds: what the entry already says stays. Whether the file changed."""

    def change(text: str) -> str:
        document = tomlkit.parse(text)
        project = _table(_table(document, "projects"), alias)
        project.setdefault("root", _from_home(root, host))
        _extend(project, "permissions", [each.value for each in in_order(permissions)])
        for each in findings.commands:
            if each.name not in project.get("commands", ()):
                command = _table(_table(project, "commands"), each.name)
                command["argv"] = each.argv
                if each.args:
                    command["args"] = tomlkit.string(each.args, literal=True)
                command["env"] = tomlkit.inline_table()
                command["env"].update(each.env)
        if findings.read:
            _extend(_table(project, "sandbox"), "read", findings.read)
        parse_settings(text := document.as_string(), host.config_file, host.home)
        return text

    return update_text(host.config_file, change)


def _table(outer: Any, key: str) -> Any:
    if key not in outer:
        outer[key] = {}
    return outer[key]


def _extend(table: Any, key: str, values: list[str]) -> None:
    if key not in table:
        table[key] = values
    table[key].extend([value for value in values if value not in table[key]])
