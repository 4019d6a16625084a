"""The `.git` that a command sees: empty but valid, or with the real history and a config of ours."""

from pathlib import Path

from repogate.git.layout import read_small
from repogate.git.repository import Repository
from repogate.host_paths import canonical

STUB_NAMES = frozenset({"HEAD", "objects", "refs", "config", "index", "packed-refs", "shallow"})


def write_empty(folder: Path) -> None:
    """With no repository ruff disregards .gitignore, and with an empty folder `go build` fails."""
    for name in ("objects", "refs"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_text("ref: refs/heads/main\n")


def add_history(folder: Path, repository: Repository, commit: str | None) -> dict[str, Path]:
    """Fills an empty one. Returns the real folders to mount in it, by name. No `commit` means HEAD."""
    common = repository.layout.common
    (folder / "config").write_bytes(repository.settings.private_config(reftable=False))
    (folder / "HEAD").write_bytes(f"{commit}\n".encode() if commit else _head(repository))
    if head := commit or repository.find_commit("HEAD"):
        tree = f"{head}:{repository.prefix}"
        repository.history.using(GIT_INDEX_FILE=str(folder / "index")).run("read-tree", tree)
    for name in ("packed-refs", "shallow"):
        if data := read_small(common / name, 1 << 30):
            (folder / name).write_bytes(data)
    if repository.settings.has_reftable:  # The table holds the operator's HEAD, so its refs are copied out.
        listed = repository.history.run("for-each-ref", "--format=%(objectname) %(refname)")
        (folder / "packed-refs").write_bytes(listed)
    shared = ("objects",) if repository.settings.has_reftable else ("objects", "refs")
    return {name: canonical(common / name) for name in shared if (common / name).is_dir()}


def _head(repository: Repository) -> bytes:
    if not repository.settings.has_reftable:
        return read_small(repository.private.path / "HEAD")
    branch = repository.history.run("symbolic-ref", "--quiet", "HEAD", accept=(0, 1))
    return b"ref: " + branch if branch else repository.history.run("rev-parse", "HEAD")
