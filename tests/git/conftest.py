import json

import pytest

from git_server import GitServer, Pinned
from harness import Repo


@pytest.fixture
def survey():
    """Call every git tool on a repository with two commits; give the replies as one text."""

    def survey(shop, path):
        calls = [
            ("git_status", {}),
            ("list_changed_files", {}),
            ("get_diff", {}),
            ("get_diff", {"staged": True}),
            ("get_diff", {"staged": False}),
            ("get_diff", {"commit": "HEAD"}),
            ("get_diff", {"base": "HEAD~1"}),
            ("get_diff", {"base": "HEAD~1", "head": "WORKTREE"}),
            ("git_log", {}),
            ("git_log", {"path": path}),
            ("git_log", {"pickaxe": "e"}),
            ("git_blame", {"path": path}),
            ("git_blame", {"path": path, "ref": "HEAD"}),
            ("read_file", {"path": path, "ref": "HEAD"}),
            ("list_files", {"ref": "HEAD"}),
            ("search_code", {"query": "e", "ref": "HEAD"}),
        ]
        answers = [shop.call(tool, **arguments) for tool, arguments in calls]
        assert [answer.text for answer in answers if answer.is_error] == []
        return "\n".join(answer.text + json.dumps(answer.data) for answer in answers)

    return survey


@pytest.fixture
def busy(repo):
    """Two commits, then staged, unstaged and untracked work."""
    repo.commit("First", {"a.py": "one\n", "b.py": "bee\n"})
    repo.commit("Second", {"a.py": "one\ntwo\n", "b.py": "bee\nsee\n"})
    repo.write("b.py", "bee\nsee\nstaged\n")
    repo.git("add", "b.py")
    repo.write("a.py", "one\ntwo\nthree\n")
    repo.write("new.py", "fresh\n")
    return repo


@pytest.fixture
def conflict(repo):
    """Give a function that leaves `repo` in the middle of an operation, with one file in conflict."""

    def conflict(operation, path="a.py", text="line"):
        repo.commit("Base", {path: f"{text} base\n"})
        repo.git("switch", "--quiet", "--create", "topic")
        repo.commit("Theirs", {path: f"{text} theirs\n"})
        repo.git("switch", "--quiet", "main")
        repo.commit("Ours", {path: f"{text} ours\n"})
        repo.git(operation, "topic", check=False)

    return conflict


@pytest.fixture
def pinned(machine, tmp_path):
    """A clean clone of one commit, served with `sync`."""
    with GitServer(tmp_path) as server:
        pinned = Pinned(machine, server)
        Repo(pinned.upstream.root, "--template=").commit(
            "First",
            {"a.py": "one\n", "b.py": "bee\n", "lib/c.py": "sea\n", ".gitignore": "*.local\nbuild/\n"},
        )
        pinned.clone()
        pinned.serve()
        yield pinned
