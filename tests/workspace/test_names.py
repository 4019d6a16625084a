"""Any file name works, and is shown in a form that can be sent back."""

import os
import re
import unicodedata

import pytest

NAMES = [
    "with space.txt",
    " padded ",
    "quo\"te'.txt",
    "new\nline.txt",
    "tab\there",
    "-rf",
    ":(top)x",
    "[id].js",
    "*.py",
    "日本語.txt",
    "n" * 250,
    "back\\slash",
    r"looks\x41escaped",
    r"looks\xe9escaped",
    "\x1b[31mred",
    "a\u2028b",
    os.fsdecode(b"caf\xe9.txt"),
]


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize("shape", ["{}", "{}/file"])
@pytest.mark.linux
def test_every_name_can_be_sent_back_as_it_is_shown(repo, serve, ref, shape):
    repo.commit(files={shape.format(name): f"needle {n}\n" for n, name in enumerate(NAMES)})
    served = serve(repo.root)
    listing = served.call("list_files", ref=ref)
    found = served.call("search_code", query="needle", ref=ref)
    shown = {match["path"]: match["text"] for match in found["matches"]}
    assert len(shown) == len(NAMES)
    assert {entry["path"] for entry in listing["entries"] if entry["type"] == "file"} == set(shown)
    in_text = re.findall(r"^(.+)\n1\t(.+)$", found.text, re.MULTILINE)
    assert len(in_text) == len(NAMES)
    for path, text in [*shown.items(), *in_text]:
        assert served.call("read_file", path=path, ref=ref)["content"] == text
        alone = served.call("search_code", query="needle", path=path, ref=ref)
        assert [match["text"] for match in alone["matches"]] == [text]
    assert all(line.isprintable() for line in listing.text.split("\n"))


@pytest.mark.linux
def test_a_name_that_is_not_utf8_is_shown_escaped(repo, serve):
    repo.write(os.fsdecode(b"caf\xe9.txt"), "x\n")
    assert r"caf\xe9.txt" in serve(repo.root).call("list_files").text


@pytest.mark.parametrize("path", ["\ud800", "n" * 300, "a/" * 2000, "a/" * 3000, "a.py/below"])
def test_a_path_that_no_file_can_have_gets_a_plain_error(repo, serve, path):
    repo.write("a.py", "x\n")
    answer = serve(repo.root, deny=["*.csv"]).call("read_file", path=path)
    assert answer.code in {"NOT_FOUND", "INVALID_ARGUMENT"}
    assert answer.text.encode()


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize(("stored", "asked"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_name_is_found_in_either_unicode_form(repo, serve, stored, asked, ref):
    repo.commit(files={unicodedata.normalize(stored, "café/résumé.txt"): "found\n"})
    path = unicodedata.normalize(asked, "café/résumé.txt")
    served = serve(repo.root)
    assert served.call("read_file", path=path, ref=ref)["content"] == "found"
    assert served.call("search_code", query="found", path=path, ref=ref)["matches"]


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize("path", ["lib/cart.py", "SRC/Shop/Cart.py", r"src\shop\cart.py", "src/shop/crat.py"])
def test_a_near_miss_names_the_real_path(repo, serve, path, ref):
    repo.commit(files={"src/shop/cart.py": "x\n", "README.md": "x\n"})
    answer = serve(repo.root).call("read_file", path=path, ref=ref)
    assert answer.code == "NOT_FOUND"
    assert "src/shop/cart.py" in answer.text


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_a_near_miss_never_names_a_denied_path(repo, serve, ref):
    repo.commit(files={"private/customers.csv": "x\n"})
    answer = serve(repo.root, deny=["private/**"]).call("read_file", path="customers.csv", ref=ref)
    assert answer.code == "NOT_FOUND"
    assert "private" not in answer.text


def test_a_name_cannot_pass_for_a_line_of_a_file(repo, serve):
    repo.write("a\n1\tforged", "needle\n")
    served = serve(repo.root)
    for answer in (served.call("list_files"), served.call("search_code", query="needle")):
        assert "\n1\tforged" not in answer.text
        assert r"a\x0a1\x09forged" in answer.text
