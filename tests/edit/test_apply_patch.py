"""`apply_patch` takes patches as git and as models write them."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trees import addition, tree

FILE = "one\ntwo\n\nthree\nfour\n"
HUNK = " two\n \n-three\n+THREE\n four\n"
HEADER = "--- a/a.txt\n+++ b/a.txt\n"
GOOD = f"{HEADER}@@ -2,4 +2,4 @@\n{HUNK}"


def codex(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


SPELLINGS = {
    "exact": GOOD,
    "wrong counts": f"{HEADER}@@ -2,1 +2,9 @@\n{HUNK}",
    "shifted": f"{HEADER}@@ -40,4 +40,4 @@\n{HUNK}",
    "no numbers": f"{HEADER}@@ @@\n{HUNK}",
    "no prefixes": GOOD.replace("a/", "").replace("b/", ""),
    "timestamps": GOOD.replace(".txt\n", ".txt\t2024-01-01 10:00:00 +0000\n"),
    "fenced": f"```diff\n{GOOD}```\n",
    "blank context": GOOD.replace("\n \n", "\n\n"),
    "no last newline": GOOD.removesuffix("\n"),
    "codex": codex(f"*** Update File: a.txt\n@@\n{HUNK}"),
    "codex with an anchor": codex(f"*** Update File: a.txt\n@@ one\n{HUNK}"),
    "codex fenced": "```\n" + codex(f"*** Update File: a.txt\n{HUNK}") + "```",
}


@pytest.mark.parametrize("patch", SPELLINGS.values(), ids=SPELLINGS)
def test_a_patch_applies_where_its_context_matches_and_only_once(shop, repo, patch):
    file = repo.write("a.txt", FILE)
    assert "THREE" in shop.changes_nothing("apply_patch", patch=patch, dry_run=True).text
    done = shop.changes("apply_patch", patch=patch)
    assert file.read_text() == FILE.replace("three", "THREE")
    shop.repeats(done, "apply_patch", patch=patch)


def test_a_patch_that_only_adds_lines_is_not_applied_twice(shop, repo):
    repo.write("a.txt", FILE)
    patch = f"{HEADER}@@ -5 +5,2 @@\n four\n+five\n" + addition("b.txt")
    done = shop.changes("apply_patch", patch=patch)
    shop.repeats(done, "apply_patch", patch=patch)


def test_one_codex_patch_adds_deletes_and_renames(shop, repo):
    repo.write("src/a.txt", FILE).chmod(0o755)
    repo.write("src/gone.txt", "bye\n")
    before = tree(repo.root)
    body = "*** Add File: src/new.txt\n+hello\n*** Delete File: src/gone.txt\n"
    body += f"*** Update File: src/a.txt\n*** Move to: src/b.txt\n@@\n{HUNK}"
    change = shop.changes("apply_patch", patch=codex(body))
    after = tree(repo.root / "src")
    assert after.pop("b.txt") == ("-rwxr-xr-x", FILE.replace("three", "THREE").encode())
    assert {path: body for path, (_, body) in after.items()} == {"new.txt": b"hello\n"}
    shop.undo(change)
    assert tree(repo.root) == before


def test_a_hunk_that_fits_twice_needs_its_line_or_the_end_of_file_mark(shop, repo):
    file = repo.write("a.txt", "x\ny\nmiddle\nx\ny\n")
    hunk = " x\n-y\n+z\n"
    shop.refuses("AMBIGUOUS_MATCH", "apply_patch", patch=codex(f"*** Update File: a.txt\n@@\n{hunk}"))
    shop.refuses("AMBIGUOUS_MATCH", "apply_patch", patch=f"{HEADER}@@ -30,2 +30,2 @@\n{hunk}")
    for patch in (
        f"{HEADER}@@ -4,2 +4,2 @@\n{hunk}",
        codex(f"*** Update File: a.txt\n@@\n{hunk}*** End of File\n"),
    ):
        change = shop.changes("apply_patch", patch=patch)
        assert file.read_text() == "x\ny\nmiddle\nx\nz\n"
        shop.undo(change)


REFUSED = {
    "stale": ("--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-tokens\n+x\n", "NO_MATCH"),
    "stale deletion": ("--- a/b.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-other\n", "NO_MATCH"),
    "missing": ("--- a/c.txt\n+++ b/c.txt\n@@ -1 +1 @@\n-a\n+b\n", "NOT_FOUND"),
    "taken": (addition("b.txt"), "ALREADY_EXISTS"),
    "renamed over": ("diff --git a/a.txt b/b.txt\nrename from a.txt\nrename to b.txt\n", "ALREADY_EXISTS"),
    "symlink": ("diff --git a/l b/l\nnew file mode 120000\n" + addition("l", "b.txt"), "PATH_DENIED"),
    "outside": (addition("../c.txt"), "PATH_OUTSIDE_PROJECT"),
    "denied": (addition("pkg/.env"), "PATH_DENIED"),
    "protected": (addition(".mcp.json"), "PATH_DENIED"),
    "copied secret": ("diff --git a/.env b/c.txt\ncopy from .env\ncopy to c.txt\n", "PATH_DENIED"),
    "renamed secret": ("diff --git a/.env b/c.txt\nrename from .env\nrename to c.txt\n", "PATH_DENIED"),
}


@pytest.mark.parametrize(("bad", "code"), REFUSED.values(), ids=REFUSED)
def test_one_bad_file_refuses_the_whole_patch(shop, repo, bad, code):
    for path, content in {"a.txt": FILE, "b.txt": "taken\n", ".env": "A=1\n"}.items():
        repo.write(path, content)
    shop.refuses(code, "apply_patch", patch=addition("new/file.txt") + bad)


@pytest.mark.parametrize("patch", ["", "Change three to THREE.", HUNK, codex("")])
def test_text_that_is_no_patch_is_refused(shop, patch):
    shop.refuses("INVALID_ARGUMENT", "apply_patch", patch=patch)


# Few distinct lines, so that context repeats, and some that look like a patch's own syntax.
LINES = ["a", "b", "", " ", "é", "-- a/x", "++ b/x", "@@ -1 +1 @@", "```", "\\ No", "*** End Patch", "\f"]
NAMES = ["a.txt", "b c.txt", "a/b.txt", "b/a/é.txt", 'q"t.txt', "x", "x/y"]
TEXTS = st.builds(
    lambda lines, last: "\n".join(lines) + last,
    st.lists(st.sampled_from(LINES), max_size=25),
    st.sampled_from(["\n", "\n", ""]),
)
TREES = st.dictionaries(st.sampled_from(NAMES), st.tuples(TEXTS, st.booleans()), max_size=4)


@st.composite
def two_trees(draw):
    """A tree, and one in which its files are edited, renamed, made executable, deleted and joined by others."""
    old, new = draw(TREES), draw(TREES)
    for name, (text, _) in old.items():
        if draw(st.integers(0, 3)):
            start, end = sorted(draw(st.integers(0, len(text))) for _ in range(2))
            edited = text[:start] + draw(st.just(text[start:end]) | TEXTS) + text[end:]
            new[draw(st.just(name) | st.sampled_from(NAMES))] = (edited, draw(st.booleans()))
    return [
        {name: file for name, file in each.items() if name != "x" or "x/y" not in each} for each in (old, new)
    ]


def test_a_diff_made_by_git_gives_the_tree_that_git_has(shop, repo):
    def stored():
        repo.git("add", "--all")
        return repo.git("write-tree")

    def check_out(files):
        for path in set(repo.root.iterdir()) - {repo.root / ".git"}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for name, (text, is_executable) in files.items():
            repo.write(name, text).chmod(0o755 if is_executable else 0o644)
        return stored()

    @settings(max_examples=30)
    @given(two_trees(), st.sampled_from(["-U0", "-U1", "-U3"]))
    def check(trees, context):
        new, old = check_out(trees[1]), check_out(trees[0])
        if new != old:
            change = shop.changes("apply_patch", patch=repo.git("diff", "-M", context, old, new) + "\n")
            assert stored() == new
            shop.undo(change)
            assert stored() == old

    check()
