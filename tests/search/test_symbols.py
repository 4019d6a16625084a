"""find_symbol, and read_file with `symbol` or `outline`."""

import pytest

from repogate.snapshot.worktree import Worktree
from repogate.tools import symbols

CART = """\
class Cart:
    def total(self):
        return subtotal(self)


class Order:
    def total(self):
        return self.cart.total()


def subtotal(cart):
    return 0
"""
OVERLOADS = "class A {\n  A() {}\n  void add(int n) {}\n  void clear() {}\n  void add(String s) {}\n}\n"
MANY = "".join(f"def step_{n}(cart):\n" + "    cart.go()\n" * 10 for n in range(30))


def places(*answers):
    return [(d["path"], d["start_line"], d["end_line"]) for answer in answers for d in answer["definitions"]]


def uses(*answers):
    return [(use["path"], use["line"]) for answer in answers for use in answer["uses"]]


@pytest.fixture
def shop(repo, serve):
    repo.commit(
        files={"cart.py": CART, "A.java": OVERLOADS, "tax.lua": "function total()\ntotals()\nétotal()\n"}
    )
    return serve(repo.root)


def test_each_namesake_is_given_then_the_uses_then_labelled_whole_words(shop):
    assert shop.call("find_symbol", name="total").text.split("\n") == [
        "cart.py:2-3 method Cart.total: def total(self)",
        "cart.py:7-8 method Order.total: def total(self)",
        "// Uses:",
        "cart.py",
        "8\treturn self.cart.total()",
        "// Whole-word matches, in files that were not parsed:",
        "tax.lua",
        "1\tfunction total()",
    ]


@pytest.mark.parametrize("name", ["Order.total", "Order::total", "Order#total", " Order.total() "])
def test_an_owner_narrows_the_name_and_an_only_definition_comes_with_its_text(shop, name):
    answer = shop.call("find_symbol", name=name)
    assert places(answer) == [("cart.py", 7, 8)]
    assert "7\t    def total(self):\n8\t        return self.cart.total()" in answer.text
    assert shop.call("read_file", path="cart.py", symbol=name)["content"] == "\n".join(CART.split("\n")[6:8])


def test_an_edit_is_seen_at_once_and_a_ref_keeps_its_own_text(shop, repo):
    assert places(shop.call("find_symbol", name="subtotal")) == [("cart.py", 11, 12)]
    repo.write("cart.py", "\n" + CART[:-1])
    assert places(shop.call("find_symbol", name="subtotal")) == [("cart.py", 12, 13)]
    assert places(shop.call("find_symbol", name="subtotal", ref="HEAD")) == [("cart.py", 11, 12)]
    assert shop.call("read_file", path="cart.py", symbol="subtotal", ref="HEAD")["start_line"] == 11


def test_denied_ignored_and_linked_files_and_those_outside_the_path_are_not_searched(repo, serve):
    names = ["src/a.py", "lib/a.py", "src/private/a.py", "src/build/a.py"]
    repo.commit(files={**dict.fromkeys(names, "def f(): ...\n"), ".gitignore": "build/\n"})
    (repo.root / "src/link.py").symlink_to("private/a.py")
    answer = serve(repo.root, deny=["**/private/**"]).call("find_symbol", name="f", path="src")
    assert (places(answer), uses(answer)) == ([("src/a.py", 1, 1)], [])


def test_every_encoding_with_crlf_is_parsed_as_text(shop, repo):
    encodings = ["cp1252", "utf-16", "utf-8", "utf-8-sig"]
    for encoding in encodings:
        repo.write(f"{encoding}.cs", "class Café {\r\n  void Pay() {}\r\n}\r\n".encode(encoding))
        assert shop.call("read_file", path=f"{encoding}.cs", symbol="Pay")["content"] == "  void Pay() {}"
    for name, lines in {"Café": (1, 3), "Café.Pay": (2, 2)}.items():
        assert set(places(shop.call("find_symbol", name=name))) == {
            (f"{each}.cs", *lines) for each in encodings
        }


def test_an_owner_that_does_not_define_the_name_gets_its_namesakes_labelled(shop):
    answer = shop.call("find_symbol", name="Order.subtotal")
    assert places(answer) == [("cart.py", 11, 12)]
    assert answer.text.endswith("none was found under that owner.")
    assert shop.call("read_file", path="cart.py", symbol="Order.subtotal").code == "NO_MATCH"


def test_a_name_may_be_written_as_its_language_or_the_outline_writes_it(repo, serve):
    files = {
        "click/utils.py": ("#\n\ndef echo(): ...\n", "click.echo", "utils.echo"),
        "a.go": ("package shop\n\nfunc (c *Cart[T]) Sum() {}\n", "(*Cart).Sum", "shop.Cart[T].Sum"),
        "A.java": ("package com.shop;\n\nclass Bag {}\n", "com.shop.Bag"),
        "a.php": ("<?php\nnamespace App\\Models;\nclass Box {}\n", "App\\Models\\Box"),
        "a.cpp": ("\n\nint Cart<T>::operator()(int a) {}\n", "Cart<T>::operator()", "operator ()"),
        "b.cpp": ("\n\nint Cart<T>::operator[](int a) {}\n", "operator[]"),
        "a.cs": (
            "namespace Shop.Core;\nclass V {\n  static V operator +(V a) => a;\n}",
            "Shop.Core.V.operator+",
        ),
        "b.cs": ("\nclass V {\n  int this[int i] => 1;\n}", "V.this[]"),
        "a.rb": ("\nclass Cart\n  def [](i); end\nend\n", "Cart#[]"),
        "a.md": ("\n\n## Install `pkg` now\n", "## Install `pkg` now", "Install pkg now"),
    }
    repo.commit(files={path: source for path, (source, *_) in files.items()})
    served = serve(repo.root)
    for path, (_, *names) in files.items():
        for name in names:
            answer = served.call("find_symbol", name=name)
            assert (places(answer), "found" in answer.text) == ([(path, 3, 3)], False), name
            assert served.call("read_file", path=path, symbol=name)["start_line"] == 3


def test_a_reply_that_may_lack_a_definition_names_the_syntax_error(shop, repo):
    repo.write("bad.py", "x = 1\ndef ) lost\n")
    assert "may hide one, in bad.py" in shop.call("find_symbol", name="lost").text
    for arguments in ({"symbol": "lost"}, {"outline": True}):
        assert "syntax error near line 2" in shop.call("read_file", path="bad.py", **arguments).text
        assert "syntax error" not in shop.call("read_file", path="cart.py", **arguments).text


def test_a_global_is_found_before_the_many_files_that_declare_and_use_it(repo, serve):
    user = "extern struct repo *current;\n" + "  use(current);\n" * 100
    repo.commit(files={"a.c": user, "b.c": user, "y.c": "struct repo *current;\n"})
    answer = serve(repo.root).call("find_symbol", name="current")
    assert places(answer)[0] == ("y.c", 1, 1)
    assert "more definitions may follow" in answer.text


def test_adjacent_namesakes_are_read_together_unless_a_line_picks_one(shop, repo):
    source = "@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\ndef f(a): ..."
    repo.write("a.py", source + "\ndef g(): ...\n")
    assert shop.call("read_file", path="a.py", symbol="f")["content"] == source
    assert shop.call("read_file", path="a.py", symbol="f", start_line=1)["end_line"] == 2


def test_a_symbol_comes_with_its_comment_and_without_the_rest_of_a_minified_line(shop, repo):
    repo.write("a.js", "/** Doc. */\nfunction a() {}\n" + "".join(f"function é{n}(){{}}" for n in range(100)))
    for name in ("é0", "é50", "é99"):
        assert shop.call("read_file", path="a.js", symbol=name)["content"] == f"function {name}(){{}}"
    assert shop.call("read_file", path="a.js", symbol="a")["content"] == "/** Doc. */\nfunction a() {}"


def test_a_symbol_narrows_an_outline(shop):
    answer = shop.call("read_file", path="cart.py", symbol="Order", outline=True)
    assert [(entry["name"], entry["start_line"]) for entry in answer["outline"]] == [
        ("Order", 6),
        ("total", 7),
    ]


def test_another_definition_of_the_word_is_no_use(shop):
    assert uses(shop.call("find_symbol", name="Cart.total")) == [("cart.py", 8), ("tax.lua", 1)]


def test_uses_come_from_the_defining_file_then_code_with_the_owner_then_other_code_then_prose(repo, serve):
    files = {"a.md": "Cart pay\n", "b.py": "x.pay()\n", "c.py": "Cart().pay()\n"}
    repo.commit(files={**files, "d.py": "class Cart:\n  def pay(self): self.pay()\n  buy = pay\n"})
    answer = serve(repo.root).call("find_symbol", name="Cart.pay")
    assert uses(answer) == [("d.py", 3), ("c.py", 1), ("b.py", 1), ("a.md", 1)]


def test_of_many_files_that_define_a_method_the_owners_is_parsed_first(repo, serve, monkeypatch):
    monkeypatch.setattr(symbols, "_BYTES_PARSED_A_PAGE", 1)
    repo.commit(files={f"{owner}.py": f"class {owner}:\n  def pay(self): ...\n" for owner in "ABC"})
    served = serve(repo.root)
    assert places(served.call("find_symbol", name="C.pay")) == [("C.py", 2, 2)]
    assert "No definition found in the files that were parsed" in served.call("find_symbol", name="self").text


def test_the_index_spares_the_files_without_the_name_and_hides_no_edit(repo, machine, monkeypatch):
    repo.commit(files={"cart.py": CART, **{f"other_{n}.py": f"n = {n}\n" for n in range(100)}})
    machine.configure({"projects": {"shop": {"root": str(repo.root)}}})
    assert machine.run("index").returncode == 0
    served, read, read_each = machine.open(), [], Worktree.read_each

    def recording(self, *args):
        for path, content in read_each(self, *args):
            read.append(path)
            yield path, content

    monkeypatch.setattr(Worktree, "read_each", recording)
    assert places(served.call("find_symbol", name="subtotal")) == [("cart.py", 11, 12)]
    assert set(read) == {"cart.py"}
    repo.write("other_7.py", "def subtotal(): ...\n")
    assert places(served.call("find_symbol", name="subtotal")) == [("cart.py", 11, 12), ("other_7.py", 1, 1)]


def test_a_first_reply_is_short_and_the_pages_give_everything_once(repo, serve, monkeypatch):
    monkeypatch.setattr(symbols, "_BYTES_PARSED_A_PAGE", 7000)
    callers = [f"caller_{n}.py" for n in range(6)]
    repo.commit(files={**dict.fromkeys(callers, "  paid = c.pay()\n" * 200), "z.py": "def pay(): ...\n"})
    pages = serve(repo.root).pages("find_symbol", name="pay")
    assert len(pages[0].text) <= 3000
    assert "1201 lines in 7 files, 5 of them not parsed yet" in pages[0].text
    assert places(pages[0]) == places(*pages) == [("z.py", 1, 1)]
    assert "2 of them not parsed yet" in pages[-2].text
    assert uses(*pages) == [(path, line) for path in callers for line in range(1, 201)]


@pytest.mark.parametrize("arguments", [{"name": " "}, {"name": "x" * 501}, {"name": "a", "cursor": "7"}])
def test_a_blank_or_endless_name_or_a_foreign_cursor_is_refused(shop, arguments):
    assert shop.call("find_symbol", **arguments).code == "INVALID_ARGUMENT"


def test_a_name_that_is_nowhere_or_only_used_is_told_apart(shop):
    assert "No match" in shop.call("find_symbol", name="TOTAL(.*").text
    assert "No definition found." in shop.call("find_symbol", name="String").text


def test_a_cursor_past_the_end_says_so(shop):
    assert shop.call("find_symbol", name="total", cursor="9.0").text == "// Nothing further."


def test_an_overload_is_never_picked_silently(shop):
    assert places(shop.call("find_symbol", name="A.add")) == [("A.java", 3, 3), ("A.java", 5, 5)]
    refused = shop.call("read_file", path="A.java", symbol="A.add")
    assert refused.code == "AMBIGUOUS_MATCH"
    assert "3-3\tA.add: void add(int n)\n5-5\tA.add: void add(String s)" in refused.text
    chosen = shop.call("read_file", path="A.java", symbol="add", start_line=5)
    assert chosen["content"] == "  void add(String s) {}"


def test_a_constructor_or_a_prototype_does_not_make_a_name_ambiguous(shop, repo):
    assert shop.call("read_file", path="A.java", symbol="A")["content"] == OVERLOADS.strip()
    repo.write("a.c", "int f(void);\nint f(void) {}\n")
    answer = shop.call("read_file", path="a.c", symbol="f")
    assert answer["start_line"] == 2
    assert "also declared at line 1" in answer.text


def test_a_misspelt_symbol_gets_the_nearest(shop):
    answer = shop.call("read_file", path="cart.py", symbol="Cart.totl")
    assert answer.code == "NO_MATCH"
    assert "Cart.totl. Did you mean Cart.total?" in answer.text


def test_a_heading_reads_its_section(shop, repo):
    repo.write("a.md", "# Shop\n## Version 1.2\ntext\n### Fixes\n## Next\n")
    answer = shop.call("read_file", path="a.md", symbol="Version 1.2")
    assert answer["content"] == "## Version 1.2\ntext\n### Fixes"


def test_another_language_has_whole_words_and_no_outline(shop):
    answer = shop.call("read_file", path="tax.lua", symbol="total")
    assert [match["line"] for match in answer["matches"]] == [1]
    assert "whole-word matches" in answer.text
    assert shop.call("read_file", path="tax.lua", outline=True).code == "INVALID_ARGUMENT"


def test_an_outline_shows_ranges_nesting_and_signatures(shop):
    header, _, *lines = shop.call("read_file", path="cart.py", outline=True).text.split("\n")
    assert header.startswith("// cart.py: 12 lines, hash ")
    assert lines[:3] == ["1-3\tclass Cart", "2-3\t def total(self)", "6-8\tclass Order"]


def test_long_outlines_symbols_and_matches_are_paged(repo, serve):
    body = "def long():\n" + "    go()\n" * 400
    one_line = "".join(f"function f{n}(){{}}" for n in range(300))
    repo.commit(files={"a.js": one_line, "a.py": f"x = 1\n{body}y = 2\n", "a.lua": body})
    served = serve(repo.root, server={"reply_chars": 2000})
    outline = served.pages("read_file", path="a.js", outline=True)
    assert [entry["name"] for page in outline for entry in page["outline"]] == [f"f{n}" for n in range(300)]
    symbol = served.pages("read_file", path="a.py", symbol="long")
    assert "".join(page["content"] + "\n" for page in symbol) == body
    words = served.pages("read_file", path="a.lua", symbol="go")
    assert [match["line"] for page in words for match in page["matches"]] == list(range(2, 402))
    assert not [page for page in outline + symbol + words if "Cut at" in page.text]


def test_only_the_first_page_of_a_large_file_comes_with_its_outline(repo, serve):
    repo.commit(files={"many.py": MANY, "cart.py": CART})
    served = serve(repo.root, server={"reply_chars": 4000})
    first, *rest = pages = served.pages("read_file", path="many.py")
    assert "320-330\tfunction step_29" in first.text
    assert "Cut at" not in first.text
    assert "".join(page["content"] + "\n" for page in pages) == MANY
    assert not any(page["outline"] for page in [*rest, served.call("read_file", path="cart.py")])
