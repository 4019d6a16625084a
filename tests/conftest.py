import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from commands import Scripts
from harness import Machine, Repo

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "linux: needs Linux's kernel, as all of tests/run does")
    config.addinivalue_line("markers", "reftable: needs git 2.45, which .ci/gits brings")


def pytest_collection_modifyitems(config, items):
    version = re.findall(r"\d+", subprocess.check_output(["git", "version"], text=True))
    has = {"linux": sys.platform == "linux", "reftable": [*map(int, version[:2])] >= [2, 45]}
    kept, left_out = [], []
    for item in items:
        if item.path.is_relative_to(Path(__file__).with_name("run")):
            item.add_marker("linux")
        (kept if all(has.get(mark.name, True) for mark in item.iter_markers()) else left_out).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


@pytest.fixture
def machine(tmp_path):
    account = Machine(tmp_path)
    yield account
    account.close()


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop")


@pytest.fixture
def serve(machine):
    return machine.serve


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def scripts(machine, repo):
    with closing(Scripts(machine, repo)) as project:
        yield project
