"""Takes from git's config only keys that are data. Nothing here can name a program."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from repogate.errors import Code, Refusal
from repogate.git.launcher import Launcher
from repogate.git.layout import Layout, read_small
from repogate.git.names import split_fields

_DATA_KEYS = re.compile(
    r"extensions\.objectformat|index\.sparse"
    r"|core\.(filemode|symlinks|ignorecase|precomposeunicode|autocrlf|eol|sparsecheckout(cone)?)"
    r"|branch\..+\.(remote|merge)|remote\..+\.fetch"
)
_OURS = (
    "[core]\nrepositoryformatversion = 1\nquotepath = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
)


@dataclass(frozen=True)
class GitSettings:
    entries: list[tuple[str, str]]
    sources: list[Path]  # Every file that was or could be read, includes too.
    excludes_file: Path
    has_own: bool  # Whether any entry is the repository's.

    @property
    def has_reftable(self) -> bool:
        return self.get("extensions.refstorage") == "reftable"

    def get(self, key: str) -> str | None:
        return next((value for name, value in reversed(self.entries) if name == key), None)

    def is_on(self, key: str) -> bool:
        return (self.get(key) or "").lower() in ("true", "yes", "on", "1")

    def private_config(self, *, reftable: bool) -> bytes:
        kept = [entry for entry in self.entries if _DATA_KEYS.fullmatch(entry[0])]
        if reftable:
            kept.append(("extensions.refstorage", "reftable"))
        kept.append(("core.excludesfile", str(self.excludes_file)))
        return os.fsencode(_OURS + "".join(_entry(*entry) for entry in kept))


def _quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _entry(key: str, value: str) -> str:
    section, *middle, name = key.split(".")
    return f"[{section}{' ' + _quote('.'.join(middle)) if middle else ''}]\n{name} = {_quote(value)}\n"


def expand(path: str, base: Path, home: Path) -> Path:
    """A path as git's config means it."""
    path = path.removeprefix(":(optional)")
    return home / path[2:] if path.startswith("~/") else base / os.path.expanduser(path)


def check_format(layout: Layout, settings: GitSettings) -> None:
    # Git passes over the config of a repository that it cannot use, and only warns.
    if not settings.has_own and b"repositoryformatversion" in read_small(layout.common / "config").lower():
        raise Refusal(
            Code.GIT_ERROR,
            "This git cannot use the repository: it is damaged, or in a newer format (reftable needs git 2.45). "
            "The operator can look with git status, or put a newer git on the server's PATH.",
        )
    if settings.get("extensions.refstorage") not in (None, "files", "reftable"):
        raise Refusal(
            Code.GIT_ERROR,
            "The repository keeps its refs in a place of its own (extensions.refStorage), which is not read. "
            "The operator can serve an ordinary clone of it.",
        )


def read_git_settings(
    git: Launcher, layout: Layout | None, env: Mapping[str, str], home: Path
) -> GitSettings:
    git = git.as_operator(env).using(GIT_DIR=str(layout.git_folder) if layout else os.devnull)
    user_folder = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git")
    sources = {home / ".gitconfig", user_folder / "config"}
    if layout:
        sources |= {layout.common / "config", layout.git_folder / "config.worktree"}
    if any(path.is_fifo() for path in sources):
        raise Refusal(Code.GIT_ERROR, "Git's config is a pipe. The operator must replace it with a file.")
    fields = split_fields(git.run("config", "--list", "-z", "--show-scope", "--show-origin"))
    entries, excludes_file = [], user_folder / "ignore"
    for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        key, has_value, value = entry.partition("\n")
        source = Path(origin.removeprefix("file:"))
        sources.add(source)
        entries.append((key, value if has_value else "true"))
        if key.startswith("include") and key.endswith(".path"):
            sources.add(expand(value, source.parent, home))
        elif key == "core.excludesfile" and scope in ("system", "global"):
            excludes_file = expand(value, home, home)
    return GitSettings(entries, sorted(sources), excludes_file, "local" in fields[::3])
