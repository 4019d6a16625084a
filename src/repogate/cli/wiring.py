"""Builds the object graph from flags and the environment."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from repogate.audit.log import AuditLog
from repogate.config.host import Host
from repogate.config.live import LiveSettings
from repogate.config.selection import Selection
from repogate.errors import SetupError
from repogate.gate.pipeline import Gate
from repogate.host_paths import canonical
from repogate.tools.site import Site
from repogate.workspace.policy import Policy, is_git_folder

__all__ = ["Selection", "find_host", "open_gate"]


def find_host(env: Mapping[str, str], config: Path | None = None) -> Host:
    def folder(variable: str, usual: Path) -> Path:
        chosen = Path(env.get(variable, ""))
        return chosen / "repogate" if chosen.is_absolute() else usual

    usual = platformdirs.PlatformDirs("repogate")
    config_folder = folder("XDG_CONFIG_HOME", usual.user_config_path)
    return Host(
        env=dict(env),
        home=Path(env.get("HOME") or Path.home()),
        config_file=config.absolute() if config else config_folder / "config.toml",
        config_folder=config_folder,
        state=folder("XDG_STATE_HOME", usual.user_state_path),
        cache=folder("XDG_CACHE_HOME", usual.user_cache_path),
        temp=Path(tempfile.gettempdir()),
    )


def open_audit(host: Host, *, echo: bool = True) -> AuditLog:
    return AuditLog(host.state / "audit", echo=echo)


def open_gate(selection: Selection, env: Mapping[str, str], *, echo_audit: bool = True) -> Gate:
    host = find_host(env, selection.config)
    config = LiveSettings(selection, host, lambda root: refuse_secret_root(root, host))
    return Gate(Site(config, host, open_audit(host, echo=echo_audit)))


def refuse_secret_root(root: Path, host: Host) -> None:
    """The policy judges paths below the root, so the root itself is judged here."""
    is_bare = is_git_folder(lambda name: (root / name).exists()) and not (root / ".git").exists()
    is_ours = any(root.is_relative_to(canonical(path)) for path in host.private)
    if is_bare or is_ours or Policy().denies_folder(str(root)):
        raise SetupError(
            f"{root} is a git, key or repogate folder. Name a project's own folder, with --repo DIR."
        )
