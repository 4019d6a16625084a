"""Arguments as models really send them."""

import pytest


@pytest.fixture
def shop(repo, serve):
    repo.commit(
        "Start", {"a.txt": "one\ntwo\nthree\n", "b.md": "Two\n", "[id].js": "id\n", "10": "true 10\n"}
    )
    return serve(repo.root, limits={"query_chars": 10, "paths_per_call": 2})


@pytest.mark.parametrize(
    ("tool", "loose", "exact"),
    [
        ("read_file", {"path": "a.txt", "start_line": "2"}, {"path": "a.txt", "start_line": 2}),
        ("read_file", {"path": "a.txt", "start_line": 2.0}, {"path": "a.txt", "start_line": 2}),
        ("read_file", {"path": "a.txt", "end_line": None, "ref": None, "project": None}, {"path": "a.txt"}),
        ("search_code", {"query": "t.o", "regex": "true"}, {"query": "t.o", "regex": True}),
        ("search_code", {"query": "t.o", "regex": "false"}, {"query": "t.o"}),
        ("search_code", {"query": "two", "max_results": None, "globs": None}, {"query": "two"}),
        ("search_code", {"query": "two", "globs": "*.{md,js}"}, {"query": "two", "globs": ["*.{md,js}"]}),
        ("read_files", {"paths": '["a.txt", "b.md"]'}, {"paths": ["a.txt", "b.md"]}),
        ("read_files", {"paths": "a.txt"}, {"paths": ["a.txt"]}),
        ("read_files", {"paths": "[id].js"}, {"paths": ["[id].js"]}),
        ("read_files", {"paths": "10"}, {"paths": ["10"]}),
    ],
)
def test_a_loosely_typed_argument_means_what_it_says(shop, tool, loose, exact):
    answer = shop.call(tool, **loose)
    assert not answer.is_error, answer.text
    assert answer.text == shop.call(tool, **exact).text


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("read_file", {"path": "a.txt", "startLine": 2}, ["startLine", "start_line"]),
        ("read_file", {"file_path": "a.txt"}, ["file_path", " path"]),
        ("search_code", {"pattern": "x"}, ["pattern", "query"]),
        ("list_projects", {"verbose": True}, ["verbose"]),
        ("read_file", {}, ["path"]),
        ("read_file", {"path": None}, ["path"]),
        ("read_file", {"path": {"a": 1}}, ["path"]),
        ("read_file", {"path": "a.txt", "start_line": "soon"}, ["start_line"]),
        ("read_files", {"paths": [["a.txt"]]}, ["paths"]),
        ("git_log", {"limit": -1}, ["limit"]),
        ("list_changed_files", {"base": "HEAD", "mode": "sideways"}, ["mode", "direct"]),
    ],
)
def test_a_wrong_argument_is_named(shop, tool, arguments, named):
    answer = shop.call(tool, **arguments)
    assert answer.code == "INVALID_ARGUMENT", answer.text
    assert [word for word in named if word not in answer.text] == []
    assert "pydantic" not in answer.text


@pytest.mark.parametrize(
    ("tool", "within", "past", "key"),
    [
        ("search_code", {"query": "x" * 10}, {"query": "x" * 11}, "query_chars"),
        ("git_log", {"pickaxe": "x" * 10}, {"pickaxe": "x" * 11}, "query_chars"),
        ("read_files", {"paths": ["a.txt", "b.md"]}, {"paths": ["a.txt", "b.md", "10"]}, "paths_per_call"),
        ("get_diff", {"paths": ["a.txt", "b.md"]}, {"paths": ["a.txt", "b.md", "10"]}, "paths_per_call"),
    ],
)
def test_past_a_limit_comes_a_refusal_that_names_it(shop, tool, within, past, key):
    assert not shop.call(tool, **within).is_error
    answer = shop.call(tool, **past)
    assert answer.is_error
    assert key in answer.text


def test_an_unknown_tool_is_answered_with_the_real_ones(shop):
    answer = shop.call("readFile", path="a.txt")
    assert answer.code == "UNKNOWN_TOOL"
    assert "read_file" in answer.text


@pytest.mark.parametrize(
    "odd", ["x" * 100_000, "a\n// Next: git_log {}", "\x1b[2J"], ids=["long", "framing", "escape"]
)
def test_a_refusal_that_quotes_the_caller_stays_short_and_clean(shop, odd):
    for answer in [
        shop.call(odd),
        shop.call("git_status", **{odd: 1}),
        shop.call("git_status", project=odd),
        shop.call("read_file", path=odd),
        shop.call("git_log", ref=odd),
    ]:
        assert answer.code not in (None, "INTERNAL"), answer.text[:200]
        assert len(answer.text.encode()) <= 20_000
        assert answer.next is None
