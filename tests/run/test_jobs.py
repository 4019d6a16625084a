"""Jobs outlast the call: waiting, the queue, and who may look at them."""

import sqlite3
from contextlib import closing

import pytest

from commands import PAUSE, RUNNABLE, Jobs
from harness import Repo
from mcp_client import eventually
from repogate.access import Caller

STEPS = f"echo first; {PAUSE}; echo second; {PAUSE}; echo third"


def test_a_command_that_fails_is_a_result_with_its_exit_code_and_output(scripts):
    shop = scripts.add("exit", 'echo "said $1"; exit "$1"', args=r"\d").add("crash", "kill -KILL $$").serve()
    for code in (0, 3):
        answer = shop.run("exit", str(code))
        assert (answer["state"], answer["exit_code"], answer["passed"]) == ("finished", code, code == 0)
        assert answer["duration_seconds"] is not None
        assert f"said {code}" in answer.text
        assert ("passed" in answer.text, "failed" in answer.text) == (code == 0, code != 0)
        assert answer.next is None
    assert shop.run("crash")["exit_code"] == 137


@pytest.mark.parametrize("confined", [True, False])
def test_a_program_that_is_missing_is_an_error_without_a_host_path(scripts, tmp_path, confined):
    scripts.commands["gone"] = {"argv": ["bin/absent"]}
    shop = scripts.serve(sandbox={"enabled": confined})
    answer = shop.run("gone")
    assert answer.code == "COMMAND_FAILED"
    assert "absent" in answer.text
    assert "sandbox.read" not in answer.text
    assert str(tmp_path) not in answer.text
    assert shop.look(*shop.listed())["passed"] is False


def test_a_command_that_waits_for_input_gets_end_of_file(scripts):
    assert scripts.add("ask", "cat; read -r _ || echo ended").serve().run("ask")["output"] == "ended\n"


def test_output_is_visible_while_the_job_runs_and_the_next_call_brings_only_what_is_new(scripts):
    shop = scripts.add("steps", STEPS).serve()
    early = shop.until(shop.start("steps"), "first")
    assert (early["state"], early["passed"], early["output"]) == ("running", None, "first\n")
    scripts.proceed()
    scripts.proceed()
    tool, arguments = early.next
    late = shop.call(tool, **arguments)
    assert (late["state"], late["output"], late.next) == ("finished", "second\nthird\n", None)


def test_a_line_that_has_no_ending_yet_is_visible_and_can_be_waited_for(scripts):
    shop = scripts.add("dots", f"printf 'tests ..'; {PAUSE}; echo F").serve()
    job = shop.start("dots")
    assert shop.until(job, "tests ..")["state"] == "running"
    scripts.proceed()
    assert shop.result(job)["output"] == "tests ..F\n"


def test_until_waits_for_a_matching_line_after_the_offset_or_for_the_end(scripts):
    shop = scripts.add("steps", STEPS).serve()
    job = shop.start("steps")
    offset = shop.until(job, "first")["next_offset"]
    scripts.proceed()
    second = shop.look(job, until="^(first|sec.nd)$", offset=offset)
    assert (second["state"], second["output"]) == ("running", "second\n")
    assert shop.look(job, until="never", wait_seconds=0.05)["state"] == "running"
    scripts.proceed()
    assert shop.look(job, until="never")["state"] == "finished"


def test_a_wait_ends_with_the_job_id_before_the_call_would_time_out(scripts):
    shop = scripts.add("steps", STEPS).serve(limits={"call_seconds": 2})
    answer = shop.run("steps", wait_seconds=1000)
    assert answer["state"] in ("queued", "running")
    assert answer.next[1]["job_id"] == answer["job_id"]


def test_jobs_past_the_limit_wait_their_turn_and_a_full_queue_refuses(scripts):
    scripts.add("hold", f"echo begun; {PAUSE}")
    shop = scripts.serve(limits={"jobs_running": 1, "jobs_queued": 2})
    first, second, third = (shop.start("hold") for _ in range(3))
    shop.until(first, "begun")
    refused = shop.run("hold")
    assert refused.code == "BUSY"
    assert "limits.jobs_queued" in refused.text
    assert [shop.look(job)["state"] for job in (second, third)] == ["queued", "queued"]
    scripts.proceed()
    shop.until(second, "begun")
    assert [shop.look(job)["state"] for job in (first, second, third)] == ["finished", "running", "queued"]
    dropped = shop.call("cancel_job", job_id=third)
    assert (dropped["state"], shop.look(third)["output"]) == ("cancelled", "")


def test_time_in_the_queue_is_not_part_of_the_timeout(scripts):
    scripts.add("hold", f"echo begun; {PAUSE}").add("quick", "true")
    shop = scripts.serve(limits={"jobs_running": 1})
    shop.until(shop.start("hold"), "begun")
    assert shop.run("quick", timeout_seconds=0.01, wait_seconds=0.3)["state"] == "queued"


def test_two_servers_share_one_queue_and_each_can_cancel_the_others_job(scripts):
    scripts.add("hold", f"echo begun; {PAUSE}").add("quick", "echo done")
    one, two = (scripts.serve(limits={"jobs_running": 1}) for _ in range(2))
    held = one.start("hold")
    two.until(held, "begun")
    waiting = two.run("quick", wait_seconds=0.2)
    assert waiting["state"] == "queued"
    assert two.call("cancel_job", job_id=held)["state"] == "cancelled"
    assert one.result(waiting["job_id"])["output"] == "done\n"


def test_cancelling_a_job_that_has_ended_leaves_its_result(scripts):
    shop = scripts.add("quick", "true").serve()
    assert shop.call("cancel_job", job_id=shop.run("quick")["job_id"])["passed"] is True


def test_the_oldest_jobs_that_have_ended_are_forgotten_with_their_output(scripts, machine):
    scripts.add("say", 'echo "$1"', args=r"\w+").add("hold", f"echo begun; {PAUSE}")
    shop = scripts.serve(limits={"jobs_kept": 2})
    held = shop.start("hold")
    oldest, middle, newest = (shop.run("say", word)["job_id"] for word in ("zq7oldest", "b", "c"))
    eventually(lambda: shop.listed() == [newest, middle, held])
    assert shop.listed(limit=1) == [newest]
    assert shop.look(oldest).code == "NOT_FOUND"
    assert not list(machine.state.rglob(f"*{oldest}*"))
    assert list(machine.state.rglob(f"*{newest}*"))


def assert_hidden(shop, job):
    unknown = shop.look("0" * len(job))
    assert unknown.code == "NOT_FOUND"
    for tool in ("get_job", "cancel_job"):
        assert shop.call(tool, job_id=job).text == unknown.text.replace("0" * len(job), job)
    assert job not in shop.listed()


def test_a_job_is_hidden_while_todays_config_lacks_its_command_or_its_project(scripts, machine, tmp_path):
    job = scripts.add("old", "echo said").add("other", "true").serve().run("old")["job_id"]
    with_old = dict(scripts.commands)
    del scripts.commands["old"]
    assert_hidden(scripts.serve(), job)
    elsewhere = Repo(tmp_path / "elsewhere").root
    assert_hidden(Jobs(machine.serve(elsewhere, permissions=RUNNABLE, commands=with_old).gate), job)
    scripts.commands = with_old
    assert scripts.serve().look(job)["output"] == "said\n"


def test_a_job_is_hidden_from_a_caller_who_may_not_run_in_its_project(scripts, machine, repo, tmp_path):
    scripts.add("hold", "echo begun; sleep $NAP")
    project = {"permissions": RUNNABLE, "commands": scripts.commands}
    blog = Repo(tmp_path / "blog", init=False).root
    projects = {"shop": {"root": str(repo.root), **project}, "blog": {"root": str(blog), **project}}
    machine.configure({"projects": projects})
    both = Jobs(machine.open().gate)
    job = both.start("hold", project="shop")
    blogger = both.as_caller(Caller("ci", projects=frozenset({"blog"})))
    assert_hidden(blogger, job)
    assert blogger.call("list_jobs", project="shop").code == "PROJECT_NOT_FOUND"
    assert (both.listed(project="shop"), both.listed(project="blog")) == ([job], [])
    assert both.until(job, "begun")["state"] == "running"
    projects["shop"]["permissions"] = ["read"]
    machine.configure({"projects": projects})
    assert_hidden(Jobs(machine.open().gate), job)


def test_a_job_at_a_ref_is_hidden_from_a_caller_without_the_git_permission(scripts, repo):
    shop = scripts.add("quick", "true").serve()
    repo.commit("Start")
    at_ref, here = shop.run("quick", ref="HEAD")["job_id"], shop.run("quick")["job_id"]
    tester = shop.as_caller(Caller("ci", frozenset({"read", "run"})))
    assert_hidden(tester, at_ref)
    assert tester.listed() == [here]
    assert tester.run("quick", ref="HEAD").code == "PERMISSION_DENIED"


def test_a_job_id_is_never_taken_as_a_path(scripts):
    shop = scripts.add("quick", "true").serve()
    job = shop.run("quick")["job_id"]
    for odd in ("", ".", f"../jobs/{job}", f"{job}/", "%", "a\0"):
        assert shop.call("cancel_job", job_id=odd).code == "NOT_FOUND", odd


def test_a_result_that_cannot_be_stored_at_first_is_stored_later(scripts, machine, caplog):
    shop = scripts.add("hold", f"echo begun; {PAUSE}").serve()
    job = shop.start("hold")
    shop.until(job, "begun")
    with closing(sqlite3.connect(machine.state / "jobs.db", isolation_level=None)) as database:
        database.execute("CREATE TRIGGER full BEFORE UPDATE ON jobs BEGIN SELECT raise(FAIL, 'full'); END")
        scripts.proceed()
        eventually(lambda: "cannot be recorded" in caplog.text)
        database.execute("DROP TRIGGER full")
    assert shop.result(job)["passed"] is True


def test_the_reply_counts_the_ignored_files_that_were_lost_and_names_those_beyond_undo(scripts, repo):
    for path, content in {".gitignore": "data/\n", "data/small": "1", "data/large": "1" * 2000}.items():
        repo.write(path, content)
    shop = scripts.add("wipe", "rm data/*").serve(limits={"change_bytes": 1000})
    answer = shop.run("wipe")
    assert f"deleted: 2 (change_id {answer['change_id']})" in answer.text
    assert answer.text.endswith("for undo: data/large")


def test_the_reply_says_where_the_output_of_a_setup_command_ends(scripts, repo):
    shop = scripts.add("build", "echo built").add("check", "echo checked", setup=["build"]).serve()
    repo.commit("Start")
    answer = shop.run("check", ref="HEAD")
    assert "build ran first, up to offset 6." in answer.text
    assert shop.look(answer["job_id"], offset=6)["output"] == "checked\n"
