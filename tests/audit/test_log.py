"""The audit files: their chain, rotation and modes, and what happens when they cannot be written."""

import json
import os
import stat
from contextlib import ExitStack

import pytest

from mcp_client import Pipe, tool_call
from repogate.audit.log import AuditLog
from repogate.audit.record import Record

MIB = 1024 * 1024


@pytest.fixture
def folder(machine):
    return machine.state / "audit"


@pytest.fixture
def log(folder):
    return AuditLog(folder, echo=False)


def test_rotation_keeps_five_files_of_4_mib_in_one_chain(log, folder):
    written = 7000
    for number in range(written):
        assert log.write(Record("local", request_chars=number, paths=["x" * 3000]))

    sizes = [file.stat().st_size for file in folder.iterdir()]
    assert len(sizes) == 5
    assert 4 * MIB - 4096 < max(sizes) <= 4 * MIB
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
    kept = [json.loads(line)["request_chars"] for _, lines in log.read() for line in lines]
    assert kept == list(range(written - len(kept), written))
    assert log.verify() == (len(kept), None)

    (folder / "audit.jsonl.2").write_bytes(b"")
    assert log.verify()[1].startswith("audit.jsonl.1, record 1")


def test_removing_the_first_record_breaks_the_chain(log, folder):
    log.write(Record("first"))
    log.write(Record("second"))
    (folder / "audit.jsonl").write_bytes(log.read()[0][1][1])
    assert log.verify()[1].startswith("audit.jsonl, record 1")


def test_the_chain_goes_on_after_a_crash_in_mid_record(log, folder):
    log.write(Record("before"))
    with open(folder / "audit.jsonl", "ab") as file:
        file.write(b'{"time":"20')
    log.write(Record("after"))
    assert log.verify() == (2, None)


def test_damage_that_no_crash_could_leave_is_kept_for_verify_to_find(log, folder):
    log.write(Record("before"))
    with open(folder / "audit.jsonl", "ab") as file:
        file.write(b"x" * 5000)
    log.write(Record("after"))
    assert log.verify()[1].startswith("audit.jsonl, record 2")


@pytest.mark.parametrize("restored", [False, True], ids=["new", "restored with open modes"])
def test_only_the_operator_can_read_the_log(log, folder, restored):
    if restored:
        log.write(Record("local"))
        folder.chmod(0o755)
        (folder / "audit.jsonl").chmod(0o644)
    log.write(Record("local"))
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((folder / "audit.jsonl").stat().st_mode) == 0o600


def test_two_servers_share_one_unbroken_log(machine, repo, log):
    calls = range(150)
    with ExitStack() as stack:
        servers = [stack.enter_context(Pipe(machine, "--repo", repo.root)) for _ in range(2)]
        for number in calls:
            for server in servers:
                server.send(tool_call(number, "list_projects"))
        for number in calls:
            for server in servers:
                server.reply_to(number)
    assert log.verify() == (2 * len(calls), None)


@pytest.mark.parametrize(
    "plant",
    [os.symlink, os.link, lambda _, path: os.mkfifo(path), lambda _, path: os.mkdir(path)],
    ids=["symlink", "hard link", "fifo", "folder"],
)
def test_a_log_that_is_no_plain_file_is_left_alone_and_reads_go_on_degraded(
    machine, repo, serve, log, folder, tmp_path, plant
):
    other = tmp_path / "other"
    other.write_text("untouched\n")
    folder.mkdir(parents=True)
    plant(other, folder / "audit.jsonl")
    repo.write("a.txt", "alpha\n")
    shop = serve(repo.root)

    health = shop.call("health_check")
    assert health["status"] == "degraded"
    assert str(tmp_path) not in health.text
    assert shop.call("read_file", path="a.txt")["content"] == "alpha"
    assert other.read_text() == "untouched\n"
    with pytest.raises(OSError, match="link"):
        log.read()

    (folder / "audit.jsonl").rename(tmp_path / "set aside")
    shop.call("list_files")
    assert shop.call("health_check")["status"] == "ok"


def test_a_link_in_place_of_the_audit_folder_is_not_followed(machine, log, folder, tmp_path):
    (tmp_path / "other").mkdir()
    machine.state.mkdir(parents=True)
    folder.symlink_to(tmp_path / "other")
    assert not log.write(Record("local"))
    assert list((tmp_path / "other").iterdir()) == []


def test_a_record_that_cannot_be_kept_still_reaches_standard_error(machine, repo, serve, capfd):
    machine.state.parent.touch()
    assert not serve(repo.root).call("list_files").is_error
    assert json.loads(capfd.readouterr().err)["tool"] == "list_files"
