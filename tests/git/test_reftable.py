"""A repository whose refs, HEAD among them, lie in tables and not in files."""

import pytest

from harness import Repo

pytestmark = pytest.mark.reftable


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop", "--ref-format=reftable")


def test_migrating_while_serving_changes_no_reply(busy, serve, survey):
    shop = serve(busy.root)
    before = survey(shop, "a.py")
    busy.git("refs", "migrate", "--ref-format=files")
    assert survey(shop, "a.py") == before


def test_a_new_branch_at_the_same_commit_is_seen(busy, serve):
    shop = serve(busy.root)
    assert shop.call("git_status")["branch"] == "main"
    busy.git("switch", "--quiet", "--create", "topic")
    assert shop.call("git_status")["branch"] == "topic"


def test_a_linked_worktree_has_its_own_head(busy, serve, survey, tmp_path):
    busy.git("worktree", "add", "--quiet", "-b", "topic", tmp_path / "linked")
    sha = Repo(tmp_path / "linked", init=False).commit("Third", {"a.py": "linked\n"})
    shop = serve(tmp_path / "linked")
    status = shop.call("git_status")
    assert (status["branch"], status["head"], status["files"]) == ("topic", sha, [])
    assert "+linked" in survey(shop, "a.py")


def test_a_worktrees_table_that_leads_outside_is_refused(busy, serve, tmp_path):
    busy.git("worktree", "add", "--quiet", tmp_path / "linked")
    table = busy.root / ".git/worktrees/linked/reftable"
    table.symlink_to(table.rename(tmp_path / "elsewhere"))
    assert serve(tmp_path / "linked").call("git_status").code == "PATH_OUTSIDE_PROJECT"


def test_a_cherry_pick_in_progress_is_named(repo, serve, conflict):
    conflict("cherry-pick")
    assert serve(repo.root).call("git_status")["operation"] == "cherry-pick"


def test_a_sync_changes_nothing_while_the_table_is_locked_and_then_moves_the_branch(pinned):
    pinned.clone("--ref-format=reftable", name="tabled")
    pinned.serve()
    pinned.upstream.commit("Second", {"a.py": "two\n"})
    pinned.served.call("git_fetch")
    lock = pinned.local.write(".git/reftable/tables.list.lock", "")
    pinned.refuses(code="GIT_ERROR")
    lock.unlink()
    pinned.syncs()


@pytest.mark.linux
def test_a_command_with_history_has_the_head_that_it_runs_at(repo, scripts):
    scripts.add("where", "git log --format=%s; git branch --show-current; git tag", history=True)
    repo.commit("First")
    repo.git("tag", "v1")
    repo.commit("Second")
    shop = scripts.serve()
    assert shop.run("where")["output"] == "Second\nFirst\nmain\nv1\n"
    assert shop.run("where", ref="v1")["output"] == "First\nv1\n"
