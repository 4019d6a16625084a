"""Children are bounded by the caller's deadline, and end with everything that they started."""

import os

import pytest

from mcp_client import StallingGit, eventually, is_running
from repogate.deadline import Deadline, Stopped
from repogate.process.child import Child, find_program


@pytest.fixture
def shell(tmp_path):
    return lambda script: Child(["/bin/sh", "-c", script], {"PATH": os.environ["PATH"]}, tmp_path)


def test_input_larger_than_any_pipe_comes_back_whole(shell):
    data = bytes(range(256)) * 20_000
    with shell("cat") as child:
        child.send(data, last=True)
        assert b"".join(child.chunks()) == data
        assert child.wait() == 0


def test_a_child_that_reads_no_input_still_gives_its_status(shell):
    with shell("exit 3") as child:
        child.send(bytes(1_000_000), last=True)
        assert child.wait() == 3


def test_a_flood_on_standard_error_blocks_nothing_and_only_its_end_is_kept(shell):
    with shell("head -c 1000000 /dev/zero >&2; echo last >&2; printf 'one\\ntwo'") as child:
        assert [child.read_until(b"\n") for _ in range(3)] == [b"one\n", b"two", b""]
        child.wait()
    assert child.errors.endswith(b"last\n")
    assert len(child.errors) < 10_000


@pytest.mark.parametrize("script", ["sleep 20", "exec >&- 2>&-; sleep 20"], ids=["silent", "pipes closed"])
def test_waiting_obeys_the_deadline(shell, script):
    with shell(script) as child, Deadline().within(0.1), pytest.raises(Stopped):
        child.wait()


def test_closing_ends_grandchildren_too(shell):
    with shell("trap '' TERM; sleep 120 & echo $!; wait") as child:
        grandchild = int(child.read_until(b"\n"))
        assert is_running(grandchild)
    eventually(lambda: not is_running(grandchild))


def test_a_call_past_its_time_names_the_limit_and_ends_its_child(machine, repo, serve):
    repo.commit("Start", {"a.txt": "alpha\n"})
    git = StallingGit(machine)
    shop = serve(repo.root, limits={"call_seconds": 2})
    answer = shop.call("git_blame", path="a.txt")
    assert answer.code == "TIMEOUT"
    assert "call_seconds" in answer.text
    assert not is_running(git.stalled())
    assert not shop.call("git_log").is_error


def test_a_program_is_never_found_inside_a_root_even_by_a_link(repo, tmp_path):
    repo.write("bin/tool", "#!/bin/sh\n").chmod(0o755)
    (tmp_path / "linked").symlink_to(repo.root / "bin")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tool").symlink_to(repo.root / "bin/tool")
    for folder in (repo.root / "bin", tmp_path / "linked", tmp_path / "bin"):
        assert find_program("tool", str(folder), []) == str(folder / "tool")
        assert find_program("tool", str(folder), [repo.root]) is None


def test_a_link_loop_on_the_search_path_is_passed_over(repo, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert find_program("sh", f"{tmp_path}/loop:/bin", [repo.root]) == "/bin/sh"
