"""What the tests of jobs share: a project whose commands are small shell scripts, run in the real sandbox."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from harness import Served
from mcp_client import PATIENCE

RUNNABLE = ["read", "search", "git", "write", "run"]
# In a script: stands still until the test calls `Scripts.proceed`.
PAUSE = 'read -r _ < "$SIGNAL"'


class Jobs(Served):
    def run(self, command, *args, **more):
        return self.call("run_command", command=command, args=list(args), **more)

    def start(self, command, *args, **more):
        return self.run(command, *args, wait_seconds=0, **more)["job_id"]

    def look(self, job_id, **more):
        return self.call("get_job", job_id=job_id, **more)

    def until(self, job_id, line):
        answer = self.look(job_id, until=line, wait_seconds=PATIENCE)
        assert line in answer["output"], answer.text
        return answer

    def result(self, job_id):
        return self.look(job_id, wait_seconds=PATIENCE)

    def listed(self, **more):
        return [job["job_id"] for job in self.call("list_jobs", **more)["jobs"]]

    def as_caller(self, caller):
        return Jobs(self.gate, caller)


class Scripts:
    """The project `shop`. Close it to let go of the pipe on which its scripts pause."""

    def __init__(self, machine, repo):
        self.machine, self.repo, self.commands = machine, repo, {}
        self._signal = machine.home.parent / "signals/pipe"
        self._signal.parent.mkdir()
        os.mkfifo(self._signal)
        self._pipe = os.open(self._signal, os.O_RDWR)
        # Its digits tell this test's processes from all others.
        self._nap = f"{2 * PATIENCE}.{secrets.randbelow(10**12):012}"

    def add(self, name, script, *, env=None, **settings):
        self.repo.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        variables = {"SIGNAL": str(self._signal), "NAP": self._nap, **(env or {})}
        self.commands[name] = {"argv": [f"bin/{name}"], "env": variables, **settings}
        return self

    def serve(self, *, sandbox=None, permissions=RUNNABLE, **more):
        sandbox = {"read": [str(self._signal.parent)], **(sandbox or {})}
        settings = {"permissions": permissions, "commands": self.commands, "sandbox": sandbox, **more}
        return Jobs(self.machine.serve(self.repo.root, **settings).gate)

    def proceed(self):
        os.write(self._pipe, b"\n")

    def sleepers(self):
        """The live processes that scripts started with `sleep $NAP`."""
        found = []
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if file.read_bytes() == f"sleep\0{self._nap}\0".encode():
                    found.append(int(file.parent.name))
        return found

    def close(self):
        os.close(self._pipe)
