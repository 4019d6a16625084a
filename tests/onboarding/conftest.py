import tomllib
from functools import partial

import pytest

from harness import Repo
from in_process import run_here
from repogate.config.file import read_text


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop", init=False)


@pytest.fixture
def cli(machine):
    return partial(run_here, machine)


@pytest.fixture
def init(cli, machine, repo):
    """Runs it with no questions, and gives the project's entry."""

    def run(*flags):
        done = cli("init", repo.root, "--yes", *flags)
        assert done.status == 0, done.err
        return tomllib.loads(read_text(machine.config))["projects"]["shop"]

    return run


@pytest.fixture
def install(machine):
    """Puts a script in the home folder, and its folder first on the PATH."""

    def put(path, script=""):
        program = machine.home / path
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        machine.env["PATH"] = f"{program.parent}:{machine.env['PATH']}"
        return program

    return put
