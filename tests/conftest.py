from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from commands import Scripts
from harness import Machine, Repo

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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
