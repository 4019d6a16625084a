"""A project whose commands run any script that a test gives them."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from harness import Repo
from trees import WRITABLE, Editor

PYTHON = Path(sys.executable).resolve()
EVALUATE = """#!/bin/sh
pause() { echo paused; until [ -e "${0%/*}/resume" ]; do sleep 0.01; done; }
eval "$1"
"""
# Stands in for a version before 0.11: it neither offers nor takes the overlay options.
OLD_BUBBLEWRAP = """
if [ "$1" = --help ]; then "$real" --help | grep -v -e -overlay; exit; fi
if [ "$1" = --args ] && grep -qa -e --overlay-src "/dev/fd/$2"; then exit 1; fi
exec "$real" "$@"
"""


class Scripted(Editor):
    """The commands `sh` and `python` take their program as an argument. In `sh`, `pause` waits for `resume`."""

    def __init__(self, served, root, toolbox):
        super().__init__(served, root)
        self._toolbox = toolbox

    def sh(self, script, **arguments):
        return self._ended(self.call("run_command", command="sh", args=[script], **arguments))

    def python(self, source, **arguments):
        return self._ended(self.call("run_command", command="python", args=[source], **arguments))

    def passes(self, script, **arguments):
        answer = self.sh(f"set -e; {script}", **arguments)
        assert answer["passed"], answer.text
        return answer

    def output(self, script, **arguments):
        return self.passes(script, **arguments)["output"]

    def paused(self, script, **arguments):
        (self._toolbox / "resume").unlink(missing_ok=True)
        job = self.call("run_command", command="sh", args=[script], wait_seconds=0, **arguments)
        job = self.call("get_job", job_id=job["job_id"], until="paused")
        assert (job["state"], "paused" in job["output"]) == ("running", True), job.text
        return job

    def resume(self, job):
        (self._toolbox / "resume").touch()
        return self._ended(self.call("get_job", job_id=job["job_id"], wait_seconds=40))

    def _ended(self, answer):
        assert answer["state"] not in ("queued", "running"), answer.text
        return answer


@pytest.fixture
def repo(tmp_path):
    """Without sample hooks, since the whole tree is compared around many calls."""
    return Repo(tmp_path / "shop", "--template=")


@pytest.fixture
def toolbox(tmp_path):
    """A folder outside the project that commands may read."""
    folder = tmp_path / "toolbox"
    folder.mkdir()
    (folder / "evaluate").write_text(EVALUATE)
    (folder / "evaluate").chmod(0o755)
    return folder


@pytest.fixture
def wrap_bubblewrap(machine, tmp_path):
    """Put a shell script first on PATH as `bwrap`. In it, `$real` is the real one."""

    def wrap(script):
        program = tmp_path / "wrapped/bwrap"
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\nreal={shlex.quote(shutil.which('bwrap'))}\n{script}\n")
        program.chmod(0o755)
        machine.env["PATH"] = os.pathsep.join([str(program.parent), os.environ["PATH"]])

    return wrap


@pytest.fixture
def view():
    """Parametrize this with "overlay", "helper" (an overlay on an old bubblewrap) and "copy"."""
    return "overlay"


@pytest.fixture
def scripted(repo, serve, toolbox, view, wrap_bubblewrap):
    """Start a server. `command` and `sandbox` hold keys of those tables; other keywords are the project's."""
    if view == "helper":
        wrap_bubblewrap(OLD_BUBBLEWRAP)

    def start(*, command=None, sandbox=None, commands=None, root=repo.root, **project):
        programs = {"sh": [str(toolbox / "evaluate")], "python": [str(PYTHON), "-I", "-S", "-c"]}
        own = {name: {"argv": argv, "args": "any", **(command or {})} for name, argv in programs.items()}
        sandbox = {"overlay": view != "copy", **(sandbox or {})}
        sandbox["read"] = [str(path) for path in (toolbox, sys.base_prefix, *sandbox.get("read", ()))]
        project = {"permissions": [*WRITABLE, "run"], **project}
        served = serve(root, commands={**own, **(commands or {})}, sandbox=sandbox, **project)
        return Scripted(served, root, toolbox)

    return start


@pytest.fixture
def unconfined(scripted):
    """The same with the sandbox off, to show that a probe can succeed. It replaces the config, so call it last."""
    return lambda **config: scripted(**{**config, "sandbox": {"enabled": False}})
