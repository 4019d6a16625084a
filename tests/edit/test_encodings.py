"""A file keeps its encoding, its line endings and every byte that was not edited."""

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trees import replacement

# For each: the byte order mark, the codec, and characters beyond ASCII that it holds.
ENCODINGS = {
    "utf-8": (b"", "utf-8", "é日😀\u2028\ufeff"),
    "utf-8-bom": (codecs.BOM_UTF8, "utf-8", "é日😀"),
    "utf-16-le": (codecs.BOM_UTF16_LE, "utf-16-le", "é日😀\u0a0d\u0d0a"),
    "utf-16-be": (codecs.BOM_UTF16_BE, "utf-16-be", "é日😀\u0a0d\u0d0a"),
    "utf-32-le": (codecs.BOM_UTF32_LE, "utf-32-le", "é日😀"),
    "utf-32-be": (codecs.BOM_UTF32_BE, "utf-32-be", "é日😀"),
    "cp1252": (b"", "cp1252", "é€ü"),
    "shift_jis": (b"", "shift_jis", "日表ソ"),
}


def serving(editor, encoding):
    return editor(encoding=encoding) if encoding == "shift_jis" else editor()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_edit_changes_no_byte_outside_its_span(editor, repo, encoding):
    shop = serving(editor, encoding)
    bom, codec, letters = ENCODINGS[encoding]
    words = st.text("ab \t\\$&\f" + letters, max_size=6)
    endings = st.sampled_from(["\n", "\r\n"])
    surroundings = st.lists(words | endings | st.just("\rb"), max_size=8).map("".join)
    lines = st.lists(words, min_size=1, max_size=3).map("\n".join)

    @settings(max_examples=20)
    @given(surroundings, lines, lines, surroundings, endings)
    def check(before, old, new, after, ending):
        old, new = f"<{old}\n>", f"[{new}]"

        def stored(span):
            first_line = f"The word {letters[0]} is here\n"
            return bom + (first_line + before + span.replace("\n", ending) + after).encode(codec)

        file = repo.write("a.txt", stored(old))
        shop.edit("a.txt", old, new)
        assert file.read_bytes() == stored(new)

    check()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_write_file_and_apply_patch_keep_the_encoding_and_crlf(editor, repo, encoding):
    shop = serving(editor, encoding)
    bom, codec, (letter, *_) = ENCODINGS[encoding]
    file = repo.write("a.txt", bom + f"caf{letter} one\r\ntwo\r\n".encode(codec))
    shop.changes("write_file", path="a.txt", content=f"caf{letter} un\ndeux\n")
    assert file.read_bytes() == bom + f"caf{letter} un\r\ndeux\r\n".encode(codec)
    patch = f"--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,3 @@\n caf{letter} un\n+th{letter}\n deux\n"
    shop.changes("apply_patch", patch=patch)
    assert file.read_bytes() == bom + f"caf{letter} un\r\nth{letter}\r\ndeux\r\n".encode(codec)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\nb\nc\r\nd\r\n", "c", "c\nx", b"a\nb\nc\r\nx\r\nd\r\n"),
        (b"a\r\nb\r\nc\nd\r\n", "c", "c\nx", b"a\r\nb\r\nc\nx\nd\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\nb\r\nc\nd\n", "a\nb\nc\nd", "A\nb\nc\nD", b"A\nb\r\nc\nD\n"),
        (b"a\nb", "b", "c", b"a\nc"),
        (b"cafe\n", "cafe", "café", "café\n".encode()),
        ("é日本語\n".encode() + b"\xff\nold\n", "old", "new", "é日本語\n".encode() + b"\xff\nnew\n"),
        (b"caf\xe9 \x81\nold\n", "old", "new", b"caf\xe9 \x81\nnew\n"),
        (b"\xff\xfe\x00\xd8 \x00a\x00", "a", "b", b"\xff\xfe\x00\xd8 \x00b\x00"),
        (b"\x1b[31mold\x1b[0m\n", "old", "new", b"\x1b[31mnew\x1b[0m\n"),
    ],
    ids=[
        *["crlf among lf", "lf among crlf", "last line", "from an ending", "crlf sent", "mixed in the span"],
        *["no final newline", "ascii", "stray byte", "undefined in cp1252", "broken utf-16", "colours"],
    ],
)
def test_an_edit_to_an_untidy_file_gives_exactly_these_bytes(shop, repo, before, old, new, after):
    file = repo.write("a.txt", before)
    shop.edit("a.txt", old, new)
    assert file.read_bytes() == after


def test_write_file_keeps_the_ending_of_each_line_that_it_repeats(shop, repo):
    file = repo.write("a.txt", "a\nb\r\n\r\nc\r\nd\n")
    shop.changes("write_file", path="a.txt", content="A\nb\n\0\nc\nD\n")
    assert file.read_bytes() == b"A\nb\r\n\0\r\nc\r\nD\n"


def test_a_file_that_ends_in_half_a_character_is_left_alone(shop, repo):
    repo.write("a.txt", "old\n".encode("utf-16")[:-1])
    shop.refuses("WRITE_FAILED", "edit_files", edits=[replacement("a.txt", "old", "new")])


def test_a_character_with_two_spellings_keeps_the_one_it_has(editor, repo):
    file = repo.write("a.txt", b"\x87\x90 old \xfa\x40\n")
    assert file.read_bytes().decode("cp932").encode("cp932") != file.read_bytes()
    editor(encoding="cp932").edit("a.txt", "old", "new")
    assert file.read_bytes() == b"\x87\x90 new \xfa\x40\n"


def test_half_of_a_two_byte_character_is_no_match(editor, repo):
    assert repo.write("a.txt", "表\n".encode("shift_jis")).read_bytes() == b"\x95\\\n"
    editor(encoding="shift_jis").refuses("NO_MATCH", "edit_files", edits=[replacement("a.txt", "\\", "/")])


def test_text_that_the_encoding_cannot_hold_is_refused_with_the_character_named(shop, repo):
    repo.write("a.txt", "café old\n".encode("cp1252"))
    for tool, arguments in {
        "edit_files": {"edits": [replacement("a.txt", "old", "a → b")]},
        "write_file": {"path": "a.txt", "content": "a → b\n"},
        "apply_patch": {"patch": "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-café old\n+a → b\n"},
    }.items():
        answer = shop.refuses("INVALID_ARGUMENT", tool, **arguments)
        assert "→" in answer.text
        assert "cp1252" in answer.text


def test_a_new_file_is_written_as_given_in_the_projects_encoding(editor, repo):
    editor().changes("write_file", path="a.txt", content="日本\r\nb\n")
    editor(encoding="shift_jis").changes("write_file", path="b.txt", content="日本\n")
    assert (repo.root / "a.txt").read_bytes() == "日本\r\nb\n".encode()
    assert (repo.root / "b.txt").read_bytes() == "日本\n".encode("shift_jis")


def test_a_binary_file_is_not_edited_but_can_be_moved_deleted_and_restored(shop, repo):
    repo.write("a.bin", b"old\0\xff")
    shop.refuses("BINARY_FILE", "edit_files", edits=[replacement("a.bin", "old", "new")])
    shop.changes("move_path", path="a.bin", new_path="b.bin")
    shop.undo(shop.changes("delete_path", path="b.bin"))
    assert (repo.root / "b.bin").read_bytes() == b"old\0\xff"
