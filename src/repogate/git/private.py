"""The git folder that git is given in place of the repository's own.

It links the objects and refs, copies the few files that git may rewrite, and has a config of ours.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from repogate.git.layout import SHARED, Layout, read_small
from repogate.git.settings import GitSettings
from repogate.host_paths import Stamp, stamp

_HEADS = ("HEAD", "ORIG_HEAD", "FETCH_HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


def _link(folder: Path, targets: Mapping[str, Path]) -> None:
    folder.mkdir(exist_ok=True)
    for name, target in targets.items():
        with suppress(FileExistsError):
            (folder / name).symlink_to(target)


class PrivateFolder:
    def __init__(self, path: Path, layout: Layout, settings: GitSettings) -> None:
        self.path = path
        self._layout = layout
        self._copied: dict[str, Stamp | None] = {}
        (path / "info").mkdir(parents=True, exist_ok=True)
        links = {name: layout.common / name for name in SHARED}
        _link(path, links | {"reftable": layout.git_folder / "reftable"})
        if settings.has_reftable and layout.git_folder != layout.common:
            # A linked worktree's HEAD is in a table of its own, and git looks for the branches in another.
            _link(path / "common", links | {"config": path / "config", "info": path / "info"})
            self._put("commondir", b"common\n")
        else:
            (path / "commondir").unlink(missing_ok=True)
        self._put("config", settings.private_config(reftable=settings.has_reftable))
        # With `diff` unset, no attribute can pass source off as binary or choose a diff driver.
        self._put("info/attributes", read_small(layout.common / "info/attributes") + b"\n* !diff\n")

    def refresh_heads(self, names: Iterable[str] = ("HEAD",)) -> None:
        for name in names:
            if name in _HEADS:
                self._copy(self._layout.git_folder, name)

    def refresh_index(self) -> None:
        self._copy(self._layout.common, "info/exclude")
        self._copy(self._layout.git_folder, "info/sparse-checkout")
        if self._copy(self._layout.git_folder, "index"):
            for shared in self._layout.git_folder.glob("sharedindex.*"):
                self._copy(self._layout.git_folder, shared.name)

    def _put(self, name: str, data: bytes) -> None:
        with tempfile.NamedTemporaryFile(dir=self.path, delete=False) as file:
            file.write(data)
        os.replace(file.name, self.path / name)

    def _copy(self, folder: Path, name: str) -> bool:
        current = stamp(f"{folder}/{name}")
        if name in self._copied and self._copied[name] == current:
            return False
        try:
            source = os.open(folder / name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        except OSError:
            (self.path / name).unlink(missing_ok=True)
        else:
            try:
                self._copy_open(source, name)
            finally:
                os.close(source)
        self._copied[name] = current
        return True

    def _copy_open(self, source: int, name: str) -> None:
        status = os.fstat(source)
        with tempfile.NamedTemporaryFile(dir=self.path, delete=False) as copy:
            if stat.S_ISREG(status.st_mode):
                shutil.copyfileobj(open(source, "rb", closefd=False), copy)  # noqa: SIM115
        # Git tells by the index's own time which entries it must not trust.
        os.utime(copy.name, ns=(status.st_atime_ns, status.st_mtime_ns))
        os.replace(copy.name, self.path / name)
