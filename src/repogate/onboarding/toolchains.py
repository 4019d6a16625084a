"""Which folders outside the project its commands need.

Programs are found on the operator's own PATH. All that the repository can say is where its virtual environment
leads, and that counts only if a whole Python is installed there.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from repogate.config.host import Host
from repogate.host_paths import canonical
from repogate.process.child import find_program
from repogate.run.mounts import is_system
from repogate.workspace.policy import Policy

_DATA = {
    "cargo": ("~/.rustup", "~/.cargo/bin", "~/.cargo/registry", "~/.cargo/git"),
    "go": ("~/go/pkg/mod",),
    "pnpm": ("~/.cache/node/corepack", "~/.local/share/pnpm/.tools"),
    "yarn": ("~/.cache/node/corepack",),
}
_HOME_VARIABLES = {"~/.rustup": "RUSTUP_HOME", "~/.cargo": "CARGO_HOME", "~/go": "GOPATH"}
_SHARED = (".local", ".local/share", ".config", ".cache", ".cargo")  # They hold other programs' secrets too.


class Toolchains:
    def __init__(self, host: Host, root: Path) -> None:
        self._host = host
        self._root = root
        self.folders: list[Path] = []
        self.env: dict[str, str] = {}
        self._program_folders: set[Path] = set()

    def add_program(self, name: str) -> bool:
        """False if it is not installed."""
        if (found := find_program(name, self._host.env.get("PATH", os.defpath), [self._root])) is None:
            return False
        self._add([self._installation(canonical(found)), Path(found), *self._data(name)])
        self._program_folders.add(Path(found).parent)
        return True

    def add_interpreter(self, link: Path) -> bool:
        """For a virtual environment's python. False if it leads to no Python."""
        real = canonical(link)
        if is_system(real):
            return real.exists()
        prefix = real.parent.parent
        if real.is_relative_to(
            self._root
        ):  # A copy, which finds its library by pyvenv.cfg: try the operator's.
            return self.add_program("python3")
        is_python = real.parent.name == "bin" and real.name.startswith(("python", "pypy")) and real.is_file()
        if not (is_python and any(prefix.glob("lib*/py*/os.py")) and self._is_narrow(prefix)):
            return False
        self._add([prefix])
        while link.is_symlink():
            link = Path(os.path.normpath(link.parent / link.readlink()))
            # A name on the way is kept only where no checkout can point it elsewhere later.
            in_home = link.is_relative_to(self._host.home) and link.relative_to(self._host.home).parts[
                0
            ].startswith(".")
            if (in_home or link.is_relative_to("/opt")) and canonical(link) == real:
                self._add([link.parent.parent if canonical(link.parent.parent) == prefix else link])
        return True

    def search_path(self) -> list[str]:
        """The operator's PATH, less what the sandbox does not show. Desktop clients give the server a bare one."""
        folders = (
            Path(each)
            for each in self._host.env.get("PATH", os.defpath).split(os.pathsep)
            if os.path.isabs(each)
        )
        shown = (
            each
            for each in folders
            if each.is_dir() and (self._is_shown(each) or each in self._program_folders)
        )
        return list(dict.fromkeys([*map(str, shown), "/usr/bin", "/bin"]))

    def _installation(self, program: Path) -> Path:
        if "node_modules" in program.parts:
            return Path(*program.parts[: program.parts.index("node_modules") + 1])
        prefix = program.parent.parent
        is_whole = program.parent.name == "shims" or (
            program.parent.name == "bin"
            and any((prefix / name).is_dir() for name in ("lib", "pkg", "libexec"))
        )
        return prefix if is_whole and self._is_narrow(prefix) else program

    def _data(self, name: str) -> Iterator[Path]:
        for folder in _DATA.get(name, ()):
            for usual, variable in _HOME_VARIABLES.items():
                if folder.startswith(usual) and os.path.isabs(moved := self._host.env.get(variable, "")):
                    folder, self.env[variable] = moved + folder.removeprefix(usual), moved
            yield self._host.home / folder.removeprefix("~/")

    def _add(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.exists() and not self._is_shown(path) and self._is_narrow(path):
                self.folders = [*(each for each in self.folders if not each.is_relative_to(path)), path]

    def _is_shown(self, path: Path) -> bool:
        return is_system(path) or any(map(path.is_relative_to, self.folders))

    def _is_narrow(self, path: Path) -> bool:
        real, home = canonical(path), canonical(self._host.home)
        guarded = [self._root, home, *(home / name for name in _SHARED), *self._host.private]
        holds_guarded = any(canonical(each).is_relative_to(real) for each in guarded)
        is_inside = real.is_relative_to(self._root) or path.is_relative_to(self._root)
        return not (holds_guarded or is_inside or Policy().denies_folder(str(real)))
