import hashlib
import os

import pytest

from harness import Repo


def codes(answer):
    return {file["path"]: file["code"] for file in answer["files"]}


def test_a_clean_checkout_gives_its_branch_and_head(repo, serve):
    sha = repo.commit("First", {"a.py": "one\n"})
    status = serve(repo.root).call("git_status")
    assert (status["branch"], status["head"], status["files"]) == ("main", sha, [])
    assert (status["upstream"], status["operation"]) == (None, None)


def test_each_kind_of_change_has_the_code_that_git_gives_it(repo, serve):
    repo.commit("First", {name: f"{name}\n" * 5 for name in ["edited", "both", "gone", "old", "link"]})
    repo.write("both", "staged\n")
    repo.write("added", "added\n")
    repo.git("add", "both", "added")
    repo.git("mv", "old", "new")
    for name in ["edited", "both", "loose", "ignored"]:
        repo.write(name, "unstaged\n")
    repo.write(".git/info/exclude", "ignored\n")
    (repo.root / "gone").unlink()
    (repo.root / "link").unlink()
    (repo.root / "link").symlink_to("edited")
    status = serve(repo.root).call("git_status")
    assert codes(status) == {
        "added": "A ",
        "both": "MM",
        "edited": " M",
        "gone": " D",
        "link": " T",
        "loose": "??",
        "new": "R ",
    }
    assert [file["old_path"] for file in status["files"] if file["old_path"]] == ["old"]


def test_ahead_and_behind_are_counted_against_the_upstream(repo, serve, tmp_path):
    repo.commit("First")
    repo.git("clone", "--quiet", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone", init=False)
    repo.commit("Theirs")
    clone.commit("Ours")
    clone.commit("Ours again")
    clone.git("fetch", "--quiet")
    status = serve(clone.root).call("git_status")
    assert (status["upstream"], status["ahead"], status["behind"]) == ("origin/main", 2, 1)


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_an_operation_in_progress_is_named_with_its_conflicts(repo, serve, conflict, operation):
    conflict(operation)
    shop = serve(repo.root)
    status = shop.call("git_status")
    assert (status["operation"], codes(status)) == (operation, {"a.py": "UU"})
    [file] = shop.call("get_diff")["files"]
    assert "+<<<<<<<" in file["patch"]
    for staged in [True, False]:
        assert [file["path"] for file in shop.call("get_diff", staged=staged)["files"]] == ["a.py"]
    repo.git(operation, "--abort")
    assert shop.call("git_status")["operation"] is None


def test_blame_in_a_merge_credits_both_sides(repo, serve, conflict):
    conflict("merge")
    runs = serve(repo.root).call("git_blame", path="a.py")["runs"]
    assert [run["subject"] for run in runs if run["sha"]] == ["Ours", "Theirs"]


def test_each_call_sees_what_the_operator_did_since_the_last(repo, serve):
    repo.commit("First", {"a.py": "one\n"})
    shop = serve(repo.root)
    assert codes(shop.call("git_status")) == {}
    repo.write("a.py", "two\n")
    assert codes(shop.call("git_status")) == {"a.py": " M"}
    repo.git("add", "a.py")
    assert codes(shop.call("git_status")) == {"a.py": "M "}
    repo.git("switch", "--quiet", "--create", "topic")
    sha = repo.commit("Second")
    repo.git("gc", "--quiet")
    status = shop.call("git_status")
    assert (status["branch"], status["head"], status["files"]) == ("topic", sha, [])
    assert shop.call("read_file", path="a.py", ref="topic")["ref"] == sha


def test_the_operators_line_ending_setting_keeps_an_untouched_file_clean(repo, machine):
    repo.commit("First", {"a.txt": "one\ntwo\n"})
    (machine.home / ".gitconfig").write_text("[core]\nautocrlf = true\n")
    (repo.root / "a.txt").unlink()
    repo.git("-c", "core.autocrlf=true", "checkout", "--", "a.txt")
    os.utime(repo.root / "a.txt", (1, 1))
    shop = machine.serve(repo.root)
    assert shop.call("git_status")["files"] == shop.call("get_diff")["files"] == []


def test_the_operators_own_ignore_file_is_honoured(repo, machine):
    repo.commit("First")
    repo.write("a.swp", "swap\n")
    (machine.home / "ignore").write_text("*.swp\n")
    (machine.home / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignore\n")
    assert machine.serve(repo.root).call("git_status")["files"] == []


@pytest.mark.parametrize("tool", ["git_status", "list_changed_files", "get_diff"])
def test_an_lfs_file_is_modified_only_when_it_differs_from_its_pointer(repo, serve, tool):
    content = b"\0model weights"
    digest = hashlib.sha256(content).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"
    repo.commit("First", {".gitattributes": "*.bin filter=lfs -text\n", "a.bin": pointer, "b.bin": pointer})
    repo.write("a.bin", content)
    repo.write("b.bin", content.upper())
    assert [file["path"] for file in serve(repo.root).call(tool)["files"]] == ["b.bin"]
