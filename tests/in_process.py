"""The command line in the test's own process, for where a child would add only its start-up time."""

import io
import os
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from repogate.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run_here(machine, *args, typed="", cwd=None):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        patch.dict(os.environ, machine.env, clear=True),
        patch.multiple(sys, argv=["repogate", *map(str, args)], stdin=io.StringIO(typed)),
        chdir(cwd or machine.home),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Outcome(ended.value.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
