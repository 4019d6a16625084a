"""The file system that a command sees, built up from an empty root."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from repogate.config.host import Host
from repogate.host_paths import canonical

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu")
# Root may write these without any capability, and they act on the whole machine.
_KERNEL_CONTROLS = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")
_FROM_ETC = (
    "passwd group hosts nsswitch.conf localtime os-release alternatives ld.so.cache protocols services mime.types "
    "ssl/certs ssl/openssl.cnf pki/tls/certs pki/ca-trust ca-certificates java* fonts"
)


@dataclass(frozen=True)
class Mount:
    kind: Literal["--ro-bind", "--bind", "--symlink", "--tmpfs", "--dev", "--proc", "--overlay"]
    place: Path
    source: Path | None = None  # For an overlay, the folder that takes the writes.
    layers: tuple[Path, ...] = ()  # Lowest first.


def is_system(path: Path) -> bool:
    """Whether every sandbox shows it."""
    return any(map(path.is_relative_to, (*_SYSTEM, "/etc/alternatives")))


@cache
def _system() -> list[Mount]:
    mounts = [Mount("--tmpfs", Path("/tmp")), Mount("--dev", Path("/dev")), Mount("--proc", Path("/proc"))]
    for path in filter(Path.exists, map(Path, (*_SYSTEM, *_KERNEL_CONTROLS))):
        mounts.append(
            Mount("--symlink", path, path.readlink()) if path.is_symlink() else Mount("--ro-bind", path, path)
        )
    from_etc = (Path(path) for pattern in _FROM_ETC.split() for path in glob.glob(f"/etc/{pattern}"))
    return mounts + [Mount("--ro-bind", path, path) for path in from_etc if path.exists()]


def surroundings(
    host: Host, root: Path, read: Sequence[Path], write: Sequence[Path], home_cache: Path, *, network: bool
) -> list[Mount]:
    """All but the project itself."""
    home, resolver = canonical(host.home), Path("/etc/resolv.conf")
    mounts = [*_system(), Mount("--tmpfs", home), Mount("--bind", home / ".cache", home_cache)]
    if network and resolver.exists():
        mounts.append(Mount("--ro-bind", resolver, resolver))
    links = [(host.home, home)]
    for path in (*read, *write):
        real = canonical(path)
        # Only at its real path: under a second name, a folder above the project would show it unmasked.
        if real.exists() and not real.is_relative_to(root):
            mounts.append(Mount("--bind" if path in write else "--ro-bind", real, real))
            links.append((path, real))
    shared = [mount.place for mount in mounts if mount.source == mount.place]
    for name, real in dict(links).items():
        if name != real and not any(name.is_relative_to(place) for place in (*shared, *_linked(mounts))):
            mounts.append(Mount("--symlink", name, real))
    return mounts + list(_hiding([canonical(path) for path in host.private], shared, root))


def _linked(mounts: Sequence[Mount]) -> list[Path]:
    return [mount.place for mount in mounts if mount.kind == "--symlink"]


def _hiding(private: Sequence[Path], shared: Sequence[Path], root: Path) -> Iterator[Mount]:
    for path in private:
        if any(map(path.is_relative_to, shared)) and path.exists() and not path.is_relative_to(root):
            if path.is_dir():
                yield Mount("--tmpfs", path)
            elif path.parent not in private:
                yield Mount("--ro-bind", path, Path(os.devnull))


def in_order(mounts: Sequence[Mount]) -> list[Mount]:
    """Outermost first, with any link that an earlier command left on the way to a mount removed.

    Bubblewrap before 0.12 would follow it.
    """
    ordered = sorted(mounts, key=lambda mount: len(mount.place.parts))
    ours = {
        mount.place.parts: mount.source
        for mount in ordered
        if mount.kind in ("--bind", "--overlay") and mount.source and mount.source != mount.place
    }
    for mount in ordered:
        parts = mount.place.parts
        for depth in range(1, len(parts)):
            if way := ours.get(parts[:depth]):
                for name in parts[depth:]:
                    if (way := way / name).is_symlink():
                        way.unlink()
    return ordered
