"""Every encoding and line ending reads and searches like the clean file."""

import pytest

TEXT = "first line\nle café coûte très cher, déjà\nlast line\n"
FORMS = {
    "utf-8": TEXT.encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16-le": ("\ufeff" + TEXT).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "cp1252": TEXT.encode("cp1252"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "utf-16-crlf": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "no-final-newline": TEXT.rstrip().encode(),
}


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_every_form_reads_like_the_clean_file(repo, serve, ref):
    repo.commit(files=FORMS)
    served = serve(repo.root)
    answers = {form: served.call("read_file", path=form, ref=ref) for form in FORMS}
    read = {form: (answer["content"], answer["total_lines"]) for form, answer in answers.items()}
    assert read == dict.fromkeys(FORMS, (TEXT.rstrip(), 3))
    assert "utf-16" in answers["utf-16-le"].text.lower()
    assert "1252" in answers["cp1252"]["encoding"]


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize(
    ("query", "options", "line"),
    [
        ("CAFÉ", {}, 2),
        ("café", {"case_sensitive": True}, 2),
        ("cher", {}, 2),
        ("^first line$", {"regex": True}, 1),
        ("caf. co.te", {"regex": True}, 2),
        ("last line$", {"regex": True}, 3),
    ],
)
def test_every_form_is_searched_like_the_clean_file(repo, serve, query, options, line, ref):
    repo.commit(files=FORMS)
    matches = serve(repo.root).call("search_code", query=query, ref=ref, **options)["matches"]
    expected = dict.fromkeys(FORMS, (line, TEXT.split("\n")[line - 1]))
    assert {match["path"]: (match["line"], match["text"]) for match in matches} == expected


def test_an_empty_file_has_no_lines(repo, serve):
    repo.write("empty", "")
    served = serve(repo.root)
    answer = served.call("read_file", path="empty")
    assert (answer["content"], answer["total_lines"], answer["encoding"]) == ("", 0, "utf-8")
    assert served.call("search_code", query="^", regex=True)["matches"] == []


def test_only_a_line_feed_ends_a_line(repo, serve):
    repo.commit(files={"a.txt": "a\fb\nc\u2028d\ne\rf\x85\x0b\nneedle\n"})
    assert repo.git("grep", "-n", "needle") == "a.txt:4:needle"
    served = serve(repo.root)
    assert served.call("search_code", query="needle")["matches"][0]["line"] == 4
    answer = served.call("read_file", path="a.txt", start_line=3)
    assert (answer["content"], answer["total_lines"]) == ("e\rf\x85\x0b\nneedle", 4)


@pytest.mark.parametrize(
    "content",
    [
        "déjà vu, naïve café\n".encode() * 20 + b"stray \xff needle\n",
        b"stray \x81 needle\n",
        b"\x1b[32mok\x1b[0m \x1b[1mneedle\x1b[0m\n" * 40,
        b"x\n" * 5000 + b"\0 needle\n",
    ],
    ids=["stray byte", "byte that cp1252 lacks", "colours", "late NUL"],
)
def test_untidy_text_is_still_text(repo, serve, content):
    repo.write("a.log", content)
    served = serve(repo.root)
    pages = served.pages("read_file", path="a.log")
    assert "needle" in pages[-1].text.encode().decode()
    assert pages[-1]["encoding"]
    assert served.call("search_code", query="needle")["matches"]


def test_an_accent_far_into_a_plain_file_is_read_and_found(repo, serve):
    for encoding in ("utf-8", "cp1252"):
        repo.write(encoding, ("plain line\n" * 300_000 + "le café\n").encode(encoding))
    served = serve(repo.root)
    for path in ("utf-8", "cp1252"):
        assert served.call("read_file", path=path, start_line=300_001)["content"] == "le café"
    assert [match["line"] for match in served.call("search_code", query="café")["matches"]] == [300_001] * 2


def test_the_configured_encoding_is_used(repo, serve):
    repo.write("a.c", "// 日本語の表示\n".encode("shift_jis"))
    served = serve(repo.root, encoding="shift_jis")
    answer = served.call("read_file", path="a.c")
    assert answer["content"] == "// 日本語の表示"
    assert "shift_jis" in answer.text
    assert served.call("search_code", query="表示")["matches"][0]["text"] == "// 日本語の表示"
    # The second byte of 表 is that of a backslash.
    assert served.call("search_code", query="\\")["matches"] == []


def test_a_character_that_lies_across_the_first_mebibyte_is_utf8(repo, serve):
    repo.write("a.txt", "x\n" * (2**19 - 1) + "xé\n")
    assert serve(repo.root).call("read_file", path="a.txt", start_line=2**19)["content"] == "xé"


@pytest.mark.parametrize("lead", [b"\xc9", b"\xe9", b"\xf1", b"\xff"])
def test_plain_text_right_after_a_byte_that_is_not_utf8_is_found(repo, serve, lead):
    repo.write("a.txt", b"x" * 100 + lead + b"Needles and more\n")
    assert serve(repo.root).call("search_code", query="needles")["matches"]
