"""A private git folder through which objects and refs may be written. It has no hooks and a config of ours."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from repogate.git.launcher import Launcher
from repogate.git.private import PrivateFolder
from repogate.git.repository import Repository
from repogate.host_paths import canonical


@contextmanager
def writable(repository: Repository) -> Iterator[tuple[Launcher, PrivateFolder]]:
    layout = repository.layout
    with tempfile.TemporaryDirectory(dir=repository.scratch) as folder:
        private = PrivateFolder(Path(folder), layout, repository.settings)
        private.refresh_heads()
        (private.path / "logs").mkdir()
        for log in (layout.git_folder / "logs/HEAD", layout.common / "logs/refs"):
            # So that the operator's reflog shows the way back. Git would append through any link.
            if log.exists() and canonical(log) == log and not any(map(os.path.islink, log.rglob("*"))):
                (private.path / "logs" / log.name).symlink_to(log)
        git = repository.history.at(private.path, layout.top)
        yield git.using(GIT_COMMITTER_NAME="repogate", GIT_COMMITTER_EMAIL="repogate@localhost"), private


def is_ancestor(repository: Repository, older: str, newer: str) -> bool:
    return not repository.history.run("rev-list", "--max-count=1", older, f"^{newer}", "--")
