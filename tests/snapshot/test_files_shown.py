"""A snapshot holds the files that git would show, as they are at the time of the call."""

import os
import shutil
import tempfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness import Machine, Repo


def listed(served, **arguments):
    pages = served.pages("list_files", **arguments)
    return sorted(e["path"] for page in pages for e in page["entries"] if e["type"] != "dir")


def found(served, query="needle", **arguments):
    return [match["path"] for match in served.call("search_code", query=query, **arguments)["matches"]]


FOLDERS = ["", "a/", "b/", "a/b/", "a/b/a/", "b/build/"]
FILES = [folder + name for folder in FOLDERS for name in ("x.log", "y.py", "Y.LOG", "#z", "sp ace")]
PARTS = ["a", "b", "build", "*", "**", "*.log", "x.*", "?.py", "[xy].*", "[!x]*", r"\#z", "sp ace", "#z"]
RULES = st.builds(
    lambda sign, anchor, parts, end: sign + anchor + "/".join(parts) + end,
    st.sampled_from(["", "", "!"]),
    st.sampled_from(["", "", "/"]),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=3),
    st.sampled_from(["", "", "/", " ", "\r"]),
)


@settings(max_examples=30)
@example({"": ["a/*", "!a/y.py"]})
@example({"": ["a/**/*", "!b/", "!*.py"]})
@example({"": ["a/*/"]})
@given(st.dictionaries(st.sampled_from(FOLDERS), st.lists(RULES, min_size=1, max_size=5), min_size=1))
def test_the_listing_equals_gits_for_any_ignore_files_with_or_without_a_repository(rules):
    with tempfile.TemporaryDirectory() as folder:
        repo, machine = Repo(f"{folder}/shop"), Machine(folder)
        for path in FILES:
            repo.write(path, "")
        for path, lines in rules.items():
            repo.write(f"{path}.gitignore", "\n".join(lines) + "\n")
        expected = sorted(repo.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1])
        try:
            assert listed(machine.serve(repo.root)) == expected
            shutil.rmtree(repo.root / ".git")
            assert listed(machine.serve(repo.root)) == expected
        finally:
            machine.close()


def test_a_tracked_file_that_is_also_ignored_is_shown(repo, serve):
    repo.commit(files={"build/kept.txt": "needle\n"})
    repo.commit(files={".gitignore": "build/\n", "build/made.txt": "needle\n"})
    served = serve(repo.root)
    assert listed(served) == [".gitignore", "build/kept.txt"]
    assert found(served) == ["build/kept.txt"]
    assert found(served, include_ignored=True) == ["build/kept.txt", "build/made.txt"]


@pytest.mark.parametrize("init", [True, False])
@pytest.mark.parametrize("path", ["build", "build/deep", "build/deep/out.js"])
def test_naming_an_ignored_path_is_asking_for_it(tmp_path, serve, path, init):
    repo = Repo(tmp_path / "shop", init=init)
    repo.write(".gitignore", "build/\n")
    repo.write("build/deep/out.js", "needle\n")
    served = serve(repo.root)
    assert found(served) == []
    assert found(served, path=path) == listed(served, path=path) == ["build/deep/out.js"]
    assert served.call("read_file", path="build/deep/out.js")["content"] == "needle"


def test_naming_a_folder_that_is_not_ignored_keeps_the_rules_above_it(repo, serve):
    repo.commit(files={".gitignore": "*.log\n", "src/a.py": "needle\n", "src/a.log": "needle\n"})
    assert found(serve(repo.root), path="src") == ["src/a.py"]


def test_the_files_of_a_submodule_are_included(repo, serve, tmp_path):
    library = Repo(tmp_path / "library")
    library.commit(files={"lib.py": "needle\n", ".gitignore": "*.log\n", ".env": "needle\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "deps/lib")
    repo.commit()
    repo.write("deps/lib/new.py", "needle\n")
    repo.write("deps/lib/run.log", "needle\n")
    served = serve(repo.root)
    assert found(served) == found(served, path="deps/lib") == ["deps/lib/lib.py", "deps/lib/new.py"]
    assert "deps/lib/lib.py" in listed(served)
    assert ".gitmodules" in listed(served, ref="HEAD")
    assert served.call("read_file", path="deps/lib", ref="HEAD").code in {"NOT_FOUND", "INVALID_ARGUMENT"}


def test_the_files_of_an_untracked_repository_are_included(repo, serve):
    Repo(repo.root / "inner").commit(files={"a.py": "needle\n"})
    assert found(serve(repo.root)) == ["inner/a.py"]


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_a_root_inside_a_larger_repository_sees_only_itself(repo, serve, ref):
    files = dict.fromkeys(["app/a.py", "app/a.log", "other/b.py"], "needle\n")
    repo.commit(files={".gitignore": "*.log\n", **files})
    served = serve(repo.root / "app")
    assert listed(served, ref=ref) == found(served, ref=ref) == ["a.py"]
    assert served.call("read_file", path="other/b.py", ref=ref).code == "NOT_FOUND"


def test_each_search_sees_the_changes_made_just_before_it(repo, serve):
    repo.commit(files={"a.txt": "needle\n"})
    served = serve(repo.root)
    assert found(served) == ["a.txt"]
    new = repo.write("deep/b.txt", "needle\n")
    assert found(served) == ["a.txt", "deep/b.txt"]
    new = new.rename(repo.root / "c.txt")
    (repo.root / "a.txt").unlink()
    assert found(served) == listed(served) == ["c.txt"]
    before = new.stat()
    new.write_text("noodle\n")
    os.utime(new, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found(served), found(served, "noodle")) == ([], ["c.txt"])
    repo.write(".gitignore", "c.txt\n")
    assert found(served, "noodle") == []
    repo.git("add", "--force", "c.txt")
    assert found(served, "noodle") == ["c.txt"]


def test_a_search_follows_a_branch_switch(repo, serve):
    repo.commit(files={"a.txt": "needle\n"})
    served = serve(repo.root)
    repo.git("switch", "--create", "topic")
    repo.commit(files={"b.txt": "needle\n"})
    assert found(served) == found(served, ref="HEAD") == ["a.txt", "b.txt"]
    repo.git("switch", "main")
    assert found(served) == found(served, ref="HEAD") == ["a.txt"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("list_files", {}),
        ("read_file", {"path": "src/a.py"}),
        ("read_files", {"paths": ["src/a.py"]}),
        ("search_code", {"query": "needle"}),
    ],
)
def test_a_ref_must_name_a_commit_and_needs_the_git_permission(repo, serve, tool, arguments):
    sha = repo.commit(files={"src/a.py": "needle\n"})
    served = serve(repo.root)
    assert sha in served.call(tool, ref="main", **arguments).text
    for ref in ("HEAD:src", repo.git("rev-parse", "HEAD^{tree}"), "--output=x", ":/Change", "gone"):
        assert served.call(tool, ref=ref, **arguments).code == "INVALID_REF"
    without_git = serve(repo.root, permissions=["read", "search"])
    assert without_git.call(tool, ref="main", **arguments).code == "PERMISSION_DENIED"


@pytest.mark.linux
def test_an_ignore_file_that_is_not_utf8_is_honoured(repo, serve):
    repo.write(".gitignore", b"caf\xe9.txt\n")
    repo.write(os.fsdecode(b"caf\xe9.txt"), "")
    assert listed(serve(repo.root)) == [".gitignore"]
