"""A folder's entry for the config file."""

import os
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any

import tomlkit

from repogate.access import Permission, in_order
from repogate.config.file import parse_settings
from repogate.config.host import Host
from repogate.config.selection import alias_for
from repogate.config.settings import ProjectSettings, Settings
from repogate.errors import SetupError
from repogate.host_paths import canonical
from repogate.onboarding import toml
from repogate.onboarding.detect import SYSTEM_PYTHON, Detector, Proposal
from repogate.onboarding.files import update_text
from repogate.onboarding.toolchains import Toolchains
from repogate.workspace.policy import Policy
from repogate.workspace.root import Workspace


@dataclass
class Findings:
    commands: list[Proposal] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # Each a sentence.

    def beyond(self, project: ProjectSettings, host: Host) -> "Findings":
        """What the project's entry does not have yet."""
        shown = {from_home(path, host) for path in project.sandbox.read}
        return Findings(
            [each for each in self.commands if _is_new(each, project)],
            [path for path in self.read if path not in shown],
            self.warnings,
        )


def _is_new(proposal: Proposal, project: ProjectSettings) -> bool:
    """Also if it would replace what was proposed before there was a virtual environment."""
    if (old := project.commands.get(proposal.name)) is None:
        return True
    program, *args = proposal.argv
    return program != SYSTEM_PYTHON and list(old.argv) == [SYSTEM_PYTHON, *args]


def examine(root: Path, host: Host) -> Findings:
    with closing(Workspace(ProjectSettings(root=root, hard_links=True), Policy(), watch=False)) as workspace:
        detector = Detector(workspace)
        proposals = detector.proposals()
        warnings = list(detector.warnings(proposals))
    findings, toolchains = Findings(warnings=warnings), Toolchains(host, root)
    venv = root / f"{detector.venv}/bin"
    has_venv = bool(proposals and detector.venv) and toolchains.add_interpreter(venv / "python")
    for each in proposals:
        if "/" in each.argv[0]:
            is_found, why = has_venv, f"{detector.venv} leads to no Python installation. Make it again"
        else:
            is_found, why = toolchains.add_program(each.argv[0]), f"{each.argv[0]} is not on PATH. Install it"
        if is_found:
            findings.commands.append(each)
            for program in each.also_needs:
                toolchains.add_program(program)
        else:
            findings.warnings.append(f"{each.name}: {why}, then run repogate init again.")
    # As in a shell with the environment activated, where a Makefile finds its pytest.
    own = [str(venv)] if has_venv and os.pathsep not in str(venv) else []
    for each in findings.commands:
        each.env = {**each.env, **toolchains.env, "PATH": os.pathsep.join([*own, *toolchains.search_path()])}
    findings.read = [from_home(folder, host) for folder in toolchains.folders]
    return findings


def from_home(path: Path, host: Host) -> str:
    return f"~/{path.relative_to(host.home)}" if path.is_relative_to(host.home) else str(path)


def alias_in(settings: Settings, root: Path) -> str:
    """The one that the folder has, or a free one."""
    for alias, project in settings.projects.items():
        if canonical(project.root) == root:
            return alias
    plain = alias_for(root)
    names = chain([plain], (f"{plain}-{number}" for number in count(2)))
    return next(name for name in names if name not in settings.projects)


def record(
    host: Host, alias: str, root: Path, permissions: Collection[Permission], findings: Findings
) -> bool:
    """All else in the entry stays. Whether the file changed."""

    def change(text: str) -> str:
        old = toml.read(text).get("projects", {}).get(alias, {})
        entry: dict[str, Any] = {
            "root": old.get("root", from_home(root, host)),
            "permissions": _joined(
                old.get("permissions", []), [each.value for each in in_order(permissions)]
            ),
        }
        if findings.commands:
            tables = old.get("commands", {})
            entry["commands"] = {
                each.name: _command_table(each, tables.get(each.name)) for each in findings.commands
            }
        if findings.read:
            entry["sandbox"] = {"read": _joined(old.get("sandbox", {}).get("read", []), findings.read)}
        text = toml.with_values(text, {"projects": {alias: entry}})
        parse_settings(text, host.config_file, host.home)
        return text

    try:
        return update_text(host.config_file, change)
    except ValueError as error:
        raise SetupError(f"{host.config_file} was left as it is: {error}. Correct it.") from None


def _command_table(command: Proposal, old: object) -> dict[str, Any]:
    if old:
        return {"argv": command.argv, "env": toml.inline(command.env)}
    rule = {"args": tomlkit.string(command.args, literal=True)} if command.args else {}
    description = " ".join([os.path.basename(command.argv[0]), *command.argv[1:]])
    return {"argv": command.argv, "description": description, **rule, "env": toml.inline(command.env)}


def _joined(old: list[str], new: list[str]) -> list[str]:
    return [*old, *(each for each in new if each not in old)]
