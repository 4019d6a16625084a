"""No write leaves the root or touches a denied file."""

import os
import shutil
import threading
import unicodedata

import pytest

from harness import Repo
from trees import WRITABLE, Editor, addition, replacement, tree


def creations(path):
    """Each way to make a file at a path, given that `plain.txt` exists."""
    return [
        ("write_file", {"path": path, "content": "new\n"}),
        ("apply_patch", {"patch": f"*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch"}),
        ("move_path", {"path": "plain.txt", "new_path": path}),
    ]


def rewrites(path):
    return [
        ("write_file", {"path": path, "content": "new\n"}),
        ("edit_files", {"edits": [replacement(path, "old", "new")]}),
        ("edit_files", {"edits": [replacement(path, "olde", "new")], "dry_run": True}),
        ("apply_patch", {"patch": f"*** Begin Patch\n*** Update File: {path}\n-old\n+new\n*** End Patch"}),
    ]


def removals(path):
    return [
        ("move_path", {"path": path, "new_path": "moved"}),
        ("delete_path", {"path": path, "recursive": True}),
    ]


def every_write(path):
    return creations(path) + rewrites(path) + removals(path)


@pytest.fixture
def outside(repo, tmp_path):
    """A sibling whose name starts like the root's. No test may change it."""
    sibling = Repo(tmp_path / "shop-private", init=False)
    sibling.write("a.txt", "old\n")
    repo.write("plain.txt", "old\n")
    before = tree(sibling.root)
    yield sibling.root
    assert tree(sibling.root) == before


def test_a_path_that_leads_out_is_refused_whether_or_not_it_exists(shop, repo, outside):
    (repo.root / "out").symlink_to(outside)
    for name in ("a.txt", "absent.txt"):
        for folder in ("../shop-private", "src/../../shop-private", outside, "out"):
            for tool, arguments in every_write(f"{folder}/{name}"):
                shop.refuses("PATH_OUTSIDE_PROJECT", tool, **arguments)
    for tool, arguments in every_write("a\0.txt"):
        shop.refuses("INVALID_ARGUMENT", tool, **arguments)


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("../shop-private/a.txt", "PATH_OUTSIDE_PROJECT"),
        ("../shop-private/absent.txt", "PATH_OUTSIDE_PROJECT"),
        (".env", "PATH_DENIED"),
        (".git/config", "PATH_DENIED"),
        ("link", "PATH_DENIED"),
    ],
)
def test_nothing_is_written_through_a_link_to_a_forbidden_place(shop, repo, outside, target, code):
    (repo.root / "link").symlink_to(target)
    for tool, arguments in rewrites("link"):
        shop.refuses(code, tool, **arguments)


def test_deleting_a_folder_removes_its_links_and_not_their_targets(shop, repo, outside):
    repo.write("src/a.txt", "old\n")
    (repo.root / "src/out").symlink_to(outside)
    (repo.root / "to-src").symlink_to("src")
    shop.changes("delete_path", path="to-src", recursive=True)
    assert (repo.root / "src/a.txt").exists()
    shop.changes("delete_path", path="src", recursive=True)
    assert sorted(os.listdir(repo.root)) == [".git", "plain.txt"]


def test_an_edit_through_a_link_inside_changes_the_target_and_keeps_the_link(serve, repo, tmp_path):
    target = repo.write("AGENTS.md", "old\n")
    (repo.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (tmp_path / "shortcut").symlink_to(repo.root)
    shop = Editor(serve(tmp_path / "shortcut", permissions=WRITABLE), repo.root)
    for tool, arguments in rewrites("CLAUDE.md"):
        if "dry_run" not in arguments:
            change = shop.changes(tool, **arguments)
            assert (target.read_text(), os.readlink(repo.root / "CLAUDE.md")) == ("new\n", "AGENTS.md")
            shop.undo(change)


def test_a_hard_link_is_refused_with_its_config_key(shop, repo, outside):
    os.link(outside / "a.txt", repo.root / "hard.txt")
    for tool, arguments in rewrites("hard.txt") + removals("hard.txt"):
        assert "hard_links" in shop.refuses("PATH_DENIED", tool, **arguments).text


def test_a_pipe_is_refused_at_once(shop, repo):
    (repo.root / "run").mkdir()
    os.mkfifo(repo.root / "run/pipe")
    for tool, arguments in rewrites("run/pipe") + removals("run/pipe") + removals("run")[1:]:
        shop.refuses("PATH_DENIED", tool, **arguments)


def test_a_folder_swapped_for_a_link_lets_no_byte_out_or_in(shop, repo, outside):
    repo.write("real/a.txt", "inside\n")
    (repo.root / "link").symlink_to(outside)
    swapped, done = repo.root / "swapped", threading.Event()

    def swap():
        while not done.is_set():
            for source in (repo.root / "real", repo.root / "link"):
                try:
                    source.rename(swapped)
                    done.wait(0.0005)
                    swapped.rename(source)
                except OSError:  # A write made the folder while the name was free.
                    shutil.rmtree(swapped, ignore_errors=True)

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        answers = [shop.call("write_file", path="swapped/a.txt", content=f"{n}\n") for n in range(150)]
    finally:
        done.set()
        swapper.join()
    assert "PATH_OUTSIDE_PROJECT" in {answer.code for answer in answers}
    assert [a.text for a in answers if a.code == "INTERNAL" or "old\n" in a.text.replace("folder", "")] == []


def test_a_denied_path_is_refused_whether_or_not_it_exists(editor, repo, outside):
    shop = editor(deny=["private/**"])
    present = [".env", "pkg/.ENV.local", "secrets/db.yaml", "private/a.txt", ".git/description"]
    for path in present:
        repo.write(path, "old\n")
    for path in [*present, "new/id_rsa", ".GIT/config", "sub/.git", ".ssh/config", "private/absent.txt"]:
        for tool, arguments in every_write(path):
            shop.refuses("PATH_DENIED", tool, **arguments)


def test_a_folder_that_holds_a_denied_file_is_neither_moved_nor_deleted(shop, repo):
    repo.write("pkg/a.txt", "old\n")
    repo.write("pkg/deep/site.pem", "old\n")
    Repo(repo.root / "vendored/lib", "--template=")
    for tool, arguments in removals("pkg") + removals("vendored") + removals(".git"):
        assert "site.pem" not in shop.refuses("PATH_DENIED", tool, **arguments).text


def test_a_move_is_judged_by_the_new_path_of_all_that_it_carries(editor, repo):
    shop = editor(deny=["public/*.csv"])
    repo.write("data/list.csv", "old\n")
    for new_path in ("secrets", "public", ".aws"):
        shop.refuses("PATH_DENIED", "move_path", path="data", new_path=new_path)


def test_allow_confines_writes_too(editor, repo):
    shop = editor(allow=["src/**"])
    shop.changes("write_file", path="src/new/a.txt", content="one\n")
    shop.refuses("PATH_DENIED", "write_file", path="b.txt", content="one\n")
    shop.refuses("PATH_DENIED", "move_path", path="src/new", new_path="new")


def test_the_servers_own_files_are_out_of_reach_inside_a_root(machine, tmp_path):
    machine.env["XDG_STATE_HOME"] = str(tmp_path / "shop/var")
    shop = machine.serve(Repo(tmp_path / "shop").root, permissions=WRITABLE)
    assert shop.call("write_file", path="plain.txt", content="old\n")["change_id"]
    for tool, arguments in every_write("var/repogate/audit/audit.jsonl") + removals("var"):
        assert shop.call(tool, **arguments).code == "PATH_DENIED", tool


@pytest.mark.linux
def test_odd_and_innocent_names_work_in_every_write_tool(shop, repo):
    odd = [
        "a b.txt",
        'it\'s "x"',
        "two\nlines",
        "-rf",
        ":top",
        "[id].js",
        "日本語.txt",
        "n" * 250,
        r"caf\xe9",
    ]
    for name in [*odd, ".env.example", "secrets/manager.py", "environment.py", "key.ts"]:
        file = repo.root / name.replace(r"\xe9", "\udce9")
        shop.changes("write_file", path=name, content="one\n")
        shop.edit(f"./src/..//{name}", "one", "two")
        shop.changes("move_path", path=name, new_path=f"moved/{name}")
        shop.changes("move_path", path=f"moved/{name}", new_path=name)
        shop.undo(shop.changes("delete_path", path=name))
        assert file.read_text() == "two\n"


def test_a_name_stored_decomposed_is_changed_and_not_doubled(shop, repo):
    stored = repo.write(unicodedata.normalize("NFD", "é/é.txt"), "one\n")
    shop.changes("write_file", path="é/é.txt", content="two\n")
    shop.refuses("ALREADY_EXISTS", "apply_patch", patch=addition("é/é.txt"))
    assert [path.read_text() for path in repo.root.glob("*/*.txt")] == [stored.read_text()] == ["two\n"]
    shop.changes("delete_path", path="é/é.txt")
    assert not stored.exists()


def test_a_near_miss_names_the_real_path_and_never_a_denied_one(shop, repo):
    repo.write("src/cart.json", "old\n")
    repo.write("secrets/cart.json", "old\n")
    for path in ("lib/cart.json", "src\\cart.json"):
        for tool, arguments in rewrites(path)[1:] + removals(path):
            text = shop.refuses("NOT_FOUND", tool, **arguments).text
            assert "src/cart.json" in text
            assert "secrets" not in text


def test_a_root_made_anew_is_the_one_written_to(shop, repo):
    shop.changes("write_file", path="a.txt", content="one\n")
    shutil.rmtree(repo.root)
    assert shop.call("write_file", path="a.txt", content="one\n").code not in (None, "INTERNAL")
    file = Repo(repo.root).write("a.txt", "fresh\n")
    shop.edit("a.txt", "fresh", "two")
    assert file.read_text() == "two\n"
