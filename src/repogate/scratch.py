"""A private folder that lasts as long as its process, even one that is killed."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_PREFIX = "repogate-scratch-"
_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class Scratch:
    """The owner holds a lock on its folder, so whoever comes next can tell an abandoned one."""

    def __init__(self, parent: Path) -> None:
        for other in parent.glob(_PREFIX + "*"):
            if os.path.exists(other / "locked") and not is_held(other):
                remove_tree(other)
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        self._lock = os.open(self.path, _OPEN_FOLDER)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        (self.path / "locked").touch()

    def close(self) -> None:
        remove_tree(self.path)
        os.close(self._lock)


def is_held(folder: Path) -> bool:
    """Whether the process that made this scratch folder still lives."""
    try:
        descriptor = os.open(folder, _OPEN_FOLDER)
    except FileNotFoundError:
        return False
    except OSError:
        return True  # Not ours to judge.
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def remove_tree(folder: Path) -> None:
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):  # An overlay, or a command, has left a folder closed to its owner.
        with suppress(OSError, RecursionError):
            folder.chmod(0o700)
            for parent, names, _ in os.walk(folder):
                for path in (Path(parent, name) for name in names):
                    if not path.is_symlink():
                        path.chmod(0o700)
            shutil.rmtree(folder)
