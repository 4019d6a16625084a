"""No part of a patch is dropped or misplaced in silence."""

import pytest

FILES = {"c": "1\n2\n3\n4\n"}
ONE, FOUR = "@@\n-1\n+one\n", "@@\n-4\n+four\n"
UPDATE, MOVE = "*** Update File: c\n", "*** Update File: c\n*** Move to: d\n"
BOTH = "one\n2\n3\nfour\n"


def block(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


@pytest.fixture
def shop(repo, serve):
    repo.write("c", FILES["c"])
    return serve(repo.root, permissions=["read", "write"])


def files(repo):
    return {path.name: path.read_text() for path in repo.root.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        (f"```\n--- c\n+++ c\n{ONE}```\nAnd:\n```\n{FOUR}```\n", {"c": BOTH}),
        (f"{block(UPDATE + ONE)}And:\n{block(UPDATE + FOUR)}", {"c": BOTH}),
        (block(UPDATE + ONE + MOVE + FOUR), {"d": BOTH}),
        (f"--- c\n+++ c.new\n{ONE}{FOUR}", {"c": BOTH}),
        (f"--- c\n+++ b/c\n{ONE}{FOUR}", {"c": BOTH}),
        (f"--- a/c\n+++ c\n{ONE}{FOUR}", {"c": BOTH}),
        (block("*** Add File: d\n+a\n\n+b\n"), {**FILES, "d": "a\n\nb\n"}),
    ],
    ids=["two fences", "two blocks", "edit then move", ".new", "only b/", "only a/", "bare blank line"],
)
def test_every_part_of_a_patch_is_applied(shop, repo, patch, expected):
    assert shop.call("apply_patch", patch=patch)["change_id"]
    assert files(repo) == expected


@pytest.mark.parametrize(
    ("patch", "code"),
    [
        (block(MOVE + FOUR + UPDATE + ONE), "INVALID_ARGUMENT"),
        (f"{block(UPDATE + ONE)}*** Begin Patch\n{UPDATE}{FOUR}", "INVALID_ARGUMENT"),
        ("--- c\n+++ c\n@@ -50,0 +51 @@\n+x\n", "NO_MATCH"),
        (block(UPDATE + "@@ absent\n+x\n"), "NO_MATCH"),
        ("--- c\n+++ c\n@@\n+x\n", "INVALID_ARGUMENT"),
        (f"--- c\n+++ c\n{ONE}```\n-4\n+four\n", "INVALID_ARGUMENT"),
        ("--- /dev/null\n+++ d\n@@ -0,0 +1,3 @@\n+a\nb\nc\n", "INVALID_ARGUMENT"),
    ],
    ids=[
        "move then edit",
        "second block cut short",
        "past the end",
        "no anchor",
        "no place",
        "fence",
        "no signs",
    ],
)
def test_a_part_that_has_no_sure_place_refuses_the_patch(shop, repo, patch, code):
    assert shop.call("apply_patch", patch=patch).code == code
    assert files(repo) == FILES


def test_a_patch_is_known_to_be_undone_after_a_chain_of_undos(shop, repo):
    first = last = shop.call("apply_patch", patch=block(UPDATE + ONE))["change_id"]
    for _ in range(3):
        last = shop.call("undo", change_id=last)["change_id"]

    assert "already undone" in shop.call("undo", change_id=first).text
    assert files(repo) == FILES
