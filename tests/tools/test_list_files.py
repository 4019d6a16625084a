"""list_files."""

import re

import pytest


def kinds(*answers):
    return {entry["path"]: entry["type"] for answer in answers for entry in answer["entries"]}


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_entries_have_their_type_and_a_path_from_the_root(repo, serve, ref):
    (repo.root / "link").symlink_to("src")
    repo.commit(files={"a.txt": "", "src/deep/b.py": "", "src-other/c.py": ""})
    served = serve(repo.root)
    top = {"a.txt": "file", "link": "symlink", "src": "dir", "src-other": "dir"}
    assert kinds(served.call("list_files", max_depth=1, ref=ref)) == top
    below = {"src/deep": "dir", "src/deep/b.py": "file"}
    assert kinds(served.call("list_files", path="src", ref=ref)) == below
    assert served.call("list_files", path="gone", ref=ref).code == "NOT_FOUND"


def test_an_empty_project_has_no_entries(repo, serve):
    answer = serve(repo.root).call("list_files")
    assert answer["entries"] == []
    assert answer.text


def test_a_folder_that_is_not_opened_shows_its_file_count(repo, serve):
    repo.commit(files={f"src/{n % 3}/{n}.py": "" for n in range(17)} | {"src/.env": ""})
    assert re.search(r"src/.*\b17\b", serve(repo.root).call("list_files", max_depth=1).text)


def test_the_budget_goes_to_the_top_levels_first(repo, serve):
    repo.commit(files={f"a/deep/module_{n}.py": "" for n in range(500)} | {"z/last.py": "", "zz.txt": ""})
    answer = serve(repo.root, server={"reply_chars": 2000}).call("list_files")
    assert {"a/deep", "z/last.py", "zz.txt"} <= set(kinds(answer))


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize("shape", ["module_{n}.py", "folder_{n}/a.py", "p{a}/q{b}/module_{n}.py"])
def test_following_next_gives_each_file_once(repo, serve, shape, ref):
    names = [shape.format(n=n, a=n % 3, b=n % 7) for n in range(400)]
    repo.commit(files=dict.fromkeys(names, ""))
    pages = serve(repo.root, server={"reply_chars": 2000}).pages("list_files", ref=ref)
    files = [entry["path"] for page in pages for entry in page["entries"] if entry["type"] == "file"]
    assert sorted(files) == sorted(names)
    assert len(pages) > 1
    assert max(len(page.text) for page in pages) <= 2000
