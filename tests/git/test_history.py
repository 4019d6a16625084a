"""The log, blame, and reads at a ref."""

import pytest

REF_ARGUMENTS = [
    ("read_file", "ref", {"path": "a.py"}),
    ("read_files", "ref", {"paths": ["a.py"]}),
    ("list_files", "ref", {}),
    ("search_code", "ref", {"query": "one"}),
    ("list_changed_files", "base", {}),
    ("get_diff", "commit", {}),
    ("get_diff", "head", {"base": "HEAD"}),
    ("git_log", "ref", {}),
    ("git_log", "base", {}),
    ("git_blame", "ref", {"path": "a.py"}),
]


def subjects(answer):
    return [commit["subject"] for commit in answer["commits"]]


def spans(answer):
    return [(run["sha"], run["start_line"], run["end_line"], run["lines"]) for run in answer["runs"]]


@pytest.fixture
def shas(repo):
    return [
        repo.commit("Start", {"a.py": "one\ntwo\n"}),
        repo.commit("Add docs (v1.0)", {"docs/guide.md": "call total(\n"}),
        repo.commit("Extend\n\nFixes the total.", {"a.py": "one\ntwo\nthree\n"}),
    ]


def test_the_log_gives_sha_author_date_and_subject_newest_first(repo, serve, shas):
    commits = serve(repo.root).call("git_log")["commits"]
    assert [commit["sha"] for commit in commits] == shas[::-1]
    assert (commits[0]["subject"], commits[0]["author"]) == ("Extend", "Ada")
    assert commits[0]["date"].startswith(repo.git("log", "-1", "--format=%as"))


@pytest.mark.usefixtures("shas")
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"ref": "HEAD~2"}, ["Start"]),
        ({"base": "HEAD~2", "reverse": True}, ["Add docs (v1.0)", "Extend"]),
        ({"path": "a.py"}, ["Extend", "Start"]),
        ({"path": "./docs/"}, ["Add docs (v1.0)"]),
        ({"grep": "(v1"}, ["Add docs (v1.0)"]),
        ({"grep": "the total"}, ["Extend"]),
        ({"grep": "--all"}, []),
        ({"pickaxe": "total("}, ["Add docs (v1.0)"]),
        ({"pickaxe": "t", "path": "a.py", "limit": 1}, ["Extend"]),
    ],
)
def test_the_log_is_narrowed_by_its_arguments(repo, serve, arguments, expected):
    assert subjects(serve(repo.root).call("git_log", **arguments)) == expected


@pytest.mark.usefixtures("shas")
def test_a_deleted_file_has_a_log_and_is_read_at_a_ref(repo, serve):
    repo.git("rm", "--quiet", "docs/guide.md")
    repo.commit("Drop docs")
    shop = serve(repo.root)
    assert subjects(shop.call("git_log", path="docs/guide.md")) == ["Drop docs", "Add docs (v1.0)"]
    assert "call total(" in shop.call("read_file", path="docs/guide.md", ref="HEAD~1").text
    assert shop.call("read_file", path="docs/guide.md", ref="HEAD").code == "NOT_FOUND"


def test_blame_groups_lines_by_commit_and_marks_uncommitted_ones(repo, serve, shas):
    repo.write("a.py", "one\ntwo\nthree\nfour\n")
    shop = serve(repo.root)
    answer = shop.call("git_blame", path="a.py")
    committed = [(shas[0], 1, 2, ["one", "two"]), (shas[2], 3, 3, ["three"])]
    assert spans(answer) == [*committed, (None, 4, 4, ["four"])]
    assert (answer["runs"][1]["author"], answer["runs"][1]["subject"]) == ("Ada", "Extend")
    assert spans(shop.call("git_blame", path="a.py", ref="HEAD")) == committed


def test_blame_keeps_to_the_range_and_explains_one_past_the_end(repo, serve, shas):
    shop = serve(repo.root)
    assert spans(shop.call("git_blame", path="a.py", start_line=2, end_line=2)) == [(shas[0], 2, 2, ["two"])]
    assert spans(shop.call("git_blame", path="a.py", start_line=3, end_line=99))[0][1:3] == (3, 3)
    for lines in [{"start_line": 9}, {"start_line": 2, "end_line": 1}]:
        assert "3 lines" in shop.call("git_blame", path="a.py", **lines).text


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (b"", []),
        (b"one\r\ntwo", ["one", "two"]),
        ("a\fb\u2028c\rd\ntwo\n".encode(), ["a\fb\u2028c\rd", "two"]),
        *(
            ("un café très chaud\nfin\n".encode(encoding), ["un café très chaud", "fin"])
            for encoding in ["utf-8-sig", "cp1252", "utf-16"]
        ),
    ],
)
def test_blame_splits_and_decodes_lines_as_a_read_does(repo, serve, content, lines, ref):
    repo.commit("First", {"a.txt": content})
    runs = serve(repo.root).call("git_blame", path="a.txt", ref=ref)["runs"]
    assert [line for run in runs for line in run["lines"]] == lines


def test_blame_follows_a_link_inside_the_root(repo, serve, shas):
    (repo.root / "link.py").symlink_to("a.py")
    repo.commit("Link")
    shop = serve(repo.root)
    for ref in [None, "HEAD"]:
        assert spans(shop.call("git_blame", path="link.py", ref=ref))[0] == (shas[0], 1, 2, ["one", "two"])


def test_every_line_of_an_untracked_file_is_uncommitted(busy, serve):
    assert spans(serve(busy.root).call("git_blame", path="new.py")) == [(None, 1, 1, ["fresh"])]


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize(("path", "code"), [("logo.bin", "BINARY_FILE"), ("absent.py", "NOT_FOUND")])
def test_blame_refuses_what_has_no_lines(repo, serve, path, code, ref):
    repo.commit("First", {"logo.bin": b"\0\1"})
    assert serve(repo.root).call("git_blame", path=path, ref=ref).code == code


def test_a_branch_a_tag_and_a_short_sha_resolve_to_the_full_sha(repo, serve, shas):
    repo.git("tag", "--annotate", "--message", "Release", "v1", shas[0])
    repo.git("branch", "fix/é", shas[0])
    shop = serve(repo.root)
    for ref in ["v1", "fix/é", shas[0][:8], "main~2", "HEAD^^"]:
        assert shop.call("read_file", path="a.py", ref=ref)["ref"] == shas[0]


@pytest.mark.parametrize(("tool", "name", "arguments"), REF_ARGUMENTS)
def test_a_ref_must_name_one_commit(busy, serve, tool, name, arguments):
    tree, blob = busy.git("rev-parse", "HEAD^{tree}", "HEAD:a.py").split()
    refs = [tree, blob, "HEAD:a.py", "HEAD^{tree}", "--output=x", ":/First", ":a.py", "absent"]
    refs += ["HEAD~1..HEAD", "^HEAD", "HEAD\nHEAD", "HEAD~99", "HEAD@{1}", "@{upstream}", "0" * 40]
    shop = serve(busy.root)
    codes = {ref: shop.call(tool, **arguments, **{name: ref}).code for ref in refs}
    assert codes == dict.fromkeys(refs, "INVALID_REF")
    assert not (busy.root / "x").exists()


def test_a_branch_and_a_file_of_one_name_are_never_confused(repo, serve):
    repo.commit("First", {"a.py": "one\n"})
    repo.git("branch", "topic")
    sha = repo.commit("Second", {"topic": "file\n", "HEAD": "file\n"})
    repo.commit("Third", {sha: "file\n"})
    shop = serve(repo.root)
    assert subjects(shop.call("git_log", ref="topic")) == ["First"]
    assert subjects(shop.call("git_log", path="topic")) == ["Second"]
    assert len(shop.call("get_diff", base="topic", head=sha)["files"]) == 2
    assert shop.call("get_diff")["files"] == []
    assert shop.call("git_blame", path="topic", ref=sha)["runs"][0]["sha"] == sha
    assert shop.call("git_log", ref="a.py").code == "INVALID_REF"


@pytest.mark.parametrize(
    ("path", "code"),
    [("../x", "PATH_OUTSIDE_PROJECT"), ("/etc/hosts", "PATH_OUTSIDE_PROJECT"), ("a\0", "INVALID_ARGUMENT")],
)
def test_a_path_outside_the_root_is_refused_by_every_git_tool(busy, serve, path, code):
    shop = serve(busy.root)
    answers = [shop.call(tool, paths=[path]) for tool in ["get_diff", "list_changed_files"]]
    answers += [shop.call(tool, path=path, ref="HEAD") for tool in ["git_log", "git_blame", "read_file"]]
    assert {answer.code for answer in answers} == {code}
