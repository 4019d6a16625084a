"""`repogate audit tail` and `repogate audit verify`."""

import pytest

TOOLS = ["list_projects", "list_files", "git_status", "get_project"]


@pytest.fixture
def log(machine, repo, serve):
    shop = serve(repo.root)
    for tool in TOOLS:
        shop.call(tool)
    machine.close()
    return machine.state / "audit/audit.jsonl"


def test_tail_shows_the_last_records_in_order(machine, log):
    done = machine.run("audit", "tail", "-n", "2")
    assert done.returncode == 0
    assert [tool for line in done.stdout.splitlines() for tool in TOOLS if tool in line] == TOOLS[-2:]


def test_tail_shows_a_damaged_log_with_escapes_inert(machine, log):
    log.write_bytes(log.read_bytes() + b"\x1b[2J\xff\n")
    done = machine.run("audit", "tail")
    assert done.returncode == 0, done.stderr
    assert "get_project" in done.stdout
    assert "\x1b" not in done.stdout


def test_verify_passes_an_untouched_log(machine, log):
    done = machine.run("audit", "verify")
    assert done.returncode == 0
    assert "4 records" in done.stdout


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda a, b, c, d: [a, b.replace("list_files", "read_files"), c, d], id="edited"),
        pytest.param(lambda a, b, c, d: [a, c, d], id="removed"),
        pytest.param(lambda a, b, c, d: [a, c, b, d], id="swapped"),
        pytest.param(lambda a, b, c, d: [a, a, b, c, d], id="repeated"),
        pytest.param(lambda a, b, c, d: [a, "[]\n", b, c, d], id="no record"),
    ],
)
def test_verify_exits_1_and_names_the_first_bad_record(machine, log, damage):
    log.write_text("".join(damage(*log.read_text().splitlines(keepends=True))))
    done = machine.run("audit", "verify")
    assert done.returncode == 1
    assert "audit.jsonl, record 2" in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["tail", "verify"])
def test_having_no_log_yet_is_no_error(machine, command):
    assert machine.run("audit", command).returncode == 0
    assert not machine.state.exists()
