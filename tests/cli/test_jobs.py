"""`repogate jobs`: the operator's view of what a model ran."""

import re
import subprocess

import pytest

from commands import PAUSE
from harness import PROGRAM
from mcp_client import PATIENCE


@pytest.mark.linux
def test_jobs_lists_the_newest_first_with_command_and_result(scripts, machine):
    shop = scripts.add("good", "true").add("bad", "exit 3").serve()
    good, bad = shop.run("good")["job_id"], shop.run("bad")["job_id"]
    done = machine.run("jobs")
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(
        rf"{bad}\t.*\tshop\tbad\tfailed \(exit 3\).*\n{good}\t.*\tgood\tpassed.*\n", done.stdout
    )


@pytest.mark.linux
def test_show_prints_the_whole_output_and_what_changed(scripts, machine):
    shop = scripts.add("long", "seq 9000; echo new > made.txt").add("later", "true").serve()
    answer = shop.run("long")
    shop.run("later")
    done = machine.run("jobs", "show", answer["job_id"])
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("".join(f"{number}\n" for number in range(1, 9001)))
    assert [fact for fact in ("passed", "made.txt", answer["change_id"]) if fact not in done.stdout] == []


@pytest.mark.linux
def test_follow_prints_each_line_as_it_comes_and_stops_with_the_job(scripts, machine):
    job = scripts.add("steps", f"echo first; {PAUSE}; echo second >&2").serve().start("steps")
    argv = ["timeout", str(PATIENCE), *PROGRAM, "jobs", "follow", job]
    with subprocess.Popen(
        argv, env=machine.env, cwd=machine.home, stdout=subprocess.PIPE, text=True
    ) as follower:
        assert follower.stdout.readline() == "first\n"
        scripts.proceed()
        assert re.fullmatch(r"second\n// .*passed.*\n", follower.stdout.read())
    assert follower.returncode == 0


def test_an_unknown_id_exits_1_without_a_traceback(scripts, machine):
    scripts.add("good", "true").serve()
    done = machine.run("jobs", "show", "nope")
    assert done.returncode == 1
    assert "nope" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
