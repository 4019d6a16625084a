"""What counts as a definition in each language."""

from contextlib import closing

import pytest

from repogate.search.symbols import Parser
from repogate.search.symbols.languages import LANGUAGES, language_of
from repogate.search.symbols.source import parse

SCRIPT = """\
export class Cart {
  total() { return 1 }
  add = (item) => {
  }
}
const free = async () => 0
const LIMIT = 3
function* ids() {}
"""
IN_SCRIPT = (
    "1-5 class Cart, 2-2 method Cart.total, 3-4 method Cart.add, 6-6 function free, "
    "7-7 variable LIMIT, 8-8 function ids"
)
TYPES = "interface Priced {\n  price(): number\n}\ntype Id = string\nenum Size { S }\n"
IN_TYPES = "1-3 interface Priced, 2-2 method Priced.price, 4-4 type Id, 5-5 enum Size, 5-5 constant Size.S"
SOURCES = {
    "a.py": (
        "LIMIT = 3\n@final\nclass Cart:\n    async def total(self):\n        def inner(): ...\n        n = 1\n",
        "1-1 variable LIMIT, 2-6 class Cart, 4-6 method Cart.total, 5-5 function Cart.total.inner",
    ),
    "a.js": (SCRIPT + "Cart.prototype.clear = function () {}\n", IN_SCRIPT + ", 9-9 method Cart.clear"),
    "a.ts": (SCRIPT, IN_SCRIPT),
    "b.ts": (TYPES + "type Maker = { new (): Id }\n", IN_TYPES + ", 6-6 type Maker, 6-6 method Maker.new"),
    "a.tsx": (TYPES + "const Row = () => <b>it's</b>\n", IN_TYPES + ", 6-6 function Row"),
    "a.go": (
        "package a\ntype Cart[T any] struct{}\nfunc (c *Cart[T]) Total() int {\n}\nfunc New() {}\n"
        "type Priced interface {\n  Price() int\n}\nconst Limit = 3\n",
        "2-2 type Cart, 3-4 method Cart.Total, 5-5 function New, 6-8 type Priced, 7-7 method Priced.Price, "
        "9-9 constant Limit",
    ),
    "a.rs": (
        "#[derive(Debug)]\nstruct Cart<T>(T);\nimpl<'a, T> Priced for &'a Cart<T> {\n  fn price(&self) {}\n}\n"
        "trait Priced {\n  fn price(&self);\n}\nmacro_rules! sum { () => {} }\n",
        "1-2 struct Cart, 3-5 impl Cart, 4-4 method Cart.price, 6-8 trait Priced, 7-7 method Priced.price, "
        "9-9 macro sum",
    ),
    "A.java": (
        "class Cart {\n  Cart() {}\n  @Override\n  int total() { return 1; }\n  record Line(int n) {}\n}\n",
        "1-6 class Cart, 2-2 method Cart.Cart, 3-4 method Cart.total, 5-5 class Cart.Line",
    ),
    "a.c": (
        "#define LIMIT 3\nstruct cart { struct line *first; };\ntypedef int (*visit)(void);\nchar *name(void);\n"
        "static char **\nnames(int n)\n{\n}\nstatic int __init start(void)\n{\n}\n"
        "static void\ninternal_function\ncount (cart_t *cart)\n{\n  for_each(line) { }\n}\n",
        "1-1 macro LIMIT, 2-2 struct cart, 3-3 type visit, 4-4 declaration name, 5-8 function names, "
        "9-11 function start, 12-17 function count",
    ),
    "a.cpp": (
        "namespace shop {\ntemplate <class T>\nT &Cart<T>::total() {}\nCart::~Cart() {}\n"
        "bool operator<(Cart a, Cart b) {}\n}\n",
        "1-6 module shop, 2-3 method shop.Cart.total, 4-4 method shop.Cart.~Cart, 5-5 function shop.operator<",
    ),
    "cpp.h": (
        "class Cart {\n  int total();\n  int size() { return 1; }\n};\n",
        "1-4 class Cart, 2-2 declaration Cart.total, 3-3 method Cart.size",
    ),
    "qt.cpp": (
        "class Win : public QObject {\n  Q_OBJECT\n public slots:\n  void show() { }\n signals:\n  void done();\n};\n"
        "class API_EXPORT Plain {\n  DECLARE(Plain)\n public:\n  int operator[](int i) { }\n};\n"
        "class IO final {\n};\n",
        "1-7 class Win, 4-4 method Win.show, 6-6 declaration Win.done, 8-12 class Plain, "
        "11-11 method Plain.operator[], 13-14 class IO",
    ),
    "globals.c": (
        "char slop[1];\nstatic struct x y, *z;\nextern int other;\n#ifdef A\nint a;\n#endif\nint f() { int n; }\n",
        "1-1 variable slop, 2-2 variable y, 2-2 variable z, 3-3 declaration other, 5-5 variable a, 7-7 function f",
    ),
    "hooks.ts": (
        "function List() {\n  const onPick = useCallback(() => {}, [])\n  const ids = all.map(() => 1)\n}\n"
        "enum Size { S = 1 }\n",
        "1-4 function List, 2-2 function List.onPick, 5-5 enum Size, 5-5 constant Size.S",
    ),
    "enum.rs": ("enum Size { S(u8) }\n", "1-1 enum Size, 1-1 constant Size.S"),
    "Size.java": (
        "enum Size {\n  S;\n  public static final int MAX = 1;\n  final int n = 1;\n}\n",
        "1-5 enum Size, 2-2 constant Size.S, 3-3 constant Size.MAX",
    ),
    "c.h": (
        "static int new(int class) { return class; }\nstatic inline SIZED(1) const char *make(int n)\n{\n}\n",
        "1-1 function new, 2-4 function make",
    ),
    "a.cs": (
        "namespace My.Shop {\n  class Cart {\n    int Size { get; }\n    int Total<T>() => 1;\n  }\n}\n",
        "1-6 module My.Shop, 2-5 class My.Shop.Cart, 3-3 property My.Shop.Cart.Size, 4-4 method My.Shop.Cart.Total",
    ),
    "a.rb": (
        "class Shop::Cart\n  def empty?\n  end\n  def self.load; end\nend\n",
        "1-5 class Shop.Cart, 2-3 method Shop.Cart.empty?, 4-4 method Shop.Cart.load",
    ),
    "a.php": (
        "<p>\n<?php\nclass Cart {\n  function total() {}\n}\nfunction free() {}\n",
        "3-5 class Cart, 4-4 method Cart.total, 6-6 function free",
    ),
    "a.md": (
        "# Shop\n## `v1.2` notes ##\n```sh\n# a comment\n```\n\nOther\n=====\ntext",
        "1-6 heading Shop, 2-6 heading Shop.v1.2 notes, 7-9 heading Other",
    ),
}


@pytest.fixture(scope="module")
def definitions():
    with closing(Parser()) as parser:
        yield lambda path, source: parse(parser, path, source.encode()).definitions


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_have_a_range_a_kind_and_a_full_name(definitions, path):
    source, expected = SOURCES[path]
    found = [f"{d.start_line}-{d.end_line} {d.kind} {'.'.join(d.names)}" for d in definitions(path, source)]
    assert found == expected.split(", ")


def test_every_row_of_the_table_has_an_example():
    assert {language_of(path, source.encode()) for path, (source, _) in SOURCES.items()} == set(LANGUAGES)


@pytest.mark.parametrize(
    ("path", "source", "signature"),
    [
        ("a.py", "@cache\ndef f(\n    a,\n    b,\n) -> int:\n    # Why.\n    pass\n", "def f(a, b) -> int"),
        ("A.java", "@Deprecated\npublic class A extends B {}", "public class A extends B"),
        ("a.ts", "const f = (a: A): B => {\n}", "f = (a: A): B =>"),
        ("a.c", "int f(int a,\n      int b);", "int f(int a, int b)"),
        ("a.go", "package a\ntype A struct {\n  n int\n}", "A struct"),
    ],
)
def test_a_signature_is_one_line_without_decorators_or_body(definitions, path, source, signature):
    assert definitions(path, source)[0].signature == signature


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "def before():\n    pass\n\ndef broken(a, [:\n    x = (\n\ndef after():\n    pass\n"),
        ("a.js", "function before() {\n}\n\nfunction broken( {\n  if ([\n\nfunction after() {\n}\n"),
        ("a.go", "func before() {\n}\n\nfunc broken() {\n  if a {\n\nfunc after() {\n}\n"),
        ("a.rs", "fn before() {\n}\n\nfn broken() {\n  m!(\n\nfn after() {\n}\n"),
        ("a.c", "int before() {\n}\n\nint broken() {\n  if (a) { f(\n\nint after() {\n}\n"),
    ],
)
def test_a_syntax_error_hides_neither_what_is_before_it_nor_what_is_after(definitions, path, source):
    ranges = {each.names[-1]: (each.start_line, each.end_line) for each in definitions(path, source)}
    assert (ranges["before"], ranges["after"]) == ((1, 2), (7, 8))


@pytest.mark.parametrize(
    ("path", "source", "name"),
    [
        ("a.py", "def broken():\n    x = f(1,\n        2,\ndef after():\n    pass\n", "after"),
        ("a.py", "class A:\n  def broken():\n    f(1,\n  def after():\n    pass\n", "A.after"),
        ("a.go", "func broken() {\n  if a {\n}\nfunc after() {\n}\n", "after"),
        ("a.rs", "fn broken() {\n  let a = (1; if a {\n}\nfn after() {\n}\n", "after"),
        ("A.java", "class A {\n  void broken() { if (a) {\n  }\n  void after() {\n  }\n}\n", "A.after"),
    ],
)
def test_an_unclosed_bracket_neither_hides_nor_nests_the_very_next_definition(
    definitions, path, source, name
):
    last = definitions(path, source)[-1]
    assert (".".join(last.names), last.start_line, last.end_line) == (name, 4, 5)


@pytest.mark.parametrize(
    ("path", "source", "line"),
    [
        ("a.go", "// Other.\n\n// One.\n// Two.\nconst A = 1\n", 3),
        ("a.rs", "/// One.\n/// Two.\n#[inline]\nfn a() {}\n", 1),
        ("A.java", "class B {\n  /**\n   One.\n   */\n  @Override\n  void a() {}\n}\n", 2),
        ("a.js", "/** One. */\nexport function a() {}\n", 1),
        ("a.c", "int b; /* Of b. */\nint a;\n", 2),
        ("a.c", "/* Apart.\n */\n\nint a;\n", 4),
    ],
)
def test_only_the_comment_directly_above_belongs_to_a_definition(definitions, path, source, line):
    assert definitions(path, source)[-1].comment_line == line


def test_code_in_a_comment_near_an_error_is_no_definition(definitions):
    source = "int broken() {\n  f(;\n/*\n\nint quoted() {}\n\nmore */\n}\n"
    assert [each.names for each in definitions("a.c", source)] == [["broken"]]
