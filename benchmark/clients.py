"""The ways of asking a contender something, each with its stopwatch."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

START = "initialize"
TOOL_LIST = "tools/list"
NEXT = re.compile(r"^// Next: (\w+) (\{.*\})\Z", re.MULTILINE)


@dataclass(frozen=True)
class Call:
    """A tool with its arguments; for a plain program, the words of its command line."""

    tool: str = ""
    arguments: Mapping[str, object] = field(default_factory=dict)
    words: Sequence[str] = ()


@dataclass(frozen=True)
class Answer:
    seconds: float
    text: str
    failed: bool = False
    calls: int = 1


@dataclass(frozen=True, order=True)
class Memory:
    """Peak resident bytes."""

    with_children: int = 0
    alone: int = 0


class Client(Protocol):
    def ask(self, call: Call) -> Answer: ...

    def close(self) -> Memory: ...


def ask_all_pages(client: Client, call: Call) -> Answer:
    """A reply in pages is charged for all of them, since a peer sends the whole at once."""
    pages = [client.ask(call)]
    while offer := NEXT.search(pages[-1].text):
        pages.append(client.ask(Call(offer[1], json.loads(offer[2]))))
    text = "\n".join(page.text for page in pages)
    return Answer(sum(page.seconds for page in pages), text, pages[-1].failed, len(pages))


class Program:
    """A process for each call, timed from its start to its end."""

    def __init__(self, argv: Callable[[Call], Sequence[str]], root: Path, env: Mapping[str, str]) -> None:
        self.argv = argv
        self.root = root
        self.env = env

    def ask(self, call: Call) -> Answer:
        argv = self.argv(call)
        start = perf_counter()
        done = subprocess.run(
            argv, cwd=self.root, env=self.env, stdin=subprocess.DEVNULL, capture_output=True
        )
        seconds = perf_counter() - start
        output = done.stdout + done.stderr if done.returncode else done.stdout
        return Answer(seconds, output.decode(errors="replace").removesuffix("\n"), done.returncode != 0)

    def close(self) -> Memory:
        return Memory()


class BareWrite:
    """The floor for a change: one write, fsync and rename for each file, in this process."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def ask(self, call: Call) -> Answer:
        """The arguments are texts by path. None removes the file and syncs its folder."""
        start = perf_counter()
        for path, text in call.arguments.items():
            target = f"{self.root}/{path}"
            if text is None:
                os.unlink(target)
                _sync_and_close(os.open(os.path.dirname(target), os.O_RDONLY))
            else:
                file = os.open(f"{target}.new", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
                os.write(file, str(text).encode())
                _sync_and_close(file)
                os.rename(f"{target}.new", target)
        return Answer(perf_counter() - start, "")

    def close(self) -> Memory:
        return Memory()


def _sync_and_close(descriptor: int) -> None:
    os.fsync(descriptor)
    os.close(descriptor)


class Stdio:
    """An MCP server, asked in bare JSON-RPC so that the client's cost is small and the same for all."""

    def __init__(self, argv: Sequence[str | Path], root: Path, env: Mapping[str, str]) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the server)
        self.last_id = 0
        start = perf_counter()
        self.process = subprocess.Popen(
            argv, cwd=root, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log
        )
        assert self.process.stdin
        assert self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout
        client = {"name": "benchmark", "version": "1"}
        self._request(START, {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.start_seconds = perf_counter() - start
        self.requests.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        self.requests.flush()

    def ask(self, call: Call) -> Answer:
        if call.tool == START:
            return Answer(self.start_seconds, "")
        if call.tool == TOOL_LIST:
            seconds, result = self._request(TOOL_LIST, {})
            return Answer(seconds, json.dumps(result["tools"], separators=(",", ":"), ensure_ascii=False))
        seconds, result = self._request("tools/call", {"name": call.tool, "arguments": call.arguments})
        text = "\n".join(part.get("text", "") for part in result["content"])
        return Answer(result.get("seconds", seconds), text, result.get("isError", False))

    def close(self) -> Memory:
        peaks = _peaks(self.process.pid)
        try:
            self.process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.log.close()
        return Memory(sum(peaks), peaks[0])

    def _request(self, method: str, params: object) -> tuple[float, dict[str, Any]]:
        self.last_id += 1
        request = json.dumps({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
        start = perf_counter()
        self.requests.write(request.encode() + b"\n")
        self.requests.flush()
        for line in self.replies:
            seconds = perf_counter() - start
            reply = json.loads(line)
            if reply.get("id") == self.last_id and "method" not in reply:
                refusal = {"isError": True, "content": [{"text": str(reply.get("error"))}]}
                return seconds, reply.get("result", refusal)
        self.log.seek(0)
        raise RuntimeError(f"{self.process.args!r} ended: {self.log.read()[-2000:].decode(errors='replace')}")


def _peaks(pid: int) -> list[int]:
    """Of a process, then of each that lives under it. getrusage would count this process's peak too."""
    folder = Path(f"/proc/{pid}")
    try:
        peak = re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())
        children = [child for task in folder.glob("task/*/children") for child in task.read_text().split()]
    except OSError:
        return [0]
    return [int(peak[1]) * 1024 if peak else 0, *(size for child in children for size in _peaks(int(child)))]
