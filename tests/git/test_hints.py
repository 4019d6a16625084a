"""A mistake must not look like an empty answer."""

import pytest


@pytest.fixture
def shop(repo, serve):
    repo.commit("One", {"src/a.py": "one\n"})
    repo.commit("Two", {"src/a.py": "two\n"})
    repo.git("update-ref", "refs/remotes/origin/stable", "HEAD~1")
    return serve(repo.root)


@pytest.mark.parametrize(
    ("tool", "arguments", "hint"),
    [
        ("get_diff", {"base": "HEAD~1", "paths": ["*.py"]}, "literal"),
        ("get_diff", {"base": "HEAD", "head": "HEAD~1"}, "swap"),
        ("get_diff", {"base": "HEAD~1..HEAD"}, "separately"),
        ("get_diff", {"base": "stable"}, "branch: origin/stable"),
        ("get_diff", {"ref": "HEAD"}, "Did you mean commit?"),
        ("git_log", {"grep": "One|Two"}, "literal"),
        ("git_log", {"ref": "\ud800"}, "surrogate"),
    ],
)
def test_a_likely_mistake_gets_a_hint(shop, tool, arguments, hint):
    assert hint in shop.call(tool, **arguments).text


@pytest.mark.parametrize("tool", ["git_status", "list_changed_files", "get_diff"])
def test_a_cursor_into_uncommitted_work_is_refused_once_that_has_changed(repo, serve, tool):
    for number in range(100):
        repo.write(f"file-{number:03}.txt", "text\n")
    shop = serve(repo.root, server={"reply_chars": 1000})
    cursor = shop.call(tool)["next_cursor"]
    (repo.root / "file-000.txt").unlink()
    assert shop.call(tool, cursor=cursor).code == "CONFLICT"


@pytest.mark.parametrize("staged", [True, False])
def test_a_git_folder_that_only_the_index_holds_is_denied(repo, shop, staged):
    names = ["HEAD", "objects/x", "refs/x", "config"]
    files = [repo.write(f"backup/{name}", "MARKER\n") for name in names]
    repo.git("add", "--all")
    for file in files:
        file.unlink()
    answer = shop.call("get_diff", staged=staged)
    assert [file["patch_omitted"] for file in answer["files"]] == ["denied"] * len(names)
