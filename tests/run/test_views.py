"""What a command's view of the working tree holds, and what it costs the real one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import PROGRAM, Repo
from trees import tree

both_views = pytest.mark.parametrize("view", ["overlay", "copy"])


@pytest.mark.parametrize("view", ["overlay", "helper", "copy"])
def test_the_view_is_of_the_chosen_kind_at_the_real_path_whatever_its_name(tmp_path, scripted, view):
    odd = Repo(tmp_path / "a, b:c\\d é")
    odd.write("src/run", "#!/bin/sh\necho ran\n").chmod(0o755)
    os.utime(odd.root / "src/run", (1e9, 1e9))
    (odd.root / "link").symlink_to("src/run")
    script = "../link; stat -c %Y run; pwd | tr / '|'; stat -f -c %T ."
    *lines, kind = scripted(root=odd.root).output(script, cwd="src").splitlines()
    assert lines == ["ran", "1000000000", str(odd.root / "src").replace("/", "|")]
    assert (kind == "overlayfs") == (view != "copy")


@both_views
def test_the_real_tree_gets_no_placeholder_and_no_write_while_a_job_runs(repo, tmp_path, scripted):
    repo.commit(files={"a.txt": "a\n"})
    repo.git("worktree", "add", "--quiet", tmp_path / "linked")
    linked, outside = Repo(tmp_path / "linked", init=False), Repo(tmp_path / "outside", init=False)
    for number in range(50):
        linked.write(f"dump/{number}/.env", "planted\n")
    outside.write(".env", "planted\n")
    (linked.root / "door").symlink_to(outside.root)
    shop = scripted(root=linked.root, deny=["dump/"])
    before = [tree(each.root) for each in (repo, linked, outside)]
    job = shop.paused("echo b > a.txt; touch new; pause; echo a > a.txt; rm new; find dump door/ -type f")
    assert [tree(each.root) for each in (repo, linked, outside)] == before
    answer = shop.resume(job)
    assert [tree(each.root) for each in (repo, linked, outside)] == before
    assert answer["change_id"] is None
    assert ".env" not in answer.text
    assert "Left out" not in answer.text


@both_views
def test_each_run_sees_the_tree_and_its_secrets_as_they_are(repo, scripted):
    repo.commit(files={"a/b/one.txt": "one\n", ".gitignore": "vendor/\n", "vendor/tls/ca.pem": "roots\n"})
    shop, script = scripted(), "find . -name .git -prune -o -type f ! -name .gitignore -exec cat {} + | sort"
    assert shop.output(script) == "one\nroots\n"
    repo.write("a/b/one.txt", "two\n")
    repo.write("a/b/.env", "planted\n")
    assert shop.output(script) == "roots\ntwo\n"
    (repo.root / "a").rename(repo.root / "moved")
    repo.write("a/b/new.key", "planted\n")
    repo.write("moved/b/.npmrc", "planted\n")
    repo.write(".gitignore", "")
    assert shop.output(script) == "two\n"


@both_views
def test_git_sees_an_empty_repository_that_honours_gitignore(repo, scripted):
    repo.commit("Planted subject", {".gitignore": "*.log\n", "a.log": "", "a.txt": ""})
    shop = scripted()
    answer = shop.passes("git status --porcelain; git rev-list --all --count")
    assert answer["output"] == "?? .gitignore\n?? a.txt\n0\n"
    assert "Left out" not in answer.text
    assert "commands.sh.history" in shop.sh("git log").text


@pytest.mark.parametrize("view", ["overlay", "helper", "copy"])
def test_history_shows_commits_and_tags_but_not_the_config_and_cannot_be_changed(repo, scripted):
    repo.commit("First", {"a.txt": "a\n"})
    repo.git("tag", "v1")
    repo.git("pack-refs", "--all")
    repo.commit("Second")
    repo.git("remote", "add", "origin", "https://ada:planted@git.invalid/shop")
    repo.write("a.txt", "b\n")
    shop, before = scripted(command={"history": True}), tree(repo.root)
    script = "git log --format=%s; git describe --tags --abbrev=0; git status --porcelain"
    assert shop.output(script) == "Second\nFirst\nv1\n M a.txt\n"
    answer = shop.sh(
        "cat .git/config; git tag v2; git add a.txt; rm -rf .git/objects/* .git/refs/* 2>/dev/null"
    )
    assert "planted" not in answer.text
    assert tree(repo.root) == before


def test_history_in_a_linked_worktree_has_that_worktrees_head(repo, tmp_path, scripted):
    repo.commit("First")
    repo.git("worktree", "add", "--quiet", "-b", "side", tmp_path / "linked")
    repo.commit("Second")
    shop = scripted(root=tmp_path / "linked", command={"history": True})
    assert shop.output("git log --format=%s; git branch --show-current") == "First\nside\n"


def test_only_the_cache_of_the_private_home_lasts_and_only_for_its_project(machine, tmp_path, scripted):
    shop, listing = scripted(), "cat ~/.cache/kept ~/lost /tmp/lost 2>/dev/null || true"
    assert shop.output("echo x | tee ~/.cache/kept ~/lost /tmp/lost") == "x\n"
    assert shop.output(listing) == "x\n"
    assert scripted(root=Repo(tmp_path / "other").root).output(listing) == ""
    assert not (machine.home / ".cache/kept").exists()


def test_a_virtual_environment_whose_python_is_a_link_works(repo, scripted):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    repo.commit(files={".gitignore": ".venv/\n"})
    next(repo.root.glob(".venv/lib/*/site-packages")).joinpath("tool.py").write_text("print('installed')")
    shop = scripted(commands={"tool": {"argv": [".venv/bin/python", "-m", "tool"]}})
    assert shop.changes_nothing("run_command", command="tool")["output"] == "installed\n"


def test_a_mount_in_the_project_is_hidden_unless_it_is_allowed(repo, machine, tmp_path, scripted):
    repo.write("mnt/covered", "")
    Repo(tmp_path / "outside", init=False).write("data", "planted\n")
    mounted = ["unshare", "-rm", "sh", "-c", 'mount --bind ../outside mnt && exec "$@"', "sh"]
    call = [*PROGRAM, "call", "run_command", "command=sh", 'args=["cat mnt/*; echo done"]', "--json"]
    for is_allowed in (False, True):
        scripted(nested_mounts=is_allowed)
        done = subprocess.run(
            [*mounted, *call], cwd=repo.root, env=machine.env, capture_output=True, timeout=60
        )
        output = json.loads(done.stdout)["output"]
        assert ("planted" in output, "done" in output) == (is_allowed, True)


@both_views
def test_no_view_is_left_behind_even_if_the_command_locked_its_folders(machine, repo, scripted):
    shop = scripted(permissions=["read", "run"])
    shop.passes("mkdir -p locked/inner; touch locked/inner/leftover; chmod 0 locked/inner locked")
    machine.close()
    assert [path for path in tree(machine.home) if Path(path).name == "locked"] == []


@pytest.mark.parametrize("view", ["overlay", "helper"])
def test_a_closed_pipe_ends_its_writer_quietly(scripted):
    assert scripted().output("yes | head -n 1") == "y\n"


def test_an_edit_cannot_uncover_secrets_by_making_their_folder_a_dependency_folder(repo, scripted):
    repo.write("vendor/deep/.env", "planted\n")
    shop = scripted()
    assert shop.call("write_file", path=".gitignore", content="vendor/\n").code == "PATH_DENIED"
    shop.passes("echo vendor/ >> .gitignore")
    assert shop.output("cat vendor/deep/.env") == ""
