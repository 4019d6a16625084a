"""Writing, moving and deleting whole files, and what a file keeps besides its bytes."""

import os
import stat

import pytest

from trees import replacement, tree


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_file_comes_with_its_folders_and_both_follow_the_umask(editor, repo):
    usual = os.umask(0o027)
    try:
        editor().changes("write_file", path="a/b/c.txt", content="")
    finally:
        os.umask(usual)
    assert tree(repo.root / "a") == {"b": ("drwxr-x---", False), "b/c.txt": ("-rw-r-----", b"")}


def test_writing_what_is_there_is_no_change(shop, repo):
    repo.write("a.txt", "same\r\n")
    assert "already" in shop.changes_nothing("write_file", path="a.txt", content="same\n").text


def test_a_file_that_changed_since_its_hash_was_read_is_a_conflict(shop, repo):
    file = repo.write("a.txt", "one\n")
    seen = shop.call("read_file", path="a.txt")["hash"]
    file.write_text("two\n")
    shop.refuses("CONFLICT", "write_file", path="a.txt", content="mine\n", expected_hash=seen)
    file.unlink()
    shop.refuses("CONFLICT", "write_file", path="a.txt", content="mine\n", expected_hash=seen)
    file.write_text("one\n")
    shop.changes("write_file", path="a.txt", content="mine\n", expected_hash=seen)
    assert file.read_text() == "mine\n"


def test_a_file_never_takes_the_place_of_a_folder_nor_the_reverse(shop, repo):
    repo.write("src/a.txt", "one\n")
    before = tree(repo.root)
    for path in ("", "src", "new/", "src/a.txt/b.txt", "new/" + "n" * 300):
        answer = shop.call("write_file", path=path, content="x")
        assert answer.code not in (None, "INTERNAL"), path
        assert "Nothing was changed." in answer.text
    assert tree(repo.root) == before


@pytest.mark.parametrize("mode", [0o755, 0o600, 0o666], ids=oct)
def test_a_file_keeps_its_mode_owner_and_extended_attributes(shop, repo, mode):
    file = repo.write("a.sh", "one\n")
    if os.geteuid() == 0:  # Nobody else can give a file away.
        os.chown(file, 1234, 5678)
    if hasattr(os, "setxattr"):  # Python has this on Linux alone.
        os.setxattr(file, "user.colour", b"green")
    file.chmod(mode)

    def kept():
        colour = os.getxattr(file, "user.colour") if hasattr(os, "getxattr") else None
        return mode_of(file), file.stat().st_uid, file.stat().st_gid, colour

    before = kept()
    shop.edit("a.sh", "one", "two")
    assert kept() == before
    shop.undo(shop.changes("write_file", path="a.sh", content="three\n"))
    assert kept() == before
    shop.changes("move_path", path="a.sh", new_path="b.sh")
    shop.changes("move_path", path="b.sh", new_path="a.sh")
    assert kept() == before
    shop.undo(shop.changes("delete_path", path="a.sh"))
    assert kept() == before


def test_a_read_only_file_is_refused(shop, repo):
    repo.write("a.txt", "one\n").chmod(0o444)
    for tool, arguments in {
        "write_file": {"path": "a.txt", "content": "two\n"},
        "edit_files": {"edits": [replacement("a.txt", "one", "two")]},
        "apply_patch": {"patch": "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n"},
    }.items():
        assert "read-only" in shop.refuses("PATH_DENIED", tool, **arguments).text


def test_a_folder_moves_with_all_that_it_holds(shop, repo):
    repo.write("old/deep/run.sh", "one\n").chmod(0o750)
    (repo.root / "old/empty").mkdir(mode=0o700)
    (repo.root / "old/link").symlink_to("deep/run.sh")
    held = tree(repo.root / "old")
    shop.changes("move_path", path="old", new_path="lib/new")
    assert tree(repo.root / "lib/new") == held
    assert not (repo.root / "old").exists()


@pytest.mark.parametrize(("old", "new"), [("readme.md", "README.md"), ("src", "Src")])
def test_a_rename_may_change_only_letter_case(shop, repo, old, new):
    repo.write("readme.md", "one\n")
    repo.write("src/a.py", "two\n")
    before = tree(repo.root)
    change = shop.changes("move_path", path=old, new_path=new)
    assert {old, new} & set(os.listdir(repo.root)) == {new}
    shop.undo(change)
    assert tree(repo.root) == before


def test_a_move_never_overwrites(shop, repo):
    for path in ("a.txt", "A.TXT", "b.txt", "src/c.txt"):
        repo.write(path, "same\n")
    (repo.root / "empty").mkdir()
    (repo.root / "dangling").symlink_to("nowhere")
    for path, new_path in [("a.txt", "b.txt"), ("a.txt", "src"), ("src", "empty"), ("a.txt", "dangling")]:
        shop.refuses("ALREADY_EXISTS", "move_path", path=path, new_path=new_path)
    assert "src/a.txt" in shop.refuses("ALREADY_EXISTS", "move_path", path="a.txt", new_path="src/").text
    if not (repo.root / "a.txt").samefile(repo.root / "A.TXT"):
        shop.refuses("ALREADY_EXISTS", "move_path", path="a.txt", new_path="A.TXT")


def test_a_move_or_delete_that_makes_no_sense_is_refused(shop, repo):
    repo.write("src/a.txt", "one\n")
    shop.refuses("INVALID_ARGUMENT", "move_path", path="src", new_path="src/inner")
    shop.refuses("INVALID_ARGUMENT", "move_path", path="", new_path="inner")
    shop.refuses("INVALID_ARGUMENT", "delete_path", path=".", recursive=True)
    shop.refuses("NOT_FOUND", "move_path", path="b.txt", new_path="c.txt")
    shop.refuses("NOT_FOUND", "delete_path", path="b.txt")


def test_only_a_folder_that_holds_something_needs_recursive(shop, repo):
    repo.write("src/a.txt", "one\n")
    (repo.root / "empty").mkdir()
    assert "recursive" in shop.refuses("INVALID_ARGUMENT", "delete_path", path="src").text
    shop.changes("delete_path", path="empty")
    shop.changes("delete_path", path="src", recursive=True)
    assert os.listdir(repo.root) == [".git"]


def test_the_next_read_search_and_status_see_a_change(shop, repo):
    repo.commit("Start", {"a.txt": "one\n"})
    assert shop.call("search_code", query="two")["matches"] == []
    shop.edit("a.txt", "one", "two")
    assert shop.call("read_file", path="a.txt")["content"] == "two"
    assert [match["path"] for match in shop.call("search_code", query="two")["matches"]] == ["a.txt"]
    assert "a.txt" in shop.call("git_status").text
    assert repo.git("status", "--porcelain", "--ignored") == " M a.txt"
