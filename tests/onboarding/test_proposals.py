"""The commands and sandbox folders that `init` proposes."""

import json
import os
import subprocess
import sys

import pytest

from harness import Repo

SCRIPTS = json.dumps({"scripts": {"test": "vitest", "build": "tsc", "deploy": "scp"}})
CARGO = {
    "test": "cargo test --offline",
    "lint": "cargo clippy --offline",
    "format": "cargo fmt",
    "build": "cargo build --offline",
}


def lines(project):
    return {name: " ".join(each["argv"]) for name, each in project.get("commands", {}).items()}


def python_in(prefix):
    for path in ("bin/python3", "lib/python3.12/os.py"):
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).touch()
    return prefix / "bin/python3"


def venv_leading_to(repo, target):
    repo.write("pytest.ini", "")
    repo.write(".venv/pyvenv.cfg", "")
    (repo.root / ".venv/bin").mkdir()
    (repo.root / ".venv/bin/python").symlink_to(target)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"pyproject.toml": "[tool.pytest]\n[tool.ruff]\n[tool.mypy]"},
            {
                "test": "python3 -m pytest",
                "lint": "ruff check",
                "format": "ruff format",
                "typecheck": "python3 -m mypy",
            },
        ),
        ({"setup.py": "", "tests/test_a.py": ""}, {"test": "python3 -m unittest discover -s tests"}),
        ({"package.json": SCRIPTS}, {"test": "npm run test --", "build": "npm run build --"}),
        (
            {"package.json": SCRIPTS.encode("utf-16"), "pnpm-lock.yaml": ""},
            {"test": "pnpm run test", "build": "pnpm run build"},
        ),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, {}),
        ({"package.json": '{"scripts": 3}'}, {}),
        ({"package.json": "[" * 5000}, {}),
        ({"Cargo.toml": ""}, CARGO),
        ({"go.mod": ""}, {"test": "go test ./...", "lint": "go vet ./...", "build": "go build ./..."}),
        ({"Makefile": "lint := x\r\nall check: a\r\n"}, {"test": "make check", "build": "make all"}),
        (
            {"pytest.ini": "", "package.json": SCRIPTS, "Makefile": "test:\nlint:\n"},
            {
                "test": "python3 -m pytest",
                "node-test": "npm run test --",
                "build": "npm run build --",
                "lint": "make lint",
            },
        ),
    ],
)
def test_each_build_file_gives_its_commands_and_none_is_run(init, install, machine, repo, files, expected):
    for name in ("python3", "ruff", "npm", "pnpm", "node", "cargo", "go", "make"):
        install(f"bin/{name}", f": > {machine.home}/ran")
    for path, content in files.items():
        repo.write(path, content)
    assert lines(init()) == expected
    assert not (machine.home / "ran").exists()


def test_a_program_in_the_repository_is_neither_run_nor_counted(cli, machine, repo):
    repo.write("go.mod", "")
    repo.write("bin/go", f"#!/bin/sh\n: > {machine.home}/ran").chmod(0o755)
    machine.env["PATH"] = f"bin:{repo.root}/bin"
    assert "test: go is not on PATH. Install it" in cli("init", "--yes", cwd=repo.root).out
    assert not (machine.home / "ran").exists()


def test_the_path_is_recorded_without_what_the_sandbox_hides(init, install, machine, repo):
    machine.env["PATH"] = f"{machine.home}:.:/usr/bin"
    npm = install(".nvm/v24/bin/npm")
    (machine.home / ".nvm/v24/lib").mkdir()
    repo.write("package.json", SCRIPTS)
    project = init()
    assert project["commands"]["test"]["env"]["PATH"] == f"{npm.parent}:/usr/bin:/bin"
    assert project["sandbox"]["read"] == ["~/.nvm/v24"]


def test_a_folder_that_other_programs_share_is_not_shown_whole(init, install, machine, repo):
    install(".local/bin/make")
    (machine.home / ".local/lib").mkdir()
    repo.write("Makefile", "test:")
    assert init()["sandbox"]["read"] == ["~/.local/bin/make"]


def test_cargo_gets_its_compiler_and_crates_but_not_its_token(init, install, machine, repo):
    machine.env.update(PATH="/nowhere", CARGO_HOME=str(machine.home / "crates"))
    for path in ("bin/cargo", "bin/rustc", "crates/registry/x", "crates/credentials.toml"):
        install(path)
    repo.write("Cargo.toml", "")
    project = init()
    assert sorted(project["sandbox"]["read"]) == ["~/bin/cargo", "~/bin/rustc", "~/crates/registry"]
    assert project["commands"]["test"]["env"]["CARGO_HOME"] == machine.env["CARGO_HOME"]


def test_a_virtual_environment_shows_its_python_under_the_name_that_it_uses(init, machine, repo):
    python_in(machine.home / ".pythons/3.12.1")
    (machine.home / ".pythons/3.12").symlink_to("3.12.1")
    venv_leading_to(repo, machine.home / ".pythons/3.12/bin/python3")
    project = init()
    assert lines(project) == {"test": ".venv/bin/python -m pytest"}
    assert project["sandbox"]["read"] == ["~/.pythons/3.12.1", "~/.pythons/3.12"]


def test_a_link_that_another_checkout_could_point_elsewhere_is_not_shown(init, machine, repo):
    python_in(machine.home / ".pythons/3.12")
    (machine.home / "checkout").mkdir()
    (machine.home / "checkout/python").symlink_to(machine.home / ".pythons/3.12")
    venv_leading_to(repo, machine.home / "checkout/python/bin/python3")
    assert init()["sandbox"]["read"] == ["~/.pythons/3.12"]


@pytest.mark.parametrize("checkout", ["other", ".worktrees/other"])
@pytest.mark.parametrize("folder", [".", "backend"])
def test_a_python_that_another_checkout_holds_proposes_nothing(init, machine, repo, checkout, folder):
    (machine.home / checkout / ".git").mkdir(parents=True)
    venv_leading_to(repo, python_in(machine.home / checkout / folder))
    assert list(init()) == ["root", "permissions"]


def test_one_folder_of_a_repository_cannot_have_its_neighbour_shown(cli, machine):
    whole = Repo(machine.home / ".mono")
    python_in(whole.root / "backend")
    venv_leading_to(Repo(whole.root / "shop", init=False), "../../../backend/bin/python3")
    assert cli("init", whole.root / "shop", "--yes").status == 0
    assert "backend" not in machine.config.read_text()


def test_a_python_manager_and_the_home_folder_may_be_checkouts(init, machine, repo):
    for folder in (".git", ".pyenv/.git"):
        (machine.home / folder).mkdir(parents=True)
    venv_leading_to(repo, python_in(machine.home / ".pyenv/versions/3.12"))
    assert init()["sandbox"]["read"] == ["~/.pyenv/versions/3.12"]


@pytest.mark.parametrize("prefix", [".", ".ssh", ".aws/python", ".local", ".config"])
def test_a_link_to_a_home_or_key_folder_proposes_nothing_even_with_a_python_there(
    init, machine, repo, prefix
):
    venv_leading_to(repo, python_in(machine.home / prefix))
    assert list(init()) == ["root", "permissions"]


@pytest.mark.parametrize("target", [".", "papers/bin/python3", "papers/tax", "gone", "../shop/gone"])
def test_a_link_to_what_is_no_python_proposes_nothing(init, install, machine, repo, target):
    install("papers/bin/python3")
    install("papers/tax")
    venv_leading_to(repo, machine.home / target)
    assert list(init()) == ["root", "permissions"]


@pytest.mark.parametrize("target", [".", ".ssh"])
def test_a_venv_that_is_itself_a_link_shows_nothing(init, machine, repo, target):
    (python := python_in(machine.home / target)).with_name("python").symlink_to(python)
    (machine.home / target / "pyvenv.cfg").touch()
    (repo.root / ".venv").symlink_to(machine.home / target)
    repo.write("pytest.ini", "")
    machine.env["PATH"] = "/nowhere"
    assert list(init()) == ["root", "permissions"]


def test_a_link_whose_spelling_leads_back_to_itself_does_not_hang(init, machine, repo):
    python = python_in(machine.home / ".pythons/3.12")
    python.with_name("python").symlink_to(python)
    (python.parent / "inner").mkdir()
    venv_leading_to(repo, "away/../python")
    (repo.root / ".venv/bin/away").symlink_to(python.parent / "inner")
    assert init()["sandbox"]["read"] == ["~/.pythons/3.12"]


@pytest.mark.parametrize("is_outside", [False, True], ids=["in the project", "activated"])
def test_the_proposed_commands_pass_in_the_sandbox_of_a_server_with_a_bare_path(
    init, cli, machine, repo, is_outside
):
    venv = machine.home / ".virtualenvs/shop" if is_outside else repo.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "dependency.py").write_text("PRICE = 3")
    machine.env["PATH"] = f"{venv}/bin:" * is_outside + machine.env["PATH"]
    repo.git("init", "--quiet")
    repo.write(".gitignore", ".venv\n__pycache__\n")
    repo.write("pyproject.toml", "")
    repo.write("Makefile", "lint:\n\t@python -c 'import dependency; print(dependency.PRICE * 111)'\n")
    repo.write(
        "tests/test_a.py", "import unittest, dependency\nclass A(unittest.TestCase):\n def test_a(self): pass"
    )
    init("--permission", "run")
    machine.env["PATH"] = os.defpath
    served = machine.open()
    for command, output in {"test": "Ran 1 test", "lint": "333"}.items():
        answer = served.call("run_command", command=command)
        assert answer["passed"], answer.text
        assert output in answer["output"]
