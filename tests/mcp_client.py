"""The real server as a child process, reached by the SDK's client or by a bare JSON-RPC pipe."""

import json
import os
import queue
import shutil
import subprocess
import threading
import time
from contextlib import asynccontextmanager

from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client

from harness import PROGRAM

ERAS = ["legacy", "2026-07-28"]
PATIENCE = 30  # Seconds. Only a broken server makes a test wait this long.
HANDSHAKE = [
    {
        "id": "hello",
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        },
    },
    {"method": "notifications/initialized"},
]


@asynccontextmanager
async def connect(machine, *flags, era):
    program, *args = map(str, [*PROGRAM, "serve", *flags])
    server = StdioServerParameters(command=program, args=args, env=machine.env, cwd=machine.home)
    with open(machine.home / "stderr", "w") as errlog:
        async with Client(stdio_client(server, errlog), mode=era, read_timeout_seconds=PATIENCE) as client:
            yield client


def encode(message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def tool_call(number, tool, /, **arguments):
    return {"id": number, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


def text_of(reply):
    return reply["result"]["content"][0]["text"]


class Pipe:
    """A server past its handshake, for what a well-behaved client would never send."""

    def __init__(self, machine, *flags, stderr=subprocess.DEVNULL):
        self.process = subprocess.Popen(
            [*PROGRAM, "serve", *map(str, flags)],
            env=machine.env,
            cwd=machine.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )
        self.seen = []
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(b"")

    def __enter__(self):
        hello, ready = HANDSHAKE
        self.send(hello)
        self.reply_to(hello["id"])
        self.send(ready)
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self._reader.join(PATIENCE)
            self.process.__exit__(*exception)

    def send(self, message):
        self.process.stdin.write(message if isinstance(message, bytes) else encode(message))
        self.process.stdin.flush()

    def reply_to(self, number):
        while not (found := [message for message in self.seen if message.get("id") == number]):
            line = self._lines.get(timeout=PATIENCE)
            assert line, "the server closed its output"
            self.seen.append(json.loads(line))
        return found[0]

    def call(self, tool, /, **arguments):
        number = f"call {len(self.seen)}"
        self.send(tool_call(number, tool, **arguments))
        return self.reply_to(number)


def eventually(condition):
    end = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


class StallingGit:
    """Puts a git on the machine's PATH whose `blame` does not end, so a call is slow for certain."""

    def __init__(self, machine):
        folder = machine.home / "bin"
        folder.mkdir()
        self._stalled = folder / "stalled"
        self._started = folder / "started"
        (folder / "git").write_text(
            "#!/bin/sh\n"
            f"echo $$ >> '{self._started}'\n"
            f"""case " $* " in *" blame "*) echo $$ >> '{self._stalled}'; """
            f"exec '{shutil.which('sleep')}' {2 * PATIENCE};; esac\n"
            f"""exec '{shutil.which("git")}' "$@"\n"""
        )
        (folder / "git").chmod(0o755)
        machine.env["PATH"] = f"{folder}{os.pathsep}{machine.env['PATH']}"

    def stalled(self):
        """The process id of the first blame, once there is one."""
        return int(eventually(lambda: self._stalled.exists() and self._stalled.read_text().split())[0])

    def running(self):
        return [pid for pid in self._started.read_text().split() if is_running(pid)]
