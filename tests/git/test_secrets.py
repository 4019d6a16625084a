"""Git tools name a denied file, and never show a line of it or of anything outside."""

import os
import shutil

import pytest

MARKER = "MARKER-7f3a"
SECRET = f"TOKEN={MARKER}\n"
SETTINGS = "".join(f"SETTING_{number}=on\n" for number in range(20))
UNCOMMITTED = [{}, {"staged": True}, {"staged": False}, {"base": "HEAD", "head": "WORKTREE"}]


def leaks(*answers):
    return [answer.text for answer in answers if MARKER in answer.text + str(answer.data)]


@pytest.mark.parametrize("path", [".env", ".ENV", "pkg/.env.local", "secrets/db.yaml"])
def test_a_denied_file_is_denied_in_an_old_commit_too(repo, serve, path):
    old = repo.commit("Add", {path: SECRET})
    repo.git("rm", "--quiet", path)
    repo.commit("Remove")
    shop = serve(repo.root)
    for tool in ["read_file", "git_blame"]:
        assert shop.call(tool, path=path, ref=old).code == "PATH_DENIED"
    assert shop.call("list_files", ref=old).text.count(path.rpartition("/")[2]) == 0
    assert shop.call("search_code", query="TOKEN", ref=old)["matches"] == []
    for commit in [old, "HEAD"]:
        answer = shop.call("get_diff", commit=commit)
        assert [(file["path"], file["patch_omitted"]) for file in answer["files"]] == [(path, "denied")]
        assert not leaks(answer)


@pytest.mark.parametrize("state", ["modified", "staged", "deleted", "untracked", "in conflict"])
def test_a_changed_denied_file_is_named_without_its_patch(repo, serve, conflict, state):
    if state == "in conflict":
        conflict("merge", ".env", MARKER)
    else:
        repo.commit("First", {} if state == "untracked" else {".env": SECRET})
        repo.write(".env", SECRET * 2)
    if state == "staged":
        repo.git("add", ".env")
    if state == "deleted":
        (repo.root / ".env").unlink()
    shop = serve(repo.root)
    for tool in ["git_status", "list_changed_files", "get_diff"]:
        assert [(file["path"], file["is_denied"]) for file in shop.call(tool)["files"]] == [(".env", True)]
    assert not leaks(*(shop.call("get_diff", **arguments) for arguments in UNCOMMITTED))


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize(("old", "new"), [(".env", "notes.txt"), ("notes.txt", ".env")])
def test_a_rename_with_either_side_denied_has_no_patch(repo, serve, old, new, is_committed):
    contents = {".env": SETTINGS + SECRET, "notes.txt": SETTINGS}
    repo.commit("First", {old: contents[old]})
    repo.git("mv", old, new)
    repo.write(new, contents[new])
    arguments = {"commit": repo.commit()} if is_committed else {}
    answer = serve(repo.root).call("get_diff", paths=["notes.txt"], **arguments)
    assert [file["patch_omitted"] for file in answer["files"]] == ["denied"]
    assert not leaks(answer)


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_file_replaced_by_a_folder_does_not_bring_the_folders_secret(repo, serve, is_committed):
    repo.commit("First", {"conf": "plain\n"})
    (repo.root / "conf").unlink()
    repo.write("conf/.env", SECRET)
    repo.git("add", "--all")
    arguments = {"commit": repo.commit()} if is_committed else {}
    answer = serve(repo.root).call("get_diff", paths=["conf"], **arguments)
    assert "-plain" in answer.text
    assert not leaks(answer)


@pytest.mark.parametrize("kind", ["folder link", "file link", "hard link", "untracked hard link"])
def test_nothing_is_read_through_a_link_to_outside(repo, serve, tmp_path, kind):
    repo.commit("First", {} if kind.startswith("untracked") else {"src/a.py": "one\n"})
    outside = tmp_path / "outside/a.py"
    outside.parent.mkdir()
    outside.write_text(SECRET)
    shutil.rmtree(repo.root / "src", ignore_errors=True)
    if kind == "folder link":
        (repo.root / "src").symlink_to(outside.parent)
    else:
        (repo.root / "src").mkdir()
        (os.symlink if kind == "file link" else os.link)(outside, repo.root / "src/a.py")
    shop = serve(repo.root)
    blame = shop.call("git_blame", path="src/a.py")
    diffs = [shop.call("get_diff", **arguments) for arguments in UNCOMMITTED]
    assert blame.is_error
    [file] = [file for file in diffs[0]["files"] if file["path"] == "src/a.py"]
    assert (file["is_denied"], file["additions"] is None) == ("hard" in kind,) * 2
    assert not leaks(blame, *diffs, shop.call("search_code", query="TOKEN"))


def test_a_link_to_a_denied_file_is_refused_at_a_ref_too(repo, serve):
    (repo.root / "notes.txt").symlink_to(".env")
    repo.commit("First", {".env": SECRET})
    shop = serve(repo.root)
    for tool in ["read_file", "git_blame"]:
        assert {shop.call(tool, path="notes.txt", ref=ref).code for ref in [None, "HEAD"]} == {"PATH_DENIED"}


def test_a_fifo_in_a_tracked_files_place_hangs_nothing(repo, serve):
    repo.commit("First", {"a.py": "one\n", "b.py": "one\n"})
    (repo.root / "a.py").unlink()
    os.mkfifo(repo.root / "a.py")
    repo.write("b.py", "two\n")
    shop = serve(repo.root)
    assert "+two" in shop.call("get_diff").text
    assert shop.call("git_blame", path="a.py").is_error


@pytest.mark.parametrize("arguments", [{}, {"limit": 1}, {"path": "pkg"}, {"reverse": True}])
def test_a_pickaxe_that_matches_only_a_denied_file_is_like_one_that_matches_nothing(repo, serve, arguments):
    for count in range(1, 4):
        repo.commit("Change", {"pkg/.env": SECRET * count, "pkg/a.py": "one\n" * count})
    shop = serve(repo.root)
    hit, miss = (shop.call("git_log", pickaxe=text, **arguments) for text in [MARKER, "ABSENT-0000"])
    assert hit["commits"] == []
    assert hit.text.replace(MARKER, "ABSENT-0000") == miss.text


def test_a_pickaxe_does_not_match_what_a_rename_trimmed_from_a_denied_file(repo, serve):
    repo.commit("First", {".env": SETTINGS + SECRET})
    repo.git("mv", ".env", "notes.txt")
    repo.commit("Trim", {"notes.txt": SETTINGS})
    shop = serve(repo.root)
    for path in [None, "notes.txt"]:
        assert shop.call("git_log", pickaxe=MARKER, path=path)["commits"] == []


@pytest.mark.parametrize("policy", [{"deny": ["data/**"]}, {"allow": ["src/**"]}])
def test_the_projects_own_policy_applies_to_patches(repo, serve, policy):
    repo.commit("First", {"data/customers.csv": SECRET, "src/a.py": "one\n"})
    answer = serve(repo.root, **policy).call("get_diff", commit="HEAD")
    assert [file["is_denied"] for file in answer["files"]] == [True, False]
    assert not leaks(answer)


def test_templates_and_source_files_with_secret_sounding_names_have_patches(repo, serve):
    names = [".env.example", "environment.py", "key.ts", "src/secrets/manager.py"]
    repo.commit("First", dict.fromkeys(names, "plain\n"))
    assert serve(repo.root).call("get_diff", commit="HEAD").text.count("+plain") == len(names)
