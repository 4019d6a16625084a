"""From a command's config and a request to exactly what is started."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from repogate.config.commands import CommandSettings
from repogate.config.host import Host
from repogate.config.settings import Limits, Settings
from repogate.errors import Code, Refusal
from repogate.workspace.paths import show

_PASSED = re.compile(r"PATH|USER|LOGNAME|LANG|LANGUAGE|LC_\w+|TZ")
_QUIET_TERMINAL = {"TERM": "dumb", "NO_COLOR": "1", "PYTHONUNBUFFERED": "1"}
_LEAVES_THE_PROJECT = re.compile(r"(\A|=|\A-\w)(/|\.\.(/|\Z))|/\.\.(/|\Z)")


def describe_rule(command: CommandSettings) -> str:
    if command.args is None:
        return "no args"
    return "any args" if command.args == "any" else f"each arg must match {command.args}"


def check_arguments(command: CommandSettings, arguments: Sequence[str], limits: Limits) -> None:
    sizes = {
        "command_args": len(arguments),
        "command_arg_chars": max(map(len, arguments), default=0),
        "command_args_chars": sum(map(len, arguments)),
    }
    for key, size in sizes.items():
        if size > getattr(limits, key):
            raise Refusal(Code.TOO_LARGE, f"args is over limits.{key} ({getattr(limits, key):,}). Pass less.")
    for number, argument in enumerate(arguments, 1):
        named = f"Argument {number} ({show(argument[:60])})"
        if "\0" in argument or not command.accepts(argument):
            raise Refusal(
                Code.COMMAND_NOT_ALLOWED, f"{named} is not allowed. The rule: {describe_rule(command)}"
            )
        if command.args != "any" and _LEAVES_THE_PROJECT.search(argument):
            raise Refusal(
                Code.COMMAND_NOT_ALLOWED, f"{named} is an absolute path or has a `..`. Use a relative one."
            )


def command_line(command: CommandSettings, root: Path, arguments: Sequence[str]) -> list[str]:
    """A program with a slash in its name is found from the root, whatever the `cwd`."""
    program, *fixed = command.argv
    return [str(root / program) if "/" in program else program, *fixed, *arguments]


def environment(
    command: CommandSettings, host: Host, settings: Settings, *, is_trusted: bool
) -> dict[str, str]:
    ours = {"PROJECTS_CONFIG", *settings.secret_variables()}
    wanted = set(command.pass_env if is_trusted else ()) - ours
    passed = {
        name: value
        for name, value in host.env.items()
        if _PASSED.fullmatch(name) or (name in wanted and not name.startswith("REPOGATE_"))
    }
    # A relative entry would let the request's `cwd` choose the program.
    folders = filter(os.path.isabs, passed.get("PATH", os.defpath).split(os.pathsep))
    return {
        **passed,
        "PATH": os.pathsep.join(folders),
        "HOME": str(host.home),
        **_QUIET_TERMINAL,
        **command.env,
    }
