"""When a failure looks like the sandbox's doing, names the config key to ask the operator for."""

import re
from collections.abc import Sequence

from repogate.config.commands import CommandSettings
from repogate.workspace.paths import show, split

_NO_NETWORK = re.compile(
    r"(?i)name resolution|network is unreachable|could(n't| not) resolve|getaddrinfo|ENOTFOUND|EAI_AGAIN"
    r"|ENETUNREACH|name or service not known|dns error|dial (tcp|udp)"
)
_NO_HISTORY = re.compile(
    r"does not have any commits|No names found|ambiguous argument 'HEAD|bad revision 'HEAD"
)
_NO_TOOLCHAIN = re.compile(
    r"(?im)(command|: \S+): not found$|command not found|bad interpreter|error while loading shared libraries"
    r"|rustup could not choose|No module named 'encodings'|^\S*env: .*No such file|no matching package named"
    r"|make(\[\d+\])?: \S+: No such file"
)
_NO_MODULE = re.compile(r"(?m)^\S*python[\d.]*: No module named")
_READ_ONLY = re.compile("[Rr]ead-only file system")
MISSING_DEPENDENCY = (
    "If a dependency is missing, the operator must install it in the project, and run repogate init."
)
MISSING_TOOLCHAIN = (
    "If a toolchain lies outside the project, the operator can add its folder to sandbox.read."
)


def hints(
    output: str, name: str, command: CommandSettings, hidden: Sequence[str], *, is_trusted: bool
) -> list[str]:
    found = []
    if _NO_NETWORK.search(output) and not (command.network and is_trusted):
        key = "trust_refs" if command.network else "network"
        found.append(
            f"The sandbox has no network. If it is needed, ask the operator for commands.{name}.{key}."
        )
    if _NO_HISTORY.search(output) and not command.history:
        found.append(f"The sandbox hides git's history. Ask the operator for commands.{name}.history.")
    if _NO_TOOLCHAIN.search(output):
        found.append(f"{MISSING_DEPENDENCY} {MISSING_TOOLCHAIN}")
    elif _NO_MODULE.search(output):
        found.append(MISSING_DEPENDENCY)
    if _READ_ONLY.search(output):
        found.append("The sandbox is read-only there. Ask the operator for sandbox.write.")
    words = set(re.findall(r"[\w.-]+", output))
    if path := next((path for path in hidden if split(path)[1] in words and split(path)[1] != ".git"), None):
        found.append(
            f"{show(path)} is empty in the sandbox. If it is needed, ask the operator for sandbox.expose."
        )
    return found
