"""A request chooses among the configured commands, and adds only what their rule allows."""

import pytest

from commands import Jobs
from repogate.errors import SetupError

SHOW = r"""for each; do printf '<%s>\n' "$each"; done"""
RULE = r"-[xq]|\w[\w./-]*"


def variables(answer):
    return dict(line.split("=", 1) for line in answer["output"].splitlines())


def test_shell_syntax_in_an_argument_is_one_literal_argument(scripts):
    odd = ["; rm -r bin", "$(echo x)", "`echo x`", "a\nb", "*", "", "a b", "'", "--", "--bind", "é"]
    answer = scripts.add("show", SHOW, args="any").serve().run("show", *odd)
    assert answer["output"] == "".join(f"<{each}>\n" for each in odd)
    assert answer["change_id"] is None


def test_each_argument_must_match_the_whole_rule_which_a_refusal_shows(scripts):
    shop = scripts.add("show", SHOW, args=RULE).serve()
    for refused in ["; rm", "$(x)", "a\nb", "a\n", "-xq", "-x ", "--pdb", ""]:
        answer = shop.run("show", "-x", refused)
        assert answer.code == "COMMAND_NOT_ALLOWED", refused
        assert RULE in answer.text
    assert shop.listed() == []
    assert shop.run("show", "-x", "tests/a.py")["output"] == "<-x>\n<tests/a.py>\n"


def test_a_command_without_a_rule_takes_no_arguments(scripts):
    shop = scripts.add("show", SHOW).serve()
    assert shop.run("show", "a").code == "COMMAND_NOT_ALLOWED"
    assert shop.run("show")["passed"] is True


def test_a_path_that_leaves_the_project_is_refused_unless_any_argument_is_allowed(scripts):
    shop = scripts.add("ruled", SHOW, args=".*").add("free", SHOW, args="any").serve()
    leaving = ["/absent", "..", "../a", "a/../../b", "a/..", "--out=/absent", "--out=../a", "-I/absent"]
    for path in leaving:
        assert shop.run("ruled", path).code == "COMMAND_NOT_ALLOWED", path
    assert shop.run("free", *leaving)["passed"]
    assert shop.run("ruled", "./...", "a..b", "..a", "a/b", "t.py::test[1/2]")["passed"]


def test_an_argument_with_a_nul_is_refused_even_where_any_is_allowed(scripts):
    assert scripts.add("show", SHOW, args="any").serve().run("show", "a\0b").code == "COMMAND_NOT_ALLOWED"


def test_past_a_limit_on_arguments_comes_a_refusal_that_names_it(scripts):
    shop = scripts.add("count", "echo $#", args="any").serve()
    for key, within, past in [
        ("command_args", ["a"] * 64, ["a"] * 65),
        ("command_arg_chars", ["a" * 4096], ["a" * 4097]),
        ("command_args_chars", ["a" * 4096] * 4, ["a" * 4096] * 4 + ["a"]),
    ]:
        assert shop.run("count", *within)["output"] == f"{len(within)}\n"
        answer = shop.run("count", *past)
        assert answer.code == "TOO_LARGE"
        assert f"limits.{key} " in answer.text


def test_only_a_configured_name_runs_and_a_refusal_lists_the_names(scripts):
    shop = scripts.add("check", "true").serve()
    for name in ["chek", "bin/check", "true", "check; true", ""]:
        answer = shop.run(name)
        assert answer.code == "COMMAND_NOT_ALLOWED", name
        assert "check." in answer.text


def test_get_project_shows_each_command_with_its_rule_only_to_those_who_may_run_it(scripts):
    scripts.add("verify", SHOW, args=RULE, description="Unit tests")
    text = scripts.serve().call("get_project").text
    assert [fact for fact in ("verify", RULE, "Unit tests") if fact not in text] == []
    assert RULE not in scripts.serve(permissions=["read"]).call("get_project").text


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ({"argv": ["bash"], "args": "any"}, "free arguments"),
        ({"argv": ["/bin/sh", "-c"], "args": r"\w+"}, "free arguments"),
        ({"argv": ["git"], "args": "any"}, "free arguments"),
        ({"argv": ["git", "log"], "args": ".*"}, "free arguments"),
        ({"argv": []}, "argv"),
        ({"argv": [""]}, "argv"),
        ({"argv": "make test"}, "list"),
        ({"argv": ["make", "a\0"]}, "NUL"),
        ({}, "argv"),
        ({"argv": ["make"], "args": "("}, "regex"),
        ({"argv": ["make"], "timeout_seconds": 0}, "timeout_seconds"),
        ({"argv": ["make"], "timeout": 5}, "timeout_seconds"),
        ({"argv": ["make"], "env": {"A=B": "c"}}, "env"),
        ({"argv": ["make"], "setup": ["absent"]}, "absent"),
    ],
)
def test_a_wrong_command_is_a_config_error_that_names_file_and_key(machine, repo, command, named):
    with pytest.raises(SetupError) as raised:
        machine.serve(repo.root, permissions=["read", "run"], commands={"check": command})
    message = str(raised.value)
    assert [
        part for part in (str(machine.config.parent), "projects.shop", "check", named) if part not in message
    ] == []


def test_a_shell_with_a_fixed_script_is_a_command_like_any_other(machine, repo):
    commands = {"greet": {"argv": ["sh", "-c", 'echo "hello $1"', "sh"], "args": r"\w+"}}
    shop = Jobs(machine.serve(repo.root, permissions=["read", "run"], commands=commands).gate)
    assert shop.run("greet", "you")["output"] == "hello you\n"


@pytest.mark.parametrize("confined", [True, False])
def test_a_command_gets_only_the_usual_variables_and_those_of_its_config(scripts, machine, confined):
    withheld = {"CLOUD_SECRET": "1", "REPOGATE_TOKEN": "2", "PROJECTS_CONFIG": "", "TERM": "xterm"}
    machine.env |= {**withheld, "LANG": "C.UTF-8", "TZ": "UTC", "USER": "ada", "WANTED": "yes"}
    passed = ["WANTED", "UNSET", "REPOGATE_TOKEN", "PROJECTS_CONFIG"]
    scripts.commands["env"] = {"argv": ["printenv"], "env": {"CI": "1"}, "pass_env": passed}
    found = variables(scripts.serve(sandbox={"enabled": confined}).run("env"))
    assert found.pop("PATH")
    found.pop("PWD", None)
    assert found == {
        "HOME": "~",
        "USER": "ada",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "CI": "1",
        "WANTED": "yes",
        "TERM": "dumb",
        "NO_COLOR": "1",
        "PYTHONUNBUFFERED": "1",
    }


def test_cwd_moves_the_command_and_never_chooses_its_program(scripts, machine, repo):
    for decoy in ("pkg/bin/where", "pkg/ls"):
        repo.write(decoy, "#!/bin/sh\necho decoy\n").chmod(0o755)
    machine.env["PATH"] = f".::{machine.env['PATH']}"
    scripts.commands["list"] = {"argv": ["ls"]}
    shop = scripts.add("where", "pwd").serve()
    assert shop.run("where")["output"] == ".\n"
    assert shop.run("where", cwd="pkg")["output"] == "pkg\n"
    assert shop.run("list", cwd="pkg")["output"] == "bin\nls\n"


def test_cwd_must_be_a_folder_that_the_tools_could_open(scripts, repo, tmp_path):
    repo.write(".ssh/config", "")
    (tmp_path / "outside").mkdir()
    (repo.root / "out").symlink_to("../outside")
    shop = scripts.add("where", "pwd").serve()
    for cwd, code in {
        "..": "PATH_OUTSIDE_PROJECT",
        "out": "PATH_OUTSIDE_PROJECT",
        str(tmp_path / "outside"): "PATH_OUTSIDE_PROJECT",
        ".ssh": "PATH_DENIED",
        ".git": "PATH_DENIED",
        "absent": "NOT_FOUND",
        "bin/where": "INVALID_ARGUMENT",
    }.items():
        assert shop.run("where", cwd=cwd).code == code, cwd
    assert shop.listed() == []


def test_an_argument_is_in_no_state_file_and_no_log(scripts, machine, capfd):
    secret = "zq7argument9x"
    shop = scripts.add("use", 'echo "${#1}" | tee length.txt', args=r"\w+").serve(audit={"paths": True})
    answer = shop.run("use", secret)
    assert (answer["output"], bool(answer["change_id"])) == ("13\n", True)
    assert shop.run("use", f"{secret}!").is_error
    assert secret not in shop.call("list_jobs").text + shop.look(answer["job_id"]).text
    machine.close()
    files = [path for top in (machine.state, machine.cache) for path in top.rglob("*") if path.is_file()]
    assert machine.state / "jobs.db" in files
    assert [path for path in files if secret.encode() in path.read_bytes()] == []
    assert secret not in capfd.readouterr().err
