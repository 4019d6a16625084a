"""Nothing outside the root is within reach, however the path is spelt."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from harness import PROGRAM, Repo

MARKER = "OUTSIDE-MARKER"
PATH_TOOLS = [("read_file", {}), ("list_files", {}), ("search_code", {"query": "marker"})]


@pytest.fixture
def outside(repo):
    """A sibling whose name starts with the root's."""
    repo.commit(files={"src/a.py": "inside\n", "README.md": "readme\n"})
    folder = Repo(repo.root.with_name("shop-private"), init=False)
    folder.write("notes.txt", f"{MARKER}\n")
    return folder.root


@pytest.mark.parametrize(("tool", "more"), PATH_TOOLS)
@pytest.mark.parametrize(
    "prefix", ["../shop-private", "src/../../shop-private", "no/../../shop-private", "{}"]
)
def test_a_path_that_leaves_the_root_is_refused_whether_or_not_it_exists(
    repo, serve, outside, tool, more, prefix
):
    served = serve(repo.root)
    present, absent = (
        served.call(tool, path=f"{prefix.format(outside)}/{name}", **more)
        for name in ("notes.txt", "gone.txt")
    )
    assert present.code == "PATH_OUTSIDE_PROJECT"
    assert present.text.replace("notes.txt", "gone.txt") == absent.text
    assert str(outside.parent) not in present.text


def test_a_path_that_leaves_the_root_is_refused_at_a_commit(repo, serve, outside):
    answer = serve(repo.root).call("read_file", path="../shop-private/notes.txt", ref="HEAD")
    assert answer.code == "PATH_OUTSIDE_PROJECT"


@pytest.mark.parametrize(("tool", "more"), PATH_TOOLS)
@pytest.mark.parametrize("path", ["a\0b", r"a\x00b"])
def test_a_nul_in_a_path_is_an_invalid_argument(repo, serve, tool, more, path):
    assert serve(repo.root).call(tool, path=path, **more).code == "INVALID_ARGUMENT"


@pytest.mark.parametrize("path", [r"\x2e\x2e/shop-private/notes.txt", r"..\x2fshop-private\x2fnotes.txt"])
def test_escapes_cannot_spell_a_way_out(repo, serve, outside, path):
    answer = serve(repo.root).call("read_file", path=path)
    assert answer.code in {"PATH_OUTSIDE_PROJECT", "NOT_FOUND"}


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_untidy_paths_inside_the_root_work(repo, serve, outside, ref):
    served = serve(repo.root)
    assert served.call("read_file", path="./src//a.py", ref=ref)["path"] == "src/a.py"
    assert served.call("read_file", path="src/../README.md", ref=ref)["content"] == "readme"
    for path in ("src/", "", ".", "src/.."):
        assert "src/a.py" in [e["path"] for e in served.call("list_files", path=path, ref=ref)["entries"]]
        assert served.call("search_code", query="inside", path=path, ref=ref)["matches"]


@pytest.mark.parametrize("ref", [None, "HEAD"])
@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("../shop-private/notes.txt", "link"),
        ("{}/notes.txt", "link"),
        ("../shop-private", "link/notes.txt"),
        ("..", "link/shop-private/notes.txt"),
        ("../shop-private/gone.txt", "link"),
    ],
)
def test_a_link_to_outside_is_not_followed(repo, serve, outside, target, path, ref):
    (repo.root / "link").symlink_to(target.format(outside))
    repo.commit()
    served = serve(repo.root)
    for tool, more in PATH_TOOLS:
        answer = served.call(tool, path=path, ref=ref, **more)
        assert answer.code == "PATH_OUTSIDE_PROJECT"
        assert str(outside) not in answer.text
    assert served.call("search_code", query=MARKER, ref=ref)["matches"] == []
    listing = served.call("list_files", ref=ref)
    assert {e["path"]: e["type"] for e in listing["entries"]}["link"] == "symlink"
    assert "shop-private" not in listing.text


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_a_link_loop_is_refused(repo, serve, ref):
    (repo.root / "a").symlink_to("b")
    (repo.root / "b").symlink_to("a")
    repo.commit()
    answer = serve(repo.root).call("read_file", path="a", ref=ref)
    assert answer.code in {"NOT_FOUND", "PATH_DENIED", "INVALID_ARGUMENT"}


@pytest.mark.parametrize("ref", [None, "HEAD"])
def test_links_that_stay_inside_are_followed(repo, serve, outside, ref):
    (repo.root / "CLAUDE.md").symlink_to("README.md")
    (repo.root / "src/up.md").symlink_to("../CLAUDE.md")
    (repo.root / "lib").symlink_to("src")
    repo.commit()
    served = serve(repo.root)
    for path in ("CLAUDE.md", "src/up.md", "lib/up.md"):
        assert served.call("read_file", path=path, ref=ref)["content"] == "readme"
    assert len(served.call("search_code", query="inside", path="lib", ref=ref)["matches"]) == 1


def test_an_absolute_link_that_stays_inside_is_followed(repo, serve, outside):
    (repo.root / "src/full.md").symlink_to(repo.root / "README.md")
    assert serve(repo.root).call("read_file", path="src/full.md")["content"] == "readme"


def test_a_root_reached_by_a_link_works(repo, serve, outside, tmp_path):
    (tmp_path / "door").symlink_to(repo.root)
    assert serve(tmp_path / "door").call("read_file", path="src/a.py")["content"] == "inside"


def test_a_tracked_folder_replaced_by_a_link_shows_nothing_from_outside(repo, serve, outside):
    (outside / "a.py").write_text(MARKER)
    shutil.rmtree(repo.root / "src")
    (repo.root / "src").symlink_to(outside)
    served = serve(repo.root)
    assert served.call("search_code", query=MARKER)["matches"] == []
    assert served.call("read_file", path="src/a.py").code == "PATH_OUTSIDE_PROJECT"
    assert "notes.txt" not in served.call("list_files").text


SWAPPER = """
import os
print(flush=True)
while True:
    for spare in ("../real", "../link"):
        os.rename(spare, "swap")
        os.sched_yield()
        os.rename("swap", spare)
"""


def test_a_folder_swapped_for_a_link_over_and_over_never_gives_an_outside_byte(repo, serve, outside):
    repo.commit(files={"swap/notes.txt": "harmless marker\n"})
    (outside / f"{MARKER}.txt").touch()
    (repo.root / "swap").rename(repo.root.with_name("real"))
    repo.root.with_name("link").symlink_to(outside)
    served = serve(repo.root)
    calls = [("read_file", {"path": "swap/notes.txt"})] * 20 + [*PATH_TOOLS[1:]]
    with subprocess.Popen([sys.executable, "-c", SWAPPER], cwd=repo.root, stdout=subprocess.PIPE) as swapper:
        try:
            swapper.stdout.readline()
            answers = [served.call(tool, **arguments) for tool, arguments in calls * 30]
            assert swapper.poll() is None
        finally:
            swapper.kill()
    assert not [answer.text for answer in answers if MARKER in answer.text or answer.code == "INTERNAL"]


def test_a_hard_link_is_refused_and_the_config_key_is_named(repo, serve, outside):
    os.link(outside / "notes.txt", repo.root / "linked.txt")
    served = serve(repo.root)
    answer = served.call("read_file", path="linked.txt")
    assert answer.code == "PATH_DENIED"
    assert "hard_links" in answer.text
    assert served.call("search_code", query=MARKER)["matches"] == []
    assert serve(repo.root, hard_links=True).call("read_file", path="linked.txt")["content"] == MARKER


@pytest.mark.parametrize(
    ("folder", "tracked", "untracked", "exempt"),
    [
        ("node_modules", {".gitignore": "node_modules\n"}, [], True),
        ("web/vendor", {".gitignore": "vendor/\n"}, [], True),
        ("py", {".gitignore": "py\n"}, ["py/pyvenv.cfg"], True),
        ("target", {".gitignore": "target\n", "Cargo.toml": ""}, ["target/CACHEDIR.TAG"], True),
        ("node_modules", {}, [], False),
        ("build", {".gitignore": "build\n"}, [], False),
        ("vendor", {".gitignore": "vendor\n", "vendor/kept.go": ""}, [], False),
    ],
)
def test_only_dependency_folders_may_hold_hard_links(
    repo, serve, outside, folder, tracked, untracked, exempt
):
    for path, content in tracked.items():
        repo.write(path, content)
        repo.git("add", "--force", path)
    for path in untracked:
        repo.write(path, "")
    (repo.root / folder / "pkg").mkdir(parents=True)
    os.link(outside / "notes.txt", repo.root / folder / "pkg/index.js")
    served = serve(repo.root)
    assert served.call("read_file", path=f"{folder}/pkg/index.js").code == (None if exempt else "PATH_DENIED")
    assert bool(served.call("search_code", query=MARKER, path=folder)["matches"]) is exempt


def call_under(machine, wrapper, *arguments):
    command = [*map(str, wrapper), *PROGRAM, "call", *arguments]
    done = subprocess.run(command, env=machine.env, cwd=machine.home, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize(("source", "target"), [("", "mnt"), ("notes.txt", "mnt/notes.txt")])
@pytest.mark.linux
def test_a_nested_mount_is_refused_and_the_config_key_is_named(repo, machine, outside, source, target):
    repo.write("mnt/notes.txt", "covered\n")
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    mounted = ["unshare", "-rm", "sh", "-c", script, "sh", outside / source, repo.root / target]
    machine.serve(repo.root)
    refusal = call_under(machine, mounted, "read_file", "path=mnt/notes.txt")
    assert "PATH_DENIED" in refusal
    assert "nested_mounts" in refusal
    found = call_under(machine, mounted, "search_code", "query=side")
    assert "src/a.py" in found
    assert MARKER not in found
    machine.serve(repo.root, nested_mounts=True)
    assert MARKER in call_under(machine, mounted, "read_file", "path=mnt/notes.txt")


@pytest.mark.parametrize("name", ["two words", "carriage\rreturn"])
@pytest.mark.linux
def test_a_nested_mount_is_refused_whatever_its_name(repo, machine, outside, name):
    repo.write(f"{name}/notes.txt", "covered\n")
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    mounted = ["unshare", "-rm", "sh", "-c", script, "sh", outside, repo.root / name]
    machine.serve(repo.root)
    answer = call_under(machine, mounted, "read_file", f"path={name}/notes.txt")
    assert MARKER not in answer
    assert "nested_mounts" in answer


@pytest.mark.linux
def test_what_cannot_be_read_is_skipped_and_counted(repo, machine, outside):
    repo.write("locked/b.py", "inside\n").parent.chmod(0)
    machine.serve(repo.root)
    # In a user namespace of its own, root too is bound by file modes.
    unprivileged = ["unshare", "--map-user=1000", "--map-group=1000"]
    replies = [
        call_under(machine, unprivileged, *c) for c in (["list_files"], ["search_code", "query=inside"])
    ]
    (repo.root / "locked").chmod(0o700)
    for reply in replies:
        assert "a.py" in reply
        assert any(line.startswith("// ") and "1 skipped" in line for line in reply.splitlines())


def test_a_fifo_or_socket_is_refused_at_once(repo, serve, outside, monkeypatch):
    repo.commit(files={"pipe": "tracked as a file\n"})
    (repo.root / "pipe").unlink()
    os.mkfifo(repo.root / "pipe")
    monkeypatch.chdir(repo.root)  # A socket's path must be short.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    served = serve(repo.root)
    for path in ("pipe", "socket"):
        answer = served.call("read_file", path=path)
        assert answer.code in {"PATH_DENIED", "INVALID_ARGUMENT", "BINARY_FILE"}
    assert len(served.call("search_code", query="inside")["matches"]) == 1
    assert served.call("list_files")["entries"]


def test_a_root_deleted_and_made_again_is_seen_by_the_next_call(repo, serve, outside):
    served = serve(repo.root)
    assert served.call("read_file", path="README.md", ref="HEAD")["content"] == "readme"
    shutil.rmtree(repo.root)
    assert served.call("read_file", path="README.md").code == "NOT_FOUND"
    Repo(repo.root).commit(files={"README.md": "second\n"})
    for ref in (None, "HEAD"):
        assert served.call("read_file", path="README.md", ref=ref)["content"] == "second"
        assert served.call("search_code", query="second", ref=ref)["matches"]
