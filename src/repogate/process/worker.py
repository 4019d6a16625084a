"""Runs one of our own modules in a Python of its own."""

import os
import sys
from pathlib import Path

from repogate.process.child import Child


def start_worker(module: str) -> Child:
    # `python -m` puts the current folder on the path, and that may be a served repository.
    folders = sys.path if sys.flags.safe_path else sys.path[1:]
    env = {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *folders]),
        "OPENBLAS_NUM_THREADS": "1",
    }
    return Child([sys.executable, "-P", "-S", "-m", module], env, Path("/"))
