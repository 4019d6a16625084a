"""What a query matches."""

import random

import pytest

from repogate.workspace.text import BLOCK_BYTES

LINES = ["foo(1)", "a.b", "axb", "grep -v", "$x = 1", "Straße", "привет", "ΟΔΟΣ", "Q", "\u212aelvin"]


@pytest.fixture
def search(repo, serve):
    repo.write("a.txt", "\n".join(LINES) + "\n")
    served = serve(repo.root)
    return lambda query, **options: served.call("search_code", query=query, **options)


@pytest.mark.parametrize(
    ("query", "line"),
    [
        ("foo(", "foo(1)"),
        ("a.b", "a.b"),
        ("-v", "grep -v"),
        ("$x", "$x = 1"),
        ("q", "Q"),
        ("Straße", "Straße"),
        ("STRAßE", "Straße"),
        ("ПРИВЕТ", "привет"),
        ("οδος", "ΟΔΟΣ"),
        ("kelvin", "\u212aelvin"),
    ],
)
def test_a_query_is_literal_and_ignores_case_beyond_ascii(search, query, line):
    assert [match["text"] for match in search(query)["matches"]] == [line]


@pytest.mark.parametrize("regex", [False, True])
def test_case_sensitive_keeps_case(search, regex):
    assert search("ПРИВЕТ", regex=regex)["matches"]
    assert search("ПРИВЕТ", regex=regex, case_sensitive=True)["matches"] == []


@pytest.mark.parametrize("query", [r"a\.b\saxb", r"\)[^z]a\.b", r"(?s)foo.*axb", "^$"])
def test_a_regex_matches_within_one_line(search, query):
    assert search(query, regex=True)["matches"] == []


def test_a_pattern_that_would_backtrack_for_ever_ends(repo, search):
    repo.write("long.txt", "a" * 200_000 + "!\n")
    assert search("(a+)+$", regex=True, path="long.txt")["matches"] == []


@pytest.mark.parametrize(("query", "named"), [("(?<=a)b", "(?<"), (r"(a)\1", r"\1"), ("foo(", "missing )")])
def test_an_unsupported_regex_names_the_part(search, query, named, capfd):
    answer = search(query, regex=True)
    assert answer.code == "INVALID_ARGUMENT"
    assert named in answer.text
    assert query not in capfd.readouterr().err


@pytest.mark.parametrize("query", ["", "a\nb", "\ud800", "x" * 2001])
def test_a_query_that_cannot_be_searched_is_refused(search, query):
    assert search(query).code in {"INVALID_ARGUMENT", "TOO_LARGE"}


def test_a_literal_that_looks_like_a_regex_and_finds_nothing_gets_a_hint(search):
    assert "regex=true" in search("foo.*1").text
    assert "regex=true" not in search("absent").text


def test_binary_files_are_not_searched(repo, search):
    repo.write("a.bin", b"\0\1axb\n")
    assert [match["path"] for match in search("axb")["matches"]] == ["a.txt"]


def test_line_numbers_hold_throughout_a_large_file(repo, search):
    numbers = range(1, 600_000, 997)
    repo.write("big.log", "".join("needle\n" if n % 997 == 1 else "some filler\n" for n in range(1, 600_000)))
    assert [match["line"] for match in search("needle", max_results=1000)["matches"]] == list(numbers)


WORDS = ["foo", "Foo", "bar", "a.b", "x(", "é", "É", "привет", "-v", "42", "_", " ", " ", "\t", "[", "\\"]
ATOMS = ["foo", "bar", ".", "[a-f]", "[^o]", "[0-9]+", "o*", "(foo|é)", "x\\(", " ?", "b{1,2}", "привет"]


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_matches_equal_those_of_git_grep(repo, serve, ref):
    rng = random.Random(1)

    def text():
        lines = ("".join(rng.choices(WORDS, k=rng.randrange(6))) for _ in range(rng.randrange(1, 15)))
        return "\n".join(lines) + rng.choice(["", "\n"])

    names = ["a", "a.b", "a-b/c", "B", "b/a", "b/c/d", "b.txt", "b0", "é"]
    repo.commit(files={name: text() for name in names})
    served = serve(repo.root)
    for _ in range(100):
        regex, exact = rng.random() < 0.5, rng.random() < 0.5
        query = "".join(rng.choices(ATOMS if regex else WORDS, k=rng.randint(1, 3)))
        if regex:
            query = rng.choice(["", "^"]) + query + rng.choice(["", "$"])
        flags = ["-E" if regex else "-F", *([] if exact else ["-i"])]
        output = repo.git("grep", "-nz", *flags, "-e", query, check=False)
        rows = (row.split("\0") for row in output.split("\n") if row)
        # git also matches the empty text after a file's last line feed, which is no line.
        expected = [
            (path, int(line), shown)
            for path, line, shown in rows
            if shown or int(line) <= (repo.root / path).read_bytes().count(b"\n")
        ]
        pages = served.pages("search_code", query=query, regex=regex, case_sensitive=exact, ref=ref)
        actual = [(m["path"], m["line"], m["text"]) for page in pages for m in page["matches"]]
        assert actual == expected, (query, flags)


def test_the_anchors_of_a_text_are_those_of_a_line(repo, serve):
    repo.write("a.txt", "one\none\n\\Aone\n")
    shop = serve(repo.root)
    for query, lines in {r"\Aone\z": [1, 2], r"\\Aone": [3], r"\Q\A\Eone": [3]}.items():
        assert [
            match["line"] for match in shop.call("search_code", query=query, regex=True)["matches"]
        ] == lines


def test_a_regex_with_no_literal_finds_every_line_of_a_long_file(repo, serve):
    repo.write("a.txt", "".join(f"{'7' * 9 if n % 997 == 0 else 'x' * (n % 190)}\n" for n in range(1, 4000)))
    matches = serve(repo.root).call("search_code", query=r"^\d+$", regex=True)["matches"]
    assert [match["line"] for match in matches] == [997, 1994, 2991, 3988]


def test_a_regex_that_would_be_too_slow_is_refused(repo, serve):
    assert serve(repo.root).call("search_code", query=".{999}" * 3, regex=True).code == "TOO_LARGE"


def test_a_word_that_lies_across_two_blocks_of_a_large_file_is_found(repo, serve):
    repo.write("a.txt", "x" * (BLOCK_BYTES - 4) + "\nneedle\n")
    assert [match["line"] for match in serve(repo.root).call("search_code", query="NEEDLE")["matches"]] == [2]
