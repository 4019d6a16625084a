"""The shapes that a repository comes in."""

import shutil

import pytest

from harness import Repo

LINES = "".join(f"line {number}\n" for number in range(20))


def paths(answer):
    return [file["path"] for file in answer["files"]]


@pytest.fixture
def clone(busy, tmp_path):
    def clone(*flags):
        busy.git("clone", "--quiet", *flags, busy.root.as_uri(), tmp_path / "clone")
        return Repo(tmp_path / "clone", init=False)

    return clone


def test_a_repository_with_no_commit_works(repo, serve):
    repo.write("staged.py", "one\n")
    repo.git("add", "staged.py")
    repo.write("untracked.py", "two\n")
    shop = serve(repo.root)
    status = shop.call("git_status")
    assert (status["branch"], status["head"]) == ("main", None)
    assert paths(status) == paths(shop.call("get_diff")) == ["staged.py", "untracked.py"]
    assert paths(shop.call("get_diff", staged=True)) == ["staged.py"]
    assert shop.call("git_log")["commits"] == []
    assert shop.call("git_blame", path="staged.py")["runs"][0]["sha"] is None
    assert shop.call("read_file", path="staged.py", ref="HEAD").code == "INVALID_REF"


@pytest.mark.parametrize("tool", ["git_status", "list_changed_files", "get_diff", "git_log"])
def test_a_plain_folder_is_said_to_be_no_repository(tmp_path, serve, tool):
    assert serve(Repo(tmp_path / "plain", init=False).root).call(tool).code == "NOT_A_REPOSITORY"


def test_a_detached_head_has_no_branch(busy, serve, survey):
    busy.git("switch", "--quiet", "--detach")
    shop = serve(busy.root)
    assert shop.call("git_status")["branch"] is None
    assert "+three" in survey(shop, "a.py")


@pytest.mark.parametrize("command", ["gc --quiet", "update-index --split-index", "pack-refs --all"])
def test_repacking_while_serving_changes_no_reply(busy, serve, survey, command):
    shop = serve(busy.root)
    before = survey(shop, "a.py")
    busy.git(*command.split())
    assert survey(shop, "a.py") == before


def test_a_sha256_repository_works(tmp_path, serve, survey):
    repo = Repo(tmp_path / "modern", "--object-format=sha256")
    first = repo.commit("First", {"a.py": "one\n"})
    sha = repo.commit("Second", {"a.py": "two\n"})
    repo.write("a.py", "two\nthree\n")
    shop = serve(repo.root)
    assert sha in survey(shop, "a.py")
    assert paths(shop.call("get_diff", commit=first)) == ["a.py"]
    assert [run["sha"] for run in shop.call("git_blame", path="a.py")["runs"]] == [sha, None]


def test_a_shallow_clone_works_and_explains_a_missing_merge_base(busy, serve, clone):
    busy.git("branch", "old", "HEAD~1")
    busy.commit("Third")
    shop = serve(clone("--depth=1", "--no-single-branch").root)
    assert len(shop.call("git_log")["commits"]) == len(shop.call("git_blame", path="a.py")["runs"]) == 1
    assert "shallow" in shop.call("get_diff", commit="HEAD").text
    answer = shop.call("get_diff", base="origin/old")
    assert answer.is_error
    assert "shallow" in answer.text
    assert paths(shop.call("get_diff", base="origin/old", mode="direct")) == ["a.py", "b.py", "new.py"]


def test_a_linked_worktree_has_its_own_head_and_index(busy, serve, survey, tmp_path):
    busy.git("worktree", "add", "--quiet", "-b", "topic", tmp_path / "linked")
    Repo(tmp_path / "linked", init=False).write("a.py", "linked\n")
    shop = serve(tmp_path / "linked")
    status = shop.call("git_status")
    assert (status["branch"], paths(status)) == ("topic", ["a.py"])
    assert "+linked" in survey(shop, "a.py")


@pytest.mark.parametrize("flag", ["--sparse-index", "--no-sparse-index"])
def test_files_outside_a_sparse_checkout_are_not_deleted(repo, serve, flag):
    repo.commit("First", {"kept/a.py": "one\n", "left/b.py": "two\n"})
    repo.git("sparse-checkout", "set", "--cone", flag, "kept")
    shop = serve(repo.root)
    assert paths(shop.call("git_status")) == paths(shop.call("get_diff")) == []
    assert "two" in shop.call("read_file", path="left/b.py", ref="HEAD").text


def test_a_submodule_is_one_entry_and_can_be_a_root_itself(busy, serve, survey, tmp_path):
    outer = Repo(tmp_path / "outer")
    outer.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", busy.root, "lib")
    outer.commit("Add the library")
    sha = Repo(outer.root / "lib", init=False).commit("Third", {"a.py": "inner\n"})
    shop = serve(outer.root)
    assert paths(shop.call("git_status")) == ["lib"]
    assert f"+Subproject commit {sha}" in shop.call("get_diff").text
    assert paths(shop.call("get_diff", commit="HEAD")) == [".gitmodules", "lib"]
    assert shop.call("git_blame", path="lib/a.py")["runs"][0]["sha"] == sha
    assert "+inner" in survey(serve(outer.root / "lib"), "a.py")


def test_an_untracked_repository_inside_the_root_breaks_nothing(busy, serve, survey):
    Repo(busy.root / "nested").commit("Inner", {"inner.py": "inner\n"})
    assert "nested" in survey(serve(busy.root), "a.py")


@pytest.mark.parametrize("folder", ["app", "[a]pp/é x"])
def test_a_root_inside_a_larger_repository_sees_only_itself(repo, serve, survey, folder):
    repo.commit("Elsewhere", {"elsewhere/old.py": LINES + "elsewhere\n", "elsewhere/b.py": "be\n"})
    repo.commit("Start", {f"{folder}/a.py": "one\n"})
    repo.git("mv", "elsewhere/old.py", f"{folder}/moved.py")
    repo.commit("Move in", {f"{folder}/moved.py": LINES})
    repo.git("mv", "elsewhere/b.py", f"{folder}/b.py")
    repo.write(f"{folder}/b.py", "bee\n")
    repo.write("elsewhere/new.py", "elsewhere\n")
    repo.write(f"{folder}/new.py", "fresh\n")
    shop = serve(repo.root / folder)
    replies = survey(shop, "moved.py")
    assert "elsewhere" not in replies.lower()
    assert folder not in replies
    assert paths(shop.call("git_status")) == paths(shop.call("get_diff")) == ["b.py", "new.py"]
    [file] = shop.call("get_diff", commit="HEAD")["files"]
    assert (file["path"], file["status"], file["old_path"]) == ("moved.py", "added", None)
    assert shop.call("git_log", pickaxe="elsewhere")["commits"] == []
    assert shop.call("git_log", path="../elsewhere").code == "PATH_OUTSIDE_PROJECT"


@pytest.mark.parametrize("route", ["git file", "git link", "commondir", "alternates", "objects link"])
def test_another_repository_on_the_host_is_used_only_when_trusted(busy, serve, tmp_path, route):
    other, sha = busy.root / ".git", busy.git("rev-parse", "HEAD")
    repo = Repo(tmp_path / "borrower", init=not route.startswith("git"))
    if route == "git file":
        repo.write(".git", f"gitdir: {other}\n")
    elif route == "git link":
        (repo.root / ".git").symlink_to(other)
    elif route == "commondir":
        repo.write(".git/commondir", f"{other}\n")
    elif route == "alternates":
        repo.write(".git/objects/info/alternates", f"{other}/objects\n")
    else:
        shutil.rmtree(repo.root / ".git/objects")
        (repo.root / ".git/objects").symlink_to(other / "objects")
    refusal = serve(repo.root).call("read_file", path="a.py", ref=sha)
    assert refusal.is_error
    assert "trusted_git_dirs" in refusal.text
    assert str(tmp_path) not in refusal.text
    assert (
        serve(repo.root, trusted_git_dirs=[str(other)]).call("read_file", path="a.py", ref=sha)["ref"] == sha
    )


def test_alternates_added_while_serving_are_refused(busy, serve, tmp_path):
    repo = Repo(tmp_path / "borrower")
    repo.commit("Own", {"own.py": "own\n"})
    shop = serve(repo.root)
    assert not shop.call("read_file", path="own.py", ref="HEAD").is_error
    repo.write(".git/objects/info/alternates", f"{busy.root}/.git/objects\n")
    assert "trusted_git_dirs" in shop.call("get_diff", commit=busy.git("rev-parse", "HEAD")).text


def test_a_partial_clone_fetches_nothing_and_says_what_is_missing(busy, serve, clone):
    busy.git("config", "uploadpack.allowFilter", "true")
    partial = clone("--filter=blob:none")
    packs = sorted((partial.root / ".git/objects/pack").iterdir())
    shop = serve(partial.root)
    assert len(shop.call("git_log")["commits"]) == 2
    for answer in [shop.call("get_diff", commit="HEAD"), shop.call("read_file", path="a.py", ref="HEAD~1")]:
        assert answer.code == "GIT_ERROR"
        assert "partial clone" in answer.text
    assert sorted((partial.root / ".git/objects/pack").iterdir()) == packs


def test_a_root_deleted_and_made_again_is_seen_afresh(busy, serve):
    shop = serve(busy.root)
    assert not shop.call("read_file", path="a.py", ref="HEAD").is_error
    shutil.rmtree(busy.root)
    sha = Repo(busy.root).commit("Anew", {"a.py": "anew\n"})
    assert shop.call("read_file", path="a.py", ref="HEAD")["ref"] == sha
    assert shop.call("git_status")["files"] == []
