"""A failure that looks like the sandbox's doing names the config key to ask for."""

import pytest

KEYS = ("commands.check.network", "commands.check.history", "sandbox.read", "sandbox.write", "sandbox.expose")
# Printed and not provoked, so that no test looks up a name.
NO_NETWORK = "echo 'curl: (6) Could not resolve host: registry.invalid' >&2"


def keys_in(answer):
    return [key for key in KEYS if key in answer.text]


@pytest.mark.parametrize(
    ("script", "key"),
    [
        (f"{NO_NETWORK}; exit 6", "commands.check.network"),
        ("git log", "commands.check.history"),
        ("absent-compiler", "sandbox.read"),
        ("touch $(dirname $SIGNAL)/new", "sandbox.write"),
        ("test -s certs/site.pem || { echo 'no key in certs/site.pem'; exit 1; }", "sandbox.expose"),
    ],
)
def test_a_failure_names_the_one_key_that_would_help(scripts, repo, script, key):
    repo.commit("Start", {"certs/site.pem": "key\n"})
    shop = scripts.add("check", script).serve()
    answer = shop.run("check")
    assert keys_in(answer) == [key]
    assert keys_in(shop.look(answer["job_id"])) == [key]


def test_a_program_whose_interpreter_lies_outside_names_sandbox_read_which_then_helps(
    scripts, repo, tmp_path
):
    (tmp_path / "toolchain").mkdir()
    (tmp_path / "toolchain/sh").symlink_to("/bin/sh")
    scripts.add("check", "")
    repo.write("bin/check", f"#!{tmp_path}/toolchain/sh\necho ran\n")
    assert keys_in(scripts.serve().run("check")) == ["sandbox.read"]
    assert scripts.serve(sandbox={"read": [str(tmp_path / "toolchain")]}).run("check")["output"] == "ran\n"


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        (NO_NETWORK, {}),
        (f"{NO_NETWORK}; exit 6", {"network": True}),
        ("echo 'os.environ is wrong'; exit 1", {}),
    ],
    ids=["passed", "already granted", "ordinary failure"],
)
def test_no_key_is_named_where_none_would_help(scripts, repo, script, settings):
    repo.write(".env", "A=1\n")
    answer = scripts.add("check", script, **settings).serve().run("check")
    assert answer["output"]
    assert keys_in(answer) == []


def test_at_a_ref_a_command_that_has_the_network_is_told_of_trust_refs(scripts, repo):
    shop = scripts.add("check", f"{NO_NETWORK}; exit 6", network=True).serve()
    repo.commit("Start")
    assert "commands.check.trust_refs" in shop.run("check", ref="HEAD").text
