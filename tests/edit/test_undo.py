"""`undo` restores bytes, modes and names, and never overwrites later work."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Repo, Served
from repogate.access import Caller
from trees import WRITABLE, Editor, addition, replacement, tree


def furnish(repo):
    """One of each thing that a careless undo loses."""
    repo.write("top/a.txt", b"x caf\xe9\r\nend")
    repo.write("top/b.sh", "\ufeffx\n").chmod(0o750)
    repo.write("top/d/a.txt", "x\n".encode("utf-16")).chmod(0o600)
    repo.write("top/d/bin", b"x\0\xff").chmod(0o444)
    (repo.root / "top/d/empty").mkdir(mode=0o700)
    (repo.root / "top/d/dangling").symlink_to("../../../nowhere")
    (repo.root / "top/link").symlink_to("a.txt")
    (repo.root / "top/d").chmod(0o775)


PATHS = st.sampled_from(
    ["a.txt", "A.txt", "b.sh", "d", "d/a.txt", "d/bin", "d/empty", "link", "n", "n/e/w.txt", "n/a.txt"]
).map("top/{}".format)
TEXTS = st.sampled_from(["", "x\n", "x é\r\ny", "xx\n"])
EDITS = st.builds(replacement, PATHS, st.just("x"), TEXTS, replace_all=st.just(True))


def calls(tool, **arguments):
    return st.tuples(st.just(tool), st.fixed_dictionaries(arguments))


CALLS = st.one_of(
    calls("write_file", path=PATHS, content=TEXTS),
    calls("edit_files", edits=st.lists(EDITS, min_size=1, max_size=2)),
    calls("apply_patch", patch=st.lists(PATHS.map(addition), min_size=1, max_size=2).map("".join)),
    calls("move_path", path=PATHS, new_path=PATHS),
    calls("delete_path", path=PATHS, recursive=st.booleans()),
    calls("undo", change_id=st.integers(0, 9)),
)


def test_any_sequence_of_changes_undone_in_reverse_restores_every_byte_mode_and_name(shop, repo):
    succeeded = set()

    @settings(max_examples=40)
    @given(st.lists(CALLS, min_size=4, max_size=12))
    def check(sequence):
        shutil.rmtree(repo.root / "top", ignore_errors=True)
        furnish(repo)
        made, before = [], tree(repo.root)
        for tool, arguments in sequence:
            if tool == "undo" and made:
                arguments = {"change_id": made[arguments["change_id"] % len(made)][0]["change_id"]}
            elif tool == "undo":
                continue
            answer, after = shop.call(tool, **arguments), tree(repo.root)
            assert answer.code != "INTERNAL"
            if answer.is_error or "already" in answer.text:
                assert after == before, answer.text
            else:
                made.append((answer, before))
                succeeded.add(tool)
            before = after
        for answer, earlier in reversed(made):
            shop.undo(answer)
            assert tree(repo.root) == earlier

    check()
    assert len(succeeded) == 6


def test_a_recursive_delete_is_undone_after_a_restart(editor, machine, repo):
    furnish(repo)
    before = tree(repo.root)
    change = editor().changes("delete_path", path="top", recursive=True)
    assert not (repo.root / "top").exists()
    machine.close()
    editor().undo(change)
    assert tree(repo.root) == before


def test_an_undo_can_be_previewed_is_done_once_and_can_itself_be_undone(shop, repo):
    file = repo.write("a.txt", "first\n")
    change = shop.edit("a.txt", "first", "second")
    assert "first" in shop.changes_nothing("undo", change_id=change["change_id"], dry_run=True).text
    undoing = shop.undo(change)
    assert file.read_text() == "first\n"
    shop.repeats(undoing, "undo", change_id=change["change_id"])
    shop.undo(undoing)
    assert file.read_text() == "second\n"


@pytest.mark.parametrize(
    "meddle",
    [
        lambda root: (root / "b.txt").write_text("mine\n"),
        lambda root: (root / "b.txt").unlink(),
        lambda root: (root / "new.txt").write_text("mine\n"),
        lambda root: (root / "gone.txt").write_text("mine\n"),
        lambda root: (root / "gone.txt").mkdir(),
        lambda root: (root / "gone.txt").symlink_to("nowhere"),
    ],
    ids=["edited", "deleted", "new one edited", "made again", "a folder there", "a link there"],
)
def test_a_file_that_changed_since_is_a_conflict(shop, repo, meddle):
    for name in ("a.txt", "b.txt", "gone.txt"):
        repo.write(name, "old\n")
    patch = "".join(f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-old\n+new\n" for name in ("a.txt", "b.txt"))
    patch += addition("new.txt") + "--- a/gone.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
    change = shop.changes("apply_patch", patch=patch)
    meddle(repo.root)
    shop.refuses("CONFLICT", "undo", change_id=change["change_id"])


def test_a_file_put_into_a_new_folder_outlives_the_undo(shop, repo):
    change = shop.changes("write_file", path="new/a.txt", content="one\n")
    mine = repo.write("new/mine.txt", "mine\n")
    answer = shop.call("undo", change_id=change["change_id"])
    assert answer.code in (None, "CONFLICT")
    assert (repo.root / "new/a.txt").exists() == answer.is_error
    assert mine.read_text() == "mine\n"


def test_an_older_change_is_undone_without_the_later_ones(shop, repo):
    older = shop.changes("write_file", path="a.txt", content="one\n")
    shop.changes("write_file", path="b.txt", content="two\n")
    shop.undo(older)
    assert [path.name for path in repo.root.glob("*.txt")] == ["b.txt"]


@pytest.mark.parametrize("unknown", ["nope", "9" * 30, "' OR 1=1 --"])
def test_an_unknown_id_gets_the_recent_changes(shop, unknown):
    change = shop.changes("write_file", path="a.txt", content="one\n")
    answer = shop.refuses("NOT_FOUND", "undo", change_id=unknown)
    assert change["change_id"] in answer.text
    assert "a.txt" in answer.text


@pytest.mark.parametrize("policy", [{"deny": ["hush*"]}, {"allow": ["src/**"]}], ids=["deny", "allow"])
def test_undo_neither_touches_nor_shows_what_is_denied_today(editor, repo, policy):
    repo.write("hush.txt", "zebra one\n")
    change_id = editor().edit("hush.txt", "one", "two")["change_id"]
    strict = editor(**policy)
    for dry_run in (False, True):
        assert "zebra" not in strict.refuses("PATH_DENIED", "undo", change_id=change_id, dry_run=dry_run).text
    assert "hush" not in strict.refuses("NOT_FOUND", "undo", change_id="nope").text


def test_undo_obeys_todays_write_protection(editor):
    change = editor(unprotect=[".mcp.json"]).changes("write_file", path=".mcp.json", content="{}")
    editor().refuses("PATH_DENIED", "undo", change_id=change["change_id"])


def test_undo_does_not_follow_a_link_that_took_a_folders_place(shop, repo, tmp_path):
    repo.write("src/a.txt", "one\n")
    change = shop.edit("src/a.txt", "one", "two")
    outside = (repo.root / "src").rename(tmp_path / "outside")
    (repo.root / "src").symlink_to(outside)
    assert shop.call("undo", change_id=change["change_id"]).code in ("CONFLICT", "PATH_OUTSIDE_PROJECT")
    assert (outside / "a.txt").read_text() == "two\n"


def test_a_change_is_out_of_reach_from_another_project_and_scope(machine, repo, tmp_path):
    blog = Repo(tmp_path / "blog")
    roots = {"shop": repo.root, "blog": blog.root}
    machine.configure(
        {"projects": {a: {"root": str(root), "permissions": WRITABLE} for a, root in roots.items()}}
    )
    gate = machine.open().gate
    repo.write("post.txt", "one\n")
    change_id = Served(gate).call("write_file", project="blog", path="post.txt", content="one\n")["change_id"]
    scoped = Editor(Served(gate, Caller("ci", projects=frozenset({"shop"}))), repo.root)
    assert "post.txt" not in scoped.refuses("NOT_FOUND", "undo", change_id=change_id).text
    scoped.refuses("PROJECT_NOT_FOUND", "undo", project="blog", change_id=change_id)
    assert (blog.root / "post.txt").exists()


def test_an_alias_given_to_another_folder_does_not_inherit_its_changes(editor, serve, tmp_path):
    change = editor().changes("write_file", path="a.txt", content="one\n")
    other = Repo(tmp_path / "other")
    other.write("a.txt", "one\n")
    moved = Editor(serve(other.root, permissions=WRITABLE), other.root)
    moved.refuses("NOT_FOUND", "undo", change_id=change["change_id"])
