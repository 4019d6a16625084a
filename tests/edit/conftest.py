import pytest

from harness import Repo
from trees import WRITABLE, Editor


@pytest.fixture
def repo(tmp_path):
    """Without sample hooks, since the whole tree is compared around many calls."""
    return Repo(tmp_path / "shop", "--template=")


@pytest.fixture
def editor(repo, serve):
    """Start a server that may write; keywords are config keys."""
    return lambda **config: Editor(serve(repo.root, permissions=WRITABLE, **config), repo.root)


@pytest.fixture
def shop(editor):
    return editor()
