"""The program as a whole: version, help, completion and what it needs installed."""

import re
import shlex
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, version
from pathlib import Path

import pytest
import typer

from in_process import run_here
from repogate.cli.app import app

CHECKOUT = Path(__file__).parents[2]
ROOT = typer.main.get_command(app)


def paths_below(group):
    for name, command in getattr(group, "commands", {}).items():
        yield [name]
        yield from ([name, *rest] for rest in paths_below(command))


def test_the_version_is_that_of_the_package(machine):
    assert run_here(machine, "--version") == (0, f"repogate {version('repogate')}\n", "")


def test_with_no_arguments_it_says_how_to_begin(machine):
    done = run_here(machine)
    assert "repogate init" in done.out + done.err


@pytest.mark.parametrize("path", list(paths_below(ROOT)), ids=" ".join)
def test_help_has_an_example_that_parses(machine, path):
    example = run_here(machine, *path, "--help").out.partition("Example: repogate ")[2]
    assert len(example.strip().splitlines()) == 1
    words, command = shlex.split(example), ROOT
    assert words[: len(path)] == path
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    command.make_context("repogate", words)  # Raises at an unknown flag, or a bad or missing value.


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_gets_a_script_and_completions(machine, shell):
    machine.env["_REPOGATE_COMPLETE"] = f"source_{shell}"
    assert f"_REPOGATE_COMPLETE=complete_{shell}" in run_here(machine).out
    machine.env.update(
        _REPOGATE_COMPLETE=f"complete_{shell}",
        COMP_WORDS="repogate connect cl",
        COMP_CWORD="2",
        _TYPER_COMPLETE_ARGS="repogate connect cl",
        _TYPER_COMPLETE_FISH_ACTION="get-args",
    )
    offered = run_here(machine).out
    assert re.findall(r"claude-\w+|codex", offered) == ["claude-code", "claude-desktop"]


def test_native_windows_is_sent_to_wsl_before_any_posix_module_is_needed():
    script = (
        "import sys; sys.platform = 'win32'; sys.modules['fcntl'] = None;"
        "from repogate.cli import main; main()"
    )
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert done.returncode == 1
    assert re.fullmatch(r"repogate does not run on native Windows\. .*WSL.*\n", done.stderr)


def test_every_imported_package_is_declared():
    def normal(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    source = "\n".join(file.read_text() for file in CHECKOUT.glob("src/**/*.py"))
    imported = set(
        re.findall(r"(?m)^ *(?:import (?=[\w.]+(?: as \w+)?$)|from (?=[\w.]+ import ))(\w+)", source)
    )
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    owners = packages_distributions()
    foreign = imported - sys.stdlib_module_names - {"repogate"}
    needed = {normal(owners.get(module, [module])[0]) for module in foreign}
    assert "typer" in needed
    assert needed - set(map(normal, declared)) == set()
