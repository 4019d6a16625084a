"""A fast-forward of each kind of checkout, and what it reports."""

import shutil

from harness import Repo
from trees import tree

HOOKS = ("post-merge", "post-checkout", "post-index-change", "reference-transaction", "pre-auto-gc")


def files(repo):
    return {path: entry for path, entry in tree(repo.root).items() if path.split("/")[0] != ".git"}


def test_every_kind_of_change_arrives_with_its_commits_and_a_way_back(pinned):
    local, upstream = pinned.local, pinned.upstream
    first = local.git("rev-parse", "HEAD")
    upstream.git("mv", "lib/c.py", "naïve *.py")
    shutil.rmtree(upstream.root / "lib")
    (upstream.root / "b.py").unlink()
    second = upstream.commit("Swap files and folders", {"lib": "file\n", "b.py/inner.py": "folder\n"})
    (upstream.root / "a.py").chmod(0o755)
    (upstream.root / "link").symlink_to("a.py")
    third = upstream.commit("Add a link", {"logo.bin": b"\0\xff"})
    answer = pinned.syncs()
    assert files(local) == files(upstream)
    assert answer["previous"] == first
    assert [commit["sha"] for commit in answer["commits"]] == [third, second]
    assert "Swap files and folders" in answer.text
    assert pinned.served.call("read_file", path="lib")["content"] == "file"
    assert pinned.served.call("git_status")["files"] == []
    for ref in ("HEAD", "main", "origin/main"):
        assert local.git("rev-parse", f"{ref}@{{0}}", f"{ref}@{{1}}").split() == [third, first]
        assert "repogate" in local.git("reflog", "-1", ref)
    again = pinned.syncs()
    assert (again["previous"], again["commits"]) == (third, [])
    assert "up to date" in again.text


def test_a_long_run_of_commits_continues_in_the_log(pinned):
    served = pinned.serve(server={"reply_chars": 1000})
    made = [pinned.upstream.commit(f"Step {number} " + "long " * 60) for number in range(5)]
    pages = served.pages("git_sync_fast_forward")
    assert len(pages) > 1
    assert [commit["sha"] for page in pages for commit in page["commits"]] == made[::-1]


def test_a_caller_without_the_git_permission_is_told_no_history(pinned):
    pinned.serve(permissions=["sync"])
    pinned.upstream.commit("Acquire the rival", {"plans/.env": "KEY=1\n"})
    answer = pinned.syncs()
    assert "rival" not in f"{answer}"


def test_an_ordinary_clone_with_two_remotes_husky_and_a_submodule_runs_no_program(pinned, tmp_path):
    upstream, ran = pinned.upstream, tmp_path / "ran"
    library = Repo(tmp_path / "library")
    library.commit()
    from_disk = ("-c", "protocol.file.allow=always", "submodule")
    upstream.git(*from_disk, "add", str(library.root), "vendor")
    for name in HOOKS:
        upstream.write(f".husky/{name}", f"#!/bin/sh\ntouch {ran}\n").chmod(0o755)
    upstream.commit("Set up")
    local = pinned.clone(name="ordinary")
    local.git(*from_disk, "update", "--init")
    local.git("remote", "set-url", "origin", f"ssh://git@127.0.0.1:{pinned.server.server_port}/shop.git")
    local.git("remote", "add", "fork", f"{pinned.server.origin}/fork")
    program = str(local.root / ".husky/post-merge")
    for key, value in {
        "core.hooksPath": ".husky",
        "core.sshCommand": program,
        "submodule.recurse": "true",
    }.items():
        local.git("config", key, value)
    local.git("config", "core.fsmonitor", program)
    shutil.copytree(local.root / ".husky", local.root / ".git/hooks")
    served = pinned.serve()
    for text in ("two\n", "three\n"):
        Repo(upstream.root / "vendor", init=False).commit()
        sha = upstream.commit("Move the submodule", {"a.py": text})
        # The second time the submodule is behind, which git counts as a change.
        answer = served.call("git_sync_fast_forward", keep_changes=text == "three\n")
        assert answer["sha"] == sha
        assert "git submodule update" in answer.text
    assert not ran.exists()
    assert (local.root / "a.py").read_text() == "three\n"
    assert local.git("status", "--porcelain") == " M vendor"
    assert ran.exists(), "plain git runs them"


def test_incoming_denied_and_protected_files_are_named_but_not_shown(pinned):
    pinned.serve(deny=["customers/**"])
    guarded = [".env", ".vscode/tasks.json", "customers/list.csv"]
    pinned.upstream.commit("Second", dict.fromkeys([*guarded, "plain.py"], "hunter2\n"))
    answer = pinned.syncs()
    assert answer["guarded"] == guarded
    assert all(path in answer.text for path in guarded)
    assert "hunter2" not in f"{answer}"
    pinned.upstream.commit("Third", {".ssh/config": "one\n", "customers/list.csv": "two\n"})
    pinned.syncs()
    pinned.upstream.commit("Fourth", {".ssh/config": "two\n"})
    assert pinned.syncs()["guarded"] == [".ssh/config"]


def test_a_linked_worktree_moves_and_the_main_one_stays(pinned, tmp_path):
    main = pinned.local
    main.git("switch", "--create", "topic")
    main.git("worktree", "add", str(tmp_path / "linked"), "main")
    pinned.local = Repo(tmp_path / "linked", init=False)
    pinned.serve()
    before = files(main), main.git("reflog", "HEAD")
    pinned.upstream.commit("Second", {"a.py": "two\n"})
    answer = pinned.syncs()
    assert pinned.local.git("rev-parse", "HEAD@{1}") == answer["previous"]
    assert (files(main), main.git("reflog", "HEAD")) == before
    assert main.git("status", "--porcelain") == ""


def test_a_shallow_clone_stays_shallow(pinned):
    pinned.upstream.commit("Second", {"a.py": "two\n"})
    local = pinned.clone("--depth=1", name="shallow")
    pinned.serve()
    pinned.upstream.commit("Third", {"a.py": "three\n"})
    pinned.syncs()
    assert local.git("log", "--format=%s").split() == ["Third", "Second"]


def test_a_split_index_and_packed_refs_stay_usable(pinned):
    pinned.local.git("config", "core.splitIndex", "true")
    pinned.local.git("update-index", "--split-index")
    pinned.local.git("pack-refs", "--all")
    pinned.upstream.commit("Second", {"a.py": "two\n", "new.py": "new\n"})
    pinned.syncs()
    assert pinned.served.call("git_status")["files"] == []


def test_a_sparse_checkout_stays_sparse_and_keeps_its_line_endings(pinned, tmp_path):
    (template := tmp_path / "template/info").mkdir(parents=True)  # Git 2.34 does not make it.
    flags = "--sparse", "--config=core.autocrlf=true", f"--template={template.parent}"
    local = pinned.clone(*flags, name="sparse")
    pinned.serve()
    pinned.upstream.commit("Second", {"a.py": "two\n", "lib/c.py": "ocean\n", "lib/d.py": "new\n"})
    pinned.syncs()
    assert (local.root / "a.py").read_bytes() == b"two\r\n"
    assert not (local.root / "lib").exists()


def test_a_branch_with_no_commit_yet_gets_the_whole_history(pinned, tmp_path):
    shutil.rmtree(pinned.upstream.root)
    Repo(pinned.upstream.root, "--object-format=sha256").commit("First", {"a.py": "one\n"})
    pinned.local = Repo(tmp_path / "fresh", "--object-format=sha256")
    pinned.serve()
    answer = pinned.syncs()
    assert answer["previous"] is None
    assert [commit["subject"] for commit in answer["commits"]] == ["First"]
    assert files(pinned.local) == files(pinned.upstream)
