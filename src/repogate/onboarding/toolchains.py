"""Which folders outside the project its commands need.

Programs are found on the operator's own PATH. All that the repository can say is where its virtual environment
leads, and that counts only if a whole Python is installed there, outside any checkout.
"""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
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
_HOME_VARIABLES = {
    "~/.rustup": "RUSTUP_HOME",
    "~/.cargo": "CARGO_HOME",
    "~/go/pkg/mod": "GOMODCACHE",
    "~/go": "GOPATH",
    "~/.cache/node/corepack": "COREPACK_HOME",
}
_SHARED = (".local", ".local/share", ".config", ".cache", ".cargo")  # They hold other programs' secrets too.
_MOST_LINKS = 40


def _names_on_the_way(link: Path) -> Iterator[Path]:
    """By spelling alone, so with `..` after a linked folder it may go round for ever."""
    while os.path.islink(link):
        link = Path(os.path.normpath(link.parent / link.readlink()))
        yield link


class Toolchains:
    def __init__(self, host: Host, root: Path) -> None:
        self._host = host
        self._root = root
        self._operator_path = host.env.get("PATH", os.defpath)
        self.folders: list[Path] = []
        self.env: dict[str, str] = {}
        self._program_folders: set[Path] = set()

    def add_program(self, name: str) -> bool:
        """False if it is not installed."""
        if (found := find_program(name, self._operator_path, [self._root])) is None:
            return False
        self._add([self._installation(canonical(found)), *self._data(name), Path(found)])
        prefix = Path(found).parent.parent
        if (prefix / "pyvenv.cfg").is_file():  # An environment that the operator activated.
            self._add([prefix])
            self.add_interpreter(prefix / "bin/python")
        self._program_folders.add(Path(found).parent)
        return True

    def add_interpreter(self, link: Path) -> bool:
        """For a virtual environment's python. False if it leads to no Python."""
        real = canonical(link)
        prefix = real.parent.parent
        if not os.path.isfile(real):
            return False
        if real.is_relative_to(self._root):
            return self.add_program("python3")  # A copy finds its library by pyvenv.cfg: try the operator's.
        if not is_system(real):
            is_python = real.parent.name == "bin" and real.name.startswith(("python", "pypy"))
            is_installed = is_python and any(prefix.glob("lib*/py*/os.py"))
            if not is_installed or self._is_in_checkout(prefix) or not self._is_narrow(prefix):
                return False
            self._add([prefix])
        for name in islice(_names_on_the_way(link), _MOST_LINKS):
            # A name is kept only where no checkout can point it elsewhere later.
            is_among_tools = str(name).startswith((f"{self._host.home}/.", "/opt/"))
            if is_among_tools and not self._is_in_checkout(name) and canonical(name) == real:
                self._add([name.parent.parent if canonical(name.parent.parent) == prefix else name])
        return True

    def search_path(self) -> list[str]:
        """The operator's PATH, less what the sandbox does not show. Desktop clients give the server a bare one."""
        folders = map(Path, filter(os.path.isabs, self._operator_path.split(os.pathsep)))
        shown = (
            each
            for each in folders
            if os.path.isdir(each) and (self._is_shown(each) or each in self._program_folders)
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
            if os.path.exists(path) and not self._is_shown(path) and self._is_narrow(path):
                self.folders = [*(each for each in self.folders if not each.is_relative_to(path)), path]

    def _is_shown(self, path: Path) -> bool:
        return is_system(path) or any(map(path.is_relative_to, self.folders))

    def _is_in_checkout(self, path: Path) -> bool:
        """There a commit can make any folder look like a Python. Home, pyenv and Homebrew may be clones too."""
        home = canonical(self._host.home)
        for folder in map(canonical, (path, *path.parents)):
            if os.path.lexists(folder / ".git") and not home.is_relative_to(folder):
                is_tool = folder.parent == Path("/opt") or folder.name.startswith(".")
                if not is_tool or self._root.is_relative_to(folder):
                    return True
        return False

    def _is_narrow(self, path: Path) -> bool:
        real, home = canonical(path), canonical(self._host.home)
        guarded = [self._root, home, *(home / name for name in _SHARED), *self._host.private]
        holds_guarded = any(canonical(each).is_relative_to(real) for each in guarded)
        is_inside = real.is_relative_to(self._root) or path.is_relative_to(self._root)
        return not (holds_guarded or is_inside or Policy().denies_folder(str(real)))
