"""However a job ends, none of its processes lives on."""

import time

import pytest

from commands import PAUSE
from mcp_client import Pipe, eventually, text_of, tool_call

# All three keep the output pipe open: one forked twice, one in a session of its own, one deaf to SIGTERM.
BROOD = """
( (sleep $NAP &) & )
setsid sleep $NAP &
(trap '' TERM HUP INT; exec sleep $NAP) &
echo changed > left.txt
printf 'begun\\nunfinished'
"""
STUBBORN = f"{BROOD}\ntrap '' TERM; {PAUSE}"


def await_brood(scripts):
    eventually(lambda: len(scripts.sleepers()) == 3)


def start(server, command):
    return server.call("run_command", command=command, wait_seconds=0)["result"]["structuredContent"][
        "job_id"
    ]


def test_a_cancel_ends_every_descendant_keeps_the_output_and_drops_the_changes(scripts, repo):
    shop = scripts.add("stubborn", STUBBORN).serve()
    job = shop.start("stubborn")
    await_brood(scripts)
    shop.until(job, "unfinished")
    answer = shop.call("cancel_job", job_id=job)
    assert scripts.sleepers() == []
    assert (answer["state"], answer["passed"], answer["change_id"]) == ("cancelled", False, None)
    assert shop.look(job)["output"] == "begun\nunfinished\n"
    assert not (repo.root / "left.txt").exists()


def test_the_configs_timeout_ends_every_descendant_and_a_request_cannot_raise_it(scripts, repo):
    shop = scripts.add("stubborn", STUBBORN, timeout_seconds=2).serve()
    job = shop.start("stubborn", timeout_seconds=1000)
    await_brood(scripts)
    answer = shop.result(job)
    assert scripts.sleepers() == []
    assert (answer["state"], answer["passed"], answer["output"]) == (
        "timed_out",
        False,
        "begun\nunfinished\n",
    )
    assert "commands.stubborn.timeout_seconds" in answer.text
    assert not (repo.root / "left.txt").exists()


def test_a_request_can_lower_the_timeout_even_of_a_command_that_never_stops_writing(scripts):
    answer = scripts.add("flood", "exec yes").serve().run("flood", timeout_seconds=0.2)
    assert answer["state"] == "timed_out"
    assert "commands.flood" not in answer.text


def test_a_job_ends_with_its_command_though_descendants_hold_the_pipe(scripts):
    shop = scripts.add("parent", f"{BROOD}\n{PAUSE}").serve()
    job = shop.start("parent")
    await_brood(scripts)
    scripts.proceed()
    assert shop.result(job)["passed"] is True
    assert scripts.sleepers() == []


def test_a_command_that_closes_its_output_still_runs_to_its_end(scripts):
    shop = scripts.add("mute", f"echo begun; exec >&- 2>&-; {PAUSE}; exit 4").serve(
        sandbox={"enabled": False}
    )
    job = shop.start("mute")
    assert shop.until(job, "begun")["state"] == "running"
    scripts.proceed()
    assert shop.result(job)["exit_code"] == 4


def test_without_the_sandbox_a_cancel_ends_the_process_group(scripts):
    shop = scripts.add("group", "trap '' TERM; sleep $NAP & sleep $NAP").serve(sandbox={"enabled": False})
    job = shop.start("group")
    eventually(lambda: len(scripts.sleepers()) == 2)
    assert shop.call("cancel_job", job_id=job)["state"] == "cancelled"
    eventually(lambda: not scripts.sleepers())


def test_a_killed_server_takes_its_jobs_along_but_a_second_server_leaves_them_alone(scripts, machine, repo):
    scripts.add("stubborn", STUBBORN).add("quick", "true")
    limits = {"jobs_running": 2}
    second = scripts.serve(limits=limits)
    with Pipe(machine, "--structured") as server:
        job = start(server, "stubborn")
        await_brood(scripts)
        second.gate.site.recover()
        assert second.run("quick")["passed"]
        assert second.until(job, "unfinished")["state"] == "running"
        assert len(scripts.sleepers()) == 3
        server.process.kill()
        eventually(lambda: not scripts.sleepers())
    answer = second.result(job)
    assert (answer["state"], answer["passed"], answer["output"]) == (
        "interrupted",
        False,
        "begun\nunfinished\n",
    )
    # The dead job holds no place in the queue, and the next server removes its view.
    assert scripts.serve(limits={"jobs_running": 1}).run("quick")["passed"]
    machine.close()
    assert not list(machine.state.rglob("left.txt"))
    assert not (repo.root / "left.txt").exists()


@pytest.mark.parametrize("ending", ["end of input", "SIGTERM"])
def test_a_server_that_stops_interrupts_its_running_and_queued_jobs(scripts, machine, ending):
    later = scripts.add("stubborn", STUBBORN).serve(limits={"jobs_running": 1})
    with Pipe(machine, "--structured") as server:
        jobs = [start(server, "stubborn") for _ in range(2)]
        await_brood(scripts)
        server.process.terminate() if ending == "SIGTERM" else server.process.stdin.close()
        eventually(lambda: server.process.poll() is not None)
        eventually(lambda: not scripts.sleepers())
    assert [later.look(job)["state"] for job in jobs] == ["interrupted"] * 2


def test_a_call_that_the_client_cancels_takes_its_job_along(scripts, machine):
    shop = scripts.add("stubborn", STUBBORN).serve()
    with Pipe(machine) as server:
        server.send(tool_call(1, "run_command", command="stubborn"))
        await_brood(scripts)
        server.send({"method": "notifications/cancelled", "params": {"requestId": 1}})
        assert shop.result(*shop.listed())["state"] == "cancelled"
        assert scripts.sleepers() == []


def test_a_job_of_15_seconds_finishes_on_an_idle_server(scripts, machine):
    """Long enough for an idle worker thread to retire, which would kill a sandbox that it had started."""
    scripts.add("slow", "sleep 15; echo woke").serve()
    with Pipe(machine, "--structured") as server:
        job = start(server, "slow")
        time.sleep(14)
        text = text_of(server.call("get_job", job_id=job, wait_seconds=20))
    assert "passed" in text
    assert "woke" in text


def test_a_silent_job_is_ended_as_soon_as_a_folder_with_a_denied_file_is_moved_in(scripts, repo, tmp_path):
    (tmp_path / "parcel").mkdir()
    (tmp_path / "parcel/.env").write_text("A=1\n")
    shop = scripts.add("silent", "sleep $NAP").serve()
    job = shop.start("silent")
    eventually(scripts.sleepers)
    (tmp_path / "parcel").rename(repo.root / "parcel")
    answer = shop.result(job)
    assert answer["state"] == "interrupted"
    assert "denied file" in answer.text
