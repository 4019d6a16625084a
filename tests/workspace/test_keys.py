import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fake_keys import KINDS, private_key, shown, token
from repogate.workspace.keys import MASK, Masker, mask_text
from repogate.workspace.text import BLOCK_BYTES, Utf8Text

TOKEN, KEY = token(), private_key()
NOTE = "// Keys are masked"
WRITABLE = ["read", "search", "git", "write"]


def source(secret=TOKEN, key=KEY):
    """The token is on line 1, the private key on 3 to 17, and `return` on 19."""
    return f'def connect(token="{secret}"):\n    pem = """\n' + "\n".join(key) + '\n"""\n    return 1\n'


def assert_masked(*answers, more=()):
    for answer in answers:
        assert not answer.is_error, answer.text
        assert not shown(answer.text + json.dumps(answer.data), TOKEN, *KEY, *more)
        assert bool(MASK.search(answer.text)) == (NOTE in answer.text)
    assert any(NOTE in answer.text for answer in answers), answers[0].text


@pytest.fixture
def shop(repo, serve):
    repo.commit("Start", {"app.py": source()})
    return serve(repo.root, permissions=WRITABLE)


@pytest.mark.parametrize("kind", KINDS)
def test_a_token_is_masked_wherever_it_stands(kind):
    secret = token(kind)
    for place in ("{}", 'k = "{}"', "KEY={}\r\n", "+{}", "https://me:{}@host/", r'"one\n{}\n"', "clé {} é"):
        masked = mask_text(place.format(secret))
        assert not shown(masked, secret)
        assert re.fullmatch(re.escape(place).replace(r"\{\}", rf"[\w-]{{3,11}}{MASK.pattern}"), masked)


LAYOUTS = {
    "plain": "\n".join,
    "crlf": "\r\n".join,
    "double spaced": "\n\n".join,
    "on one line": " ".join,
    "indented": lambda lines: "".join(f"    {line}\n" for line in lines),
    "commented": lambda lines: "".join(f"// {line}\n" for line in lines),
    "concatenated": lambda lines: "".join(f'  "{line}\\n" +\n' for line in lines),
    "numbered": lambda lines: "".join(f"{number:6}\t{line}\n" for number, line in enumerate(lines)),
    "in a diff": lambda lines: "".join(f"-{line}\n" for line in lines),
    "json": lambda lines: json.dumps({"key": "\n".join(lines)}),
    "json in json": lambda lines: json.dumps(json.dumps({"key": "\r\n".join(lines)})),
    "json with escaped slashes": lambda lines: json.dumps("\n".join(lines)).replace("/", "\\/"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_private_key_is_masked_however_it_is_laid_out(layout):
    text = LAYOUTS[layout](KEY) + "\nafter\n"
    masked = mask_text(text)
    assert not shown(masked, *KEY)
    assert masked.count("\n") == text.count("\n")
    assert KEY[0] in masked
    assert KEY[-1] in masked
    assert masked.endswith("\nafter\n")


def test_any_number_of_headers_may_come_before_the_body():
    headers = [*(f"Comment: user {number}" for number in range(9)), ""]
    masked = mask_text("\n".join(private_key(label="PGP PRIVATE KEY BLOCK", headers=headers)))
    assert not shown(masked, *KEY)
    assert "\n".join(headers) in masked


@pytest.mark.parametrize(
    "text",
    [
        "task-" + "a1" * 20,
        "sk-admin-dashboard-sidebar-item-active-and-open",
        "check_live_" + "connectionsAreAllStillOpen",
        "disk_test_" + "writesEveryBlockExactlyOnce",
        "pk_live_" + "a1" * 12,
        "ASIA" + "PACIFICSOUTHEAST",
        f'if line == "{KEY[0]}":\n    return parse(line)\nelse:\n    pass\n',
        "\n".join(private_key(label="CERTIFICATE")),
        "\n".join(private_key(label="PUBLIC KEY")),
    ],
    ids=range(9),
)
def test_what_only_resembles_a_key_is_left_alone(text):
    assert mask_text(text) == text


@settings(max_examples=30)
@given(st.sets(st.integers(0, 900), max_size=6), st.sampled_from(["utf-8", "utf-16"]))
def test_where_blocks_end_makes_no_difference(cuts, encoding):
    data = source().encode(encoding)
    places = [0, *sorted(200 + cut for cut in cuts), len(data)]
    blocks = [data[start:end] for start, end in pairwise(places)]
    assert b"".join(Utf8Text(blocks, None)).decode() == mask_text(source())


@pytest.mark.parametrize("secret", [TOKEN, "\\n".join(KEY), " ".join(KEY)], ids=range(3))
def test_an_enormous_line_is_not_cut_inside_a_key(secret):
    start, rest = b"0," * (4 * BLOCK_BYTES) + secret[:20].encode(), secret[20:].encode()
    blocks = list(Utf8Text([start, rest], None))
    assert len(blocks) == 2
    assert b"".join(blocks)[8 * BLOCK_BYTES :].decode() == mask_text(secret) != secret


@pytest.mark.parametrize(
    "piece", [KEY[0], "-----BEGIN ", "sk-ant-", "ASIA", "\\", "\\n", "\\/ ", " ", "1", "A" * 39 + ".", "\n"]
)
def test_awkward_input_is_got_through(piece):
    """In quadratic time, each of these would take minutes."""
    awkward = piece * (300_000 // len(piece))
    text = "\n".join([*KEY[:2], awkward + "!", TOKEN])
    assert Masker()(text.encode()).decode().endswith("!\n" + mask_text(TOKEN))


def test_no_tool_that_reads_shows_a_key(shop):
    for ref in ({}, {"ref": "HEAD"}):
        for tool, arguments in [
            ("read_file", {"path": "app.py"}),
            ("read_file", {"path": "app.py", "start_line": 8, "end_line": 9}),
            ("read_file", {"path": "app.py", "start_line": 16}),
            ("read_file", {"path": "app.py", "column": 26}),
            ("read_file", {"path": "app.py", "symbol": "connect"}),
            ("read_file", {"path": "app.py", "outline": True}),
            ("read_files", {"paths": ["app.py"]}),
            ("search_code", {"query": "token"}),
            ("search_code", {"query": "return", "context_lines": 5}),
            ("search_code", {"query": ".", "regex": True}),
            ("find_symbol", {"name": "connect"}),
            ("git_blame", {"path": "app.py", "start_line": 8}),
        ]:
            assert_masked(shop.call(tool, **arguments, **ref))
        assert shop.call("read_file", path="app.py", start_line=19, **ref)["content"] == "    return 1"
        assert shop.call("search_code", query=KEY[4][:12], **ref)["matches"] == []


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")])
def test_keys_are_masked_and_kept_in_any_encoding(repo, shop, encoding, ending):
    text = (source() + "# café\n").replace("\n", ending)
    file = repo.write("other.py", text.encode(encoding))
    assert_masked(shop.call("read_file", path="other.py", start_line=6))
    assert_masked(shop.call("search_code", query="return", path="other.py", context_lines=5))
    assert_masked(shop.call("get_diff"))
    assert shop.call("write_file", path="other.py", content=mask_text(text)).code == "INVALID_ARGUMENT"
    shop.call("edit_files", edits=[{"path": "other.py", "old_text": "return 1", "new_text": "return 2"}])
    assert file.read_bytes() == text.replace("return 1", "return 2").encode(encoding)


@pytest.mark.parametrize("border", [48 << 10, BLOCK_BYTES], ids=["of an index part", "of a block"])
def test_a_key_across_a_border_is_masked_with_and_without_the_index(repo, machine, border):
    filler = border // 64 - 5
    repo.commit("Start", {"big.txt": ("." * 63 + "\n") * filler + source() + "more\n" * 20_000})
    index = {"min_files": 1, "background": False}
    machine.configure({"index": index, "projects": {"shop": {"root": str(repo.root)}}})
    shop = machine.open()
    for step in (lambda: None, shop.gate.site.project("shop").index.build):
        step()
        for ref in ({}, {"ref": "HEAD"}):
            assert_masked(shop.call("read_file", path="big.txt", start_line=filler + 12, **ref))
            assert_masked(shop.call("search_code", query="token=", **ref))
            assert shop.call("search_code", query=KEY[10][:16], **ref)["matches"] == []
            assert shop.call("search_code", query="return 1", **ref)["matches"][0]["line"] == filler + 19


def test_no_patch_shows_a_key(repo, shop):
    assert_masked(*shop.pages("get_diff", commit="HEAD", max_chars=1000))
    repo.write("app.py", source().replace("return 1", "return 2"))
    assert_masked(shop.call("get_diff", context_lines=6))
    (repo.root / "app.py").unlink()
    assert_masked(shop.call("get_diff"))


def test_a_page_that_starts_inside_a_key_shows_none_of_it(repo, shop):
    repo.write("many.py", source() * 10)
    pages = shop.pages("get_diff", max_chars=1000)
    assert any(page["files"][0]["patch"].startswith("+[masked") for page in pages)
    assert_masked(*pages)


def test_a_change_that_only_alters_a_key_shows_as_a_change(repo, shop):
    other, key = token(seed=1), [*KEY[:7], private_key(1)[7], *KEY[8:]]
    repo.write("app.py", source(other, key))
    answer = shop.call("get_diff", context_lines=0)
    assert_masked(answer, more=[other, *key])
    assert re.findall(r"(?m)^@@ -(\d+) \+", answer.text) == ["1", "10"]


def test_a_commit_message_shows_no_key(repo, shop):
    repo.commit(f"Use {TOKEN}\n" + "\n".join(KEY), {"a.txt": "a\n"})
    assert_masked(shop.call("git_log"))
    assert_masked(shop.call("get_diff", commit="HEAD"))
    assert_masked(shop.call("git_blame", path="a.txt"))
    assert not shown(shop.call("get_project").text, TOKEN, *KEY)


def test_an_edit_beside_a_key_keeps_it_and_no_account_of_the_edit_shows_it(repo, machine, shop):
    edits = [{"path": "app.py", "old_text": "pem =", "new_text": "key ="}]
    assert_masked(shop.call("edit_files", edits=edits, dry_run=True))
    assert_masked(done := shop.call("edit_files", edits=edits))
    assert (repo.root / "app.py").read_text() == source().replace("pem =", "key =")
    assert_masked(shop.call("undo", change_id=done["change_id"], dry_run=True))
    printed = machine.run("changes", done["change_id"]).stdout
    assert MASK.search(printed)
    assert not shown(printed, TOKEN, *KEY)
    assert_masked(shop.call("delete_path", path="app.py", recursive=False), shop.call("get_diff"))


def test_a_near_miss_shows_no_key_and_says_so(shop):
    edit = {"path": "app.py", "old_text": 'def connect(token = "ghp_"):\n    pem = """', "new_text": "x"}
    answer = shop.call("edit_files", edits=[edit])
    assert answer.code == "NO_MATCH"
    assert MASK.search(answer.text)
    assert "Keys are masked" in answer.text
    assert not shown(answer.text, TOKEN)


def test_no_write_puts_a_mask_in_the_place_of_a_key(repo, shop):
    seen = shop.call("read_file", path="app.py")["content"]
    line = seen.partition("\n")[0]
    for code, tool, arguments in [
        ("INVALID_ARGUMENT", "write_file", {"path": "app.py", "content": seen}),
        ("INVALID_ARGUMENT", "write_file", {"path": "copy.py", "content": seen}),
        (
            "INVALID_ARGUMENT",
            "edit_files",
            {"edits": [{"path": "app.py", "old_text": "pem", "new_text": line}]},
        ),
        ("NO_MATCH", "edit_files", {"edits": [{"path": "app.py", "old_text": line, "new_text": line + "#"}]}),
        (
            "NO_MATCH",
            "apply_patch",
            {"patch": f"--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-{line}\n+{line}#\n"},
        ),
        (
            "INVALID_ARGUMENT",
            "apply_patch",
            {
                "patch": f"*** Begin Patch\n*** Delete File: app.py\n*** Add File: b.py\n+{line}\n*** End Patch"
            },
        ),
    ]:
        answer = shop.call(tool, **arguments)
        assert answer.code == code
        assert "mask" in answer.text
    assert repo.git("status", "--porcelain") == ""


def test_a_mask_that_a_file_really_holds_may_stay_but_excuses_no_other(repo, shop):
    example = mask_text(token(seed=1))
    file = repo.write("notes.md", f"{example}\n{TOKEN}\n")
    assert shop.call("write_file", path="notes.md", content=mask_text(TOKEN)).code == "INVALID_ARGUMENT"
    shop.call("edit_files", edits=[{"path": "notes.md", "old_text": example, "new_text": f"As {example}"}])
    assert file.read_text() == f"As {example}\n{TOKEN}\n"


def test_masking_can_be_switched_off(repo, serve):
    repo.commit("Start", {"app.py": source()})
    shop = serve(repo.root, permissions=WRITABLE, mask_keys=False)
    for answer in (
        shop.call("read_file", path="app.py"),
        shop.call("search_code", query=TOKEN, ref="HEAD"),
        shop.call("get_diff", commit="HEAD"),
        shop.call("git_blame", path="app.py"),
        shop.call("edit_files", edits=[{"path": "app.py", "old_text": "connect", "new_text": "link"}]),
    ):
        assert TOKEN in answer.text
        assert NOTE not in answer.text
    assert shop.call("write_file", path="notes.md", content=mask_text(TOKEN))["change_id"]
