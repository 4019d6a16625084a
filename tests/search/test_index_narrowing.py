"""The index never rules out a file that the matcher would match."""

from collections import defaultdict

import re2
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from repogate.search.index.grams import folded
from repogate.search.index.segment import Segment
from repogate.search.index.worker import Builder
from repogate.search.matcher import Matcher
from repogate.workspace.text import Content

# Pieces of a regex, each with texts that it matches. RE2 and the standard library read many of them differently.
PIECES = {
    "abcd": ["abcd"],
    "kiss": ["kiss"],
    "(?i:kiss)": ["\u212aI\u017fS", "KISS"],
    "(?i:οδος)": ["ΟΔΟΣ", "οδοσ"],
    "(?i:straße)": ["STRA\u1e9eE"],
    "İﬁǰ": ["İﬁǰ"],
    "(wxyz)?": ["", "wxyz"],
    "(wxyz)*?": ["", "wxyzwxyz"],
    "(wxyz){0,2}": ["", "wxyz"],
    "(wxyz){2}": ["wxyzwxyz"],
    "(mnop|q|)": ["mnop", "q", ""],
    "(mnop|mnqr|stuv)": ["mnop", "mnqr", "stuv"],
    "efgh+": ["efgh", "efghhh"],
    "efgh?": ["efg"],
    "efgh{,2}": ["efgh{,2}"],
    "efgh{02}": ["efgh{02}"],
    "[[:alpha:]]bcde": ["zbcde"],
    "[^a]": ["b"],
    "[]a]": ["]"],
    "[é]": ["é"],
    ".": ["日"],
    r"\Qa.b+\E": ["a.b+"],
    r"\x41\101\xe9\t": ["AAé\t"],
    r"\x{212a}": ["\u212a"],
    r"\pL": ["ж"],
    r"\d\.": ["1."],
}
pieces = st.sampled_from([(piece, text) for piece, texts in PIECES.items() for text in texts])
letters = st.text("aAbkKsS\u017f\u212aßẞ\u03c3ςΣİ\u0131iǰﬁéÉ日😀 _\t\r", max_size=12)


def is_kept(folder, matcher, data):
    builder = Builder(folder, None)
    builder.add("file", 1, builder.parts_of(Content(len(data), data)))
    with (folder / "segment").open("wb") as file:
        builder.write(file)
    return bool(list(Segment(folder / "segment").candidates(matcher.needs, "")))


def test_a_regex_keeps_a_file_that_it_matches(tmp_path):
    @settings(max_examples=100)
    @given(st.lists(pieces, min_size=1, max_size=4), st.sampled_from(["", "|other", "|o"]), st.booleans())
    def check(chosen, alternative, case_sensitive):
        pattern, line = map("".join, zip(*chosen, strict=True))
        data = f"\ufeff<{line}>\n".encode()
        assert re2.search(pattern, line)
        assert is_kept(
            tmp_path, Matcher(pattern + alternative, regex=True, case_sensitive=case_sensitive), data
        )

    check()


def test_a_literal_keeps_a_file_that_it_matches(tmp_path):
    @settings(max_examples=50)
    @given(letters, letters.filter(bool), letters, st.sampled_from([str, str.upper, str.lower, str.swapcase]))
    @example("", "οδος", "a", str.upper)
    def check(before, query, after, recase):
        matcher, line = (
            Matcher(query, regex=False, case_sensitive=False),
            f"{before}{recase(query)}{after}.\n",
        )
        assume(any(matcher.lines(line.encode())))
        for encoding in ("utf-8-sig", "utf-16"):
            assert is_kept(tmp_path, matcher, line.encode(encoding))

    check()


def test_a_file_without_the_literals_is_ruled_out(tmp_path):
    for query in ("brave_owl", r"brave\w+owlet", "(brave|calm)_fox"):
        assert not is_kept(tmp_path, Matcher(query, regex=True, case_sensitive=False), b"amber_fox\n")


def test_letters_that_the_matcher_takes_for_the_same_are_folded_alike():
    # RE2 may know a newer Unicode than Python does, so letters that Python has no case for are tried too.
    everything = "".join(map(chr, [*range(0x20, 0xD800), *range(0xE000, 0x20000)]))
    kinds = defaultdict(str)
    for letter in "".join(re2.findall(r"(?i)[\p{Lu}\p{Ll}\p{Lt}\p{Nl}Ⓐ-Ⓩ]+", everything)):
        kinds[folded(letter.encode())] += letter
    assert len(kinds) > 1000
    for bit in range(len(kinds).bit_length()):
        # Any two kinds lie on different sides of one of these splits.
        one, other = (
            "".join(kind for at, kind in enumerate(kinds.values()) if at >> bit & 1 == side)
            for side in (0, 1)
        )
        assert re2.findall(f"(?i)[{one}]", other) == []
