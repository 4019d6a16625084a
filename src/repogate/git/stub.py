"""The `.git` that a command sees: empty but valid, or with the real history and a config of ours."""

from pathlib import Path

from repogate.git.layout import read_small
from repogate.git.repository import Repository
from repogate.host_paths import canonical

STUB_NAMES = frozenset({"HEAD", "objects", "refs", "reftable", "config", "index", "packed-refs", "shallow"})


def write_empty(folder: Path) -> None:
    """With no repository ruff disregards .gitignore, and with an empty folder `go build` fails."""
    for name in ("objects", "refs"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_text("ref: refs/heads/main\n")


def add_history(folder: Path, repository: Repository, commit: str | None) -> dict[str, Path]:
    """Fills an empty one. Returns the real folders to mount in it, by name. No `commit` means HEAD."""
    common = repository.layout.common
    (folder / "config").write_bytes(repository.settings.private_config())
    (folder / "HEAD").write_bytes(
        f"{commit}\n".encode() if commit else read_small(repository.private.path / "HEAD")
    )
    if head := commit or repository.find_commit("HEAD"):
        tree = f"{head}:{repository.prefix}"
        repository.history.using(GIT_INDEX_FILE=str(folder / "index")).run("read-tree", tree)
    for name in ("packed-refs", "shallow"):
        if data := read_small(common / name, 1 << 30):
            (folder / name).write_bytes(data)
    return {
        name: canonical(common / name) for name in ("objects", "refs", "reftable") if (common / name).is_dir()
    }
