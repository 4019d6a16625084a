"""A fast-forward loses nothing of the operator's: it keeps the work, or refuses and changes nothing."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import GIT_ENV, Repo


def test_edited_staged_and_untracked_files_are_each_named(pinned):
    pinned.upstream.commit("Second", {"other.py": "new\n"})
    pinned.local.write("notes.txt", "mine\n")
    pinned.refuses("notes.txt", "keep_changes")
    pinned.local.write("a.py", "mine\n")
    pinned.local.write("b.py", "mine\n")
    pinned.local.git("add", "b.py")
    pinned.refuses("a.py", "b.py", "notes.txt")


def test_another_branch_a_detached_head_and_an_unfinished_merge_are_refused(pinned):
    local = pinned.local
    pinned.upstream.commit()
    local.git("switch", "--create", "topic")
    local.commit()
    pinned.refuses("topic", "main", keep_changes=True)
    local.git("switch", "--detach", "main")
    pinned.refuses("detached", keep_changes=True)
    local.git("switch", "main")
    local.git("merge", "--no-ff", "--no-commit", "topic")
    pinned.refuses("merge is in progress", keep_changes=True)


def test_a_branch_that_has_diverged_is_refused(pinned):
    pinned.local.commit("Mine", {"a.py": "mine\n"})
    pinned.upstream.commit("Theirs", {"b.py": "theirs\n"})
    pinned.refuses("commits that upstream lacks", keep_changes=True)


def test_a_rewritten_upstream_is_refused(pinned):
    pinned.upstream.git("commit", "--amend", "--message=Reworded")
    pinned.refuses("rewritten")


def test_ignored_files_in_the_way_are_named_and_stay_out_of_the_object_store(pinned):
    local, upstream = pinned.local, pinned.upstream
    for path in ("db.local", "cache.local", "build/out/kept.o", "lib/notes.local"):
        local.write(path, "mine\n")
    upstream.write(".gitignore", "")
    upstream.commit("Over a file", {"db.local": "theirs\n"})
    pinned.refuses("db.local", "ignored")
    shutil.rmtree(upstream.root / "lib")
    upstream.commit("Over folders", {"cache.local/a": "theirs\n", "build/out": "theirs\n", "lib": "theirs\n"})
    pinned.refuses("db.local", "cache.local", "build/out/kept.o", "lib/notes.local", keep_changes=True)
    assert local.git("cat-file", "-t", local.git("hash-object", "db.local"), check=False) == ""


def test_a_staged_new_file_is_not_lost_where_a_file_and_a_folder_change_places(pinned):
    for path in ("lib/new.py", "notes"):
        pinned.local.write(path, "mine\n")
    pinned.local.git("add", "--all")
    shutil.rmtree(pinned.upstream.root / "lib")
    pinned.upstream.commit("Second", {"lib": "theirs\n", "notes/a.txt": "theirs\n"})
    pinned.refuses("lib/new.py", "notes", keep_changes=True)


def test_a_submodules_folder_is_not_replaced_by_a_file_and_outlives_its_removal(pinned):
    upstream = pinned.upstream
    Repo(upstream.root / "vendor", "--template=").commit("Library", {".gitignore": ".env\n"})
    upstream.commit("Add a submodule")
    pinned.syncs()
    shutil.copytree(upstream.root / "vendor", pinned.local.root / "vendor", dirs_exist_ok=True)
    secret = pinned.local.write("vendor/.env", "mine\n")
    shutil.rmtree(upstream.root / "vendor")
    upstream.commit("Make it a file", {"vendor": "theirs\n"})
    pinned.refuses("vendor")
    (upstream.root / "vendor").unlink()
    upstream.commit("Remove it")
    pinned.syncs("?? vendor/")
    assert secret.read_text() == "mine\n"


def test_a_link_in_place_of_a_folder_is_not_written_through(pinned, tmp_path):
    outside = shutil.move(pinned.local.root / "lib", tmp_path / "outside")
    (pinned.local.root / "lib").symlink_to(outside)
    pinned.upstream.commit("Second", {"lib/d.py": "new\n"})
    pinned.refuses("lib", keep_changes=True)
    assert [path.name for path in outside.iterdir()] == ["c.py"]


def test_keep_changes_keeps_local_work_and_takes_in_what_upstream_has_too(pinned):
    local, landed = pinned.local, {"lib/c.py": "fixed\n", "test_c.py": "new\n"}
    for path, text in {**landed, "a.py": "fix\n", "b.py": "staged\n", "notes.txt": "mine\n"}.items():
        local.write(path, text)
    local.git("add", "b.py")
    pinned.upstream.commit("Second", {**landed, "other.py": "theirs\n"})
    pinned.syncs(" M a.py\nM  b.py\n?? notes.txt", keep_changes=True)
    assert (local.root / "a.py").read_text() == "fix\n"
    assert local.git("show", ":b.py") == "staged"


def test_keep_changes_refuses_each_file_that_upstream_changed_differently(pinned):
    local, upstream = pinned.local, pinned.upstream
    for path in ("a.py", "lib/c.py", "new.py", "unrelated.py"):
        local.write(path, "mine\n")
    (local.root / "b.py").unlink()
    (upstream.root / "lib/c.py").unlink()
    upstream.commit("Second", dict.fromkeys(["a.py", "b.py", "new.py"], "theirs\n"))
    answer = pinned.refuses("a.py", "b.py", "lib/c.py", "new.py", keep_changes=True)
    assert "unrelated.py" not in answer.text


def test_a_staged_version_is_not_lost_to_a_file_that_matches_upstream(pinned):
    pinned.local.write("a.py", "staged\n")
    pinned.local.git("add", "a.py")
    pinned.local.write("a.py", "theirs\n")
    pinned.upstream.commit("Second", {"a.py": "theirs\n"})
    pinned.refuses("a.py", keep_changes=True)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_status_hides_is_named(pinned, flag):
    pinned.local.git("update-index", flag, "a.py")
    pinned.local.write("a.py", "my settings\n")
    pinned.upstream.commit("Second", {"a.py": "theirs\n"})
    pinned.refuses("a.py")


def test_a_branch_switched_during_the_fetch_is_left_alone(pinned):
    pinned.upstream.commit("Second", {"a.py": "two\n"})
    pinned.server.flowing.clear()
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(pinned.served.call, "git_sync_fast_forward")
        pinned.server.asked.wait(30)
        pinned.local.git("switch", "--create", "topic")
        pinned.server.flowing.set()
    assert pending.result().code == "SYNC_REFUSED"
    assert (pinned.local.root / "a.py").read_text() == "one\n"


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_another_gits_lock_is_respected_and_left(pinned, lock):
    pinned.upstream.commit("Second", {"a.py": "two\n"})
    pinned.local.write(f".git/{lock}", "")
    pinned.refuses("Another git")


def test_a_file_that_needs_a_filter_is_refused_and_the_filter_never_runs(pinned, tmp_path):
    for key in ("smudge", "clean", "process"):
        pinned.local.git("config", f"filter.lfs.{key}", f"touch {tmp_path}/ran")
    pinned.upstream.commit("Rule", {".gitattributes": "*.psd filter=lfs\n"})
    pinned.syncs()
    pinned.upstream.commit("Art", {"art/.gitattributes": "*.ai filter=lfs\n", "art/a.ai": "1", "b.psd": "2"})
    pinned.refuses("filter", "art/a.ai", "b.psd")
    assert not (tmp_path / "ran").exists()


def test_a_commit_that_holds_a_git_folder_is_refused(pinned):
    upstream = pinned.upstream

    def make_tree(listing):
        made = subprocess.check_output(
            ["git", "mktree"], cwd=upstream.root, env=GIT_ENV, input=listing, text=True
        )
        return made.strip()

    inner = make_tree(f"100644 blob {upstream.git('rev-parse', 'HEAD:a.py')}\tconfig\n")
    top = make_tree(f"{upstream.git('ls-tree', 'HEAD')}\n040000 tree {inner}\t.git\n")
    upstream.git("update-ref", "HEAD", upstream.git("commit-tree", "-p", "HEAD", "-m", "Second", top))
    pinned.refuses(".git/config")


def test_a_reflog_that_is_a_link_is_not_written_through(pinned, tmp_path):
    outside = tmp_path / "profile"
    outside.write_text("")
    for name in ("HEAD", "refs/heads/main"):
        (pinned.local.root / ".git/logs" / name).unlink()
        (pinned.local.root / ".git/logs" / name).symlink_to(outside)
    pinned.upstream.commit()
    pinned.syncs()
    assert outside.read_text() == ""
