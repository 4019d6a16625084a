"""What git_fetch brings, and where it puts it."""

import pytest

from git_server import SYNCABLE
from repogate.errors import SetupError
from trees import tree


def propose(upstream, ref, files):
    """A commit that only `ref` reaches."""
    sha = upstream.commit("Proposal", files)
    upstream.git("update-ref", ref, sha)
    upstream.git("reset", "--hard", "HEAD~1")
    return sha


def refs(repo):
    return dict(map(str.split, repo.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()))


def test_the_branch_arrives_in_its_tracking_ref_and_nothing_else_moves(pinned):
    local, upstream = pinned.local, pinned.upstream
    sha = upstream.commit("Second", {"a.py": "two\n"})
    upstream.git("tag", "v1")
    upstream.git("branch", "other")
    local.write("a.py", "mine\n")
    before, index = refs(local), (local.root / ".git/index").read_bytes()
    answer = pinned.served.call("git_fetch")
    assert answer["sha"] == sha
    assert sha in answer.text
    assert refs(local) == before | {"refs/remotes/origin/main": sha, "refs/remotes/origin/HEAD": sha}
    assert (local.root / "a.py").read_text() == "mine\n"
    assert (local.root / ".git/index").read_bytes() == index
    assert pinned.served.call("git_status")["behind"] == 1
    assert pinned.served.call("read_file", path="a.py", ref="origin/main")["content"] == "two"
    assert {authorization for _, authorization in pinned.server.requests} == {None}
    assert pinned.leftovers() == []


def test_a_pull_request_is_fetched_for_review_and_again_after_a_force_push(pinned):
    served = pinned.serve({"refs": ["pull/*/head"]})
    for spelling, text in (("pull/7/head", "draft"), ("refs/pull/7/head", "final")):
        sha = propose(pinned.upstream, "refs/pull/7/head", {"a.py": f"{text}\n"})
        answer = served.call("git_fetch", ref=spelling)
        assert answer["sha"] == refs(pinned.local)["refs/repogate/pull/7/head"] == sha
        assert [commit["sha"] for commit in answer["commits"]] == [sha]
        assert f"+{text}" in served.call("get_diff", base="main", head=answer["ref"]).text
    assert "rewritten" in answer.text
    pinned.refuses("no such ref", code="GIT_ERROR", tool="git_fetch", ref="pull/8/head")
    pinned.local.git("fsck", "--strict")


def test_a_ref_that_the_config_does_not_allow_is_refused_before_any_connection(pinned):
    pinned.refuses("sync.refs", tool="git_fetch", ref="pull/7/head")
    pinned.serve({"refs": ["pull/*/head"]})
    for ref in (
        *["other", "pull/7/merge", "pull/*/head", "pull/../../heads/head", "pull/7/head:refs/heads/main"],
        *["pull/7:refs/heads/head", "+pull/7/head", "--upload-pack=x", "pull/7\n/head", "pull/7.lock/head"],
        pinned.upstream.git("rev-parse", "HEAD"),
    ):
        pinned.refuses("pull/*/head", tool="git_fetch", ref=ref)
    assert pinned.server.connections == 0


def test_the_branch_and_the_remotes_name_come_from_the_config(pinned):
    sha = propose(pinned.upstream, "refs/heads/release/1.x", {"a.py": "fix\n"})
    pinned.upstream.git("tag", "release/1.x")
    before = refs(pinned.local)
    assert pinned.serve({"branch": "release/1.x", "remote": "vendor"}).call("git_fetch")["sha"] == sha
    assert refs(pinned.local) == before | {"refs/remotes/vendor/release/1.x": sha}


def test_a_tracking_ref_that_points_at_a_branch_does_not_move_the_branch(pinned):
    first = pinned.local.git("rev-parse", "HEAD")
    pinned.local.git("symbolic-ref", "refs/remotes/origin/main", "refs/heads/main")
    sha = pinned.upstream.commit()
    assert pinned.served.call("git_fetch")["sha"] == sha
    assert pinned.local.git("rev-parse", "main") == first


def test_sync_needs_its_permission_a_pinned_url_and_the_top_of_a_repository(pinned, serve):
    pinned.upstream.commit()
    before = tree(pinned.local.root)
    for served, code in (
        (pinned.serve(permissions=["read", "git", "write"]), "PERMISSION_DENIED"),
        (pinned.machine.open(read_only=True), "PERMISSION_DENIED"),
        (serve(pinned.local.root, permissions=SYNCABLE), "SYNC_REFUSED"),
    ):
        assert [served.call(tool).code for tool in ("git_fetch", "git_sync_fast_forward")] == [code, code]
    with pytest.raises(SetupError, match="top folder"):
        serve(pinned.local.root / "lib", permissions=SYNCABLE, sync=pinned.settings())
    assert tree(pinned.local.root) == before
    assert pinned.server.connections == 0


def test_a_url_or_name_that_cannot_be_pinned_is_a_config_error(repo, serve):
    urls = [
        *[
            "http://127.0.0.1/shop.git",
            "git@127.0.0.1:shop.git",
            "file:///shop",
            "ext::true",
            "https:///shop",
        ],
        *["https://ada:hunter2@127.0.0.1/shop", "https://hunter2@127.0.0.1/shop", "https://127.0.0.1:x/shop"],
        *["https://127.0.0.1/shop?token=hunter2", "https://127.0.0.1/shop#main", "https://127.0.0.1/a\nb"],
    ]
    names = [("branch", "--force"), ("branch", "a:b"), ("branch", "*"), ("remote", "../heads")]
    for key, value in [("url", url) for url in urls] + names:
        with pytest.raises(SetupError, match=f"projects.shop.sync.{key}") as caught:
            serve(repo.root, permissions=SYNCABLE, sync={"url": "https://127.0.0.1/shop", key: value})
        assert "hunter2" not in str(caught.value)
