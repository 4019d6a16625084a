"""No command runs unless the sandbox has been seen to hold, or the operator has switched it off."""

import pytest

# Runs the real bubblewrap with its options edited by a sed script.
TAMPERED = """
[ "$1" = --args ] || exec "$real" "$@"
sed -z '{}' "/dev/fd/$2" > "$0.options"
shift 2
exec "$real" --args 0 "$@" < "$0.options"
"""


def refusal(shop):
    answer = shop.call("run_command", command="sh", args=["touch ran"])
    assert answer.code == "SANDBOX_UNAVAILABLE", answer.text
    assert not (shop.root / "ran").exists()
    assert "sandbox.enabled" in answer.text
    return answer.text


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param("/^--unshare-net$/d", id="shares the network"),
        pytest.param("s|^--remount-ro$|--ro-bind\\x00{0}\\x00{0}\\x00&|", id="shows a file outside"),
        pytest.param("s|^--remount-ro$|--bind\\x00{0}\\x00{0}\\x00&|", id="lets a child write outside"),
    ],
)
def test_a_sandbox_that_does_not_hold_runs_nothing(machine, scripted, wrap_bubblewrap, fault):
    wrap_bubblewrap(TAMPERED.format(fault.format(machine.state)))
    assert "self-test" in refusal(scripted())


def test_the_same_wrapper_without_a_fault_passes_the_self_test(scripted, wrap_bubblewrap):
    wrap_bubblewrap(TAMPERED.format(""))
    assert scripted().output("echo ran") == "ran\n"


def test_a_system_that_forbids_namespaces_is_told_the_fix_and_works_once_it_is_made(
    scripted, wrap_bubblewrap
):
    wrap_bubblewrap('echo "bwrap: No permissions to create new namespace" >&2; exit 1')
    shop = scripted()
    assert "user namespaces" in refusal(shop)
    assert shop.call("list_files").code is None
    wrap_bubblewrap('exec "$real" "$@"')
    assert shop.output("echo ran") == "ran\n"


def test_a_bubblewrap_that_starts_nothing_is_not_taken_for_a_pass(scripted, wrap_bubblewrap):
    wrap_bubblewrap("exit 0")
    assert "does not start" in refusal(scripted())


def test_a_missing_bubblewrap_is_named(machine, scripted, monkeypatch):
    monkeypatch.setattr("repogate.run.selftest.find_program", lambda *_: None)
    assert "install bubblewrap" in refusal(scripted())


def test_a_bwrap_inside_the_project_is_never_run(repo, machine, scripted):
    repo.write("bin/bwrap", '#!/bin/sh\ntouch "$0.ran"\n').chmod(0o755)
    machine.env["PATH"] = f"{repo.root}/bin:{machine.env['PATH']}"
    assert scripted().output("echo ran") == "ran\n"
    assert not (repo.root / "bin/bwrap.ran").exists()


def test_where_no_overlay_can_be_mounted_the_tree_is_copied(repo, scripted, wrap_bubblewrap):
    wrap_bubblewrap("""
if [ "$1" = --help ]; then echo --overlay; exit; fi
if grep -qa -e --overlay-src "/dev/fd/$2"; then echo "bwrap: Can't make overlay mount" >&2; exit 1; fi
exec "$real" "$@"
""")
    repo.write(".env", "planted\n")
    assert scripted().output("cat .env; echo ran | tee new") == "ran\n"
    assert (repo.root / "new").exists()


def test_a_missing_program_is_told_apart_from_a_command_that_fails(tmp_path, scripted):
    (program := tmp_path / "unshared").write_text("#!/bin/sh\n")
    program.chmod(0o755)
    shop = scripted(commands={"outside": {"argv": [str(program)]}})
    answer = shop.call("run_command", command="outside")
    assert answer.code == "COMMAND_FAILED"
    assert "sandbox.read" in answer.text
    assert shop.sh("echo 'bwrap: execvp overlay' >&2; exit 1")["exit_code"] == 1


def test_with_the_sandbox_off_every_reply_says_so_and_there_is_no_undo_or_ref(
    repo, unconfined, wrap_bubblewrap
):
    repo.commit()
    wrap_bubblewrap("exit 1")
    shop = unconfined()
    answer = shop.passes("touch new")
    assert ((repo.root / "new").exists(), answer["change_id"]) == (True, None)
    assert "Unconfined" in answer.text
    assert "Unconfined" in shop.call("get_job", job_id=answer["job_id"]).text
    assert shop.call("run_command", command="sh", args=["true"], ref="main").code == "SANDBOX_UNAVAILABLE"
