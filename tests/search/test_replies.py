"""How matches are selected, shown and paged."""

import gc
import os

import pytest


def places(*answers):
    return [(match["path"], match["line"]) for answer in answers for match in answer["matches"]]


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize("options", [{}, {"max_results": 7}, {"max_results": 1000, "context_lines": 2}])
def test_following_the_cursor_gives_each_match_once(repo, serve, options, ref):
    names = sorted(f"{folder}{n}.txt" for folder in ("a/", "a-", "a:1/é ") for n in range(3))
    repo.commit(files=dict.fromkeys(names, f"needle needle {'x' * 60}\nother\n" * 20))
    pages = serve(repo.root, server={"reply_chars": 2000}).pages(
        "search_code", query="needle", ref=ref, **options
    )
    assert places(*pages) == [(name, line) for name in names for line in range(1, 40, 2)]
    assert max(len(page.text) for page in pages) <= 2000
    assert [bool(page["next_cursor"]) for page in pages] == [True] * (len(pages) - 1) + [False]


def test_files_only_names_each_file_once(repo, serve):
    names = [f"{n:02}.txt" for n in range(25)]
    repo.commit(files=dict.fromkeys(names, "needle one\nneedle two\n"))
    pages = serve(repo.root).pages("search_code", query="needle", files_only=True, max_results=10)
    assert [path for path, _ in places(*pages)] == names
    assert "needle one" not in pages[0].text


def test_pages_at_a_ref_stay_on_one_commit(repo, serve):
    repo.commit(files={"a.txt": "needle\n" * 3})
    served = serve(repo.root)
    tool, arguments = served.call("search_code", query="needle", ref="main", max_results=2).next
    repo.commit(files={"a.txt": "gone\n"})
    assert places(served.call(tool, **arguments)) == [("a.txt", 3)]


def test_a_last_page_that_is_exactly_full_offers_no_next(repo, serve):
    repo.write("a.txt", "needle\n" * 50)
    answer = serve(repo.root).call("search_code", query="needle")
    assert (len(answer["matches"]), answer.next) == (50, None)


@pytest.mark.parametrize(("tool", "arguments"), [("search_code", {"query": "x"}), ("list_files", {})])
def test_a_made_up_cursor_is_refused(repo, serve, tool, arguments):
    repo.write("a.txt", "x\n")
    assert serve(repo.root).call(tool, cursor="nonsense", **arguments).code == "INVALID_ARGUMENT"


def test_context_lines_are_shown_once_where_they_overlap(repo, serve):
    repo.write("a.txt", "one\ntwo\nneedle\nfour\nneedle\nsix\nseven\n")
    answer = serve(repo.root).call("search_code", query="needle", context_lines=1)
    assert places(answer) == [("a.txt", 3), ("a.txt", 5)]
    assert [answer.text.count(word) for word in ("one", "two", "four", "six", "seven")] == [0, 1, 1, 1, 0]


@pytest.mark.parametrize("regex", [False, True])
@pytest.mark.parametrize("offset", [0, 2**20 - 3, 2**22 - 3, 5_000_000])
def test_a_match_in_a_huge_line_shows_a_window_round_the_hit(repo, serve, offset, regex):
    repo.write("bundle.js", "x" * offset + "needle" + "é" * 500_000 + "needle\nneedle\n")
    answer = serve(repo.root).call("search_code", query="needle", regex=regex)
    assert places(answer) == [("bundle.js", 1), ("bundle.js", 2)]
    assert "needle" in answer["matches"][0]["text"]
    assert len(answer.text) < 2000


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        (["*.{md,sh}"], ["a.md", "docs/b.md", "run.sh"]),
        (["/*.md"], ["a.md"]),
        (["docs/"], ["docs/b.md", "docs/deep/c.py"]),
        (["docs/**/*.py"], ["docs/deep/c.py"]),
        (["!docs"], ["a.md", "run.sh"]),
        (["*.md", "!docs/**"], ["a.md"]),
    ],
)
def test_globs_select_files(repo, serve, globs, expected):
    repo.commit(files=dict.fromkeys(["a.md", "docs/b.md", "docs/deep/c.py", "run.sh"], "needle\n"))
    served = serve(repo.root)
    assert [path for path, _ in places(served.call("search_code", query="needle", globs=globs))] == expected
    entries = served.call("list_files", globs=globs)["entries"]
    assert sorted(entry["path"] for entry in entries if entry["type"] == "file") == expected


@pytest.mark.parametrize(
    "glob", ["[", "[z-a]", "\ud800", "{a", "\\", "!", "", "{1..99999999}", "*a" * 40 + "b"]
)
def test_an_odd_glob_is_answered_or_refused(repo, serve, glob):
    repo.write("a" * 200, "needle\n")
    assert serve(repo.root).call("search_code", query="needle", globs=[glob]).code in {
        None,
        "INVALID_ARGUMENT",
        "TOO_LARGE",
    }


def test_a_glob_that_selects_no_file_is_not_called_no_match(repo, serve):
    repo.write("a.py", "needle\n")
    text = serve(repo.root).call("search_code", query="needle", globs=["*.rs"]).text.lower()
    assert "no file" in text
    assert "no match" not in text


def test_calls_that_stop_early_leave_no_descriptor_open(repo, serve):
    repo.commit(files={f"a/b/{n}.txt": "needle\n" * 2000 for n in range(3)})
    (repo.root / "a/.gitignore").mkdir()
    served = serve(repo.root, server={"reply_chars": 2000})

    def open_after(rounds):
        for ref in [None, "HEAD"] * rounds:
            assert served.call("search_code", query="needle", path="a/b", max_results=1, ref=ref).next
            assert served.call("read_file", path="a/b/1.txt", ref=ref).next
            assert served.call("read_file", path="a/b/1.txt/below", ref=ref).is_error
        gc.collect()
        return len(os.listdir("/dev/fd"))

    assert open_after(1) == open_after(30)


def test_a_file_skipped_on_an_early_page_is_counted(repo, serve):
    os.link(repo.write("a.txt", "needle\n"), repo.root.with_name("elsewhere"))
    repo.write("b.txt", "needle\n" * 2)
    pages = serve(repo.root).pages("search_code", query="needle", max_results=1)
    assert ["1 skipped" in page.text for page in pages] == [True, False]


def test_context_is_whole_on_both_sides_of_each_mebibyte(repo, serve):
    lines = [f"{n:015}" for n in range(1, 2**16 + 9)]
    repo.write("big.log", "\n".join(lines))
    served = serve(repo.root)
    for number in range(2**16 - 2, 2**16 + 4):
        (match,) = served.call("search_code", query=lines[number - 1], context_lines=2)["matches"]
        assert [*match["before"], match["text"], *match["after"]] == lines[number - 3 : number + 2]


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize("context_lines", [1, 5])
def test_context_is_whole_at_the_end_of_a_file(repo, serve, ending, context_lines):
    repo.write("a.txt", "é1\né2\né3" + ending)
    matches = serve(repo.root).call("search_code", query="é", context_lines=context_lines)["matches"]
    assert [match["line"] for match in matches] == [1, 2, 3]
    assert (matches[1]["before"], matches[1]["after"], matches[2]["before"][-1]) == (["é1"], ["é3"], "é2")
