"""MCP servers, asked in bare JSON-RPC so that the client's cost is small and the same for all."""

import json
import os
import re
import select
import socket
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from time import perf_counter, sleep
from typing import Any

from benchmark.clients import START, TOOL_LIST, Answer, Call, Memory

Argv = Sequence[str | Path]
Message = dict[str, Any]

CLIENT = {"name": "benchmark", "version": "1"}
LISTENING = re.compile(r"Listening on http://127\.0\.0\.1:(\d+)/mcp")


class Server(ABC):
    version = "2025-06-18"

    def __init__(self, argv: Argv, root: Path, env: Mapping[str, str]) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the server)
        self.last_id = 0
        self.highest = Memory()
        start = perf_counter()
        self.process = subprocess.Popen(
            argv, cwd=root, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log
        )
        self._greet()
        self.start_seconds = perf_counter() - start

    def ask(self, call: Call) -> Answer:
        if call.tool == START:
            return Answer(self.start_seconds, "")
        if call.tool == TOOL_LIST:
            seconds, result = self._request(TOOL_LIST, {})
            return Answer(seconds, json.dumps(result["tools"], separators=(",", ":"), ensure_ascii=False))
        seconds, result = self._request("tools/call", {"name": call.tool, "arguments": call.arguments})
        text = "\n".join(part.get("text", "") for part in result["content"])
        return Answer(result.get("seconds", seconds), text, result.get("isError", False))

    def peak(self) -> Memory:
        peaks = _peaks(self.process.pid)
        self.highest = max(self.highest, Memory(sum(peaks), peaks[0]))
        return Memory(self.highest.with_children, peaks[0])

    def close(self) -> None:
        self._hang_up()
        try:
            self.process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.log.close()

    @abstractmethod
    def _exchange(self, message: Message) -> tuple[float, Message]:
        """Its reply, empty for a notification, and the seconds until that had arrived."""

    @abstractmethod
    def _hang_up(self) -> None: ...

    def _greet(self) -> None:
        self._request(START, {"protocolVersion": self.version, "capabilities": {}, "clientInfo": CLIENT})
        self._exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def _request(self, method: str, params: Message) -> tuple[float, Message]:
        self.last_id += 1
        request = {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}
        seconds, reply = self._exchange(request)
        return seconds, reply.get("result", {"isError": True, "content": [{"text": str(reply.get("error"))}]})

    def _logged(self) -> str:
        """The end of its standard error. A seek would move the offset at which the server writes."""
        file = self.log.fileno()
        return os.pread(file, 2000, max(0, os.fstat(file).st_size - 2000)).decode(errors="replace")

    def _ended(self) -> RuntimeError:
        return RuntimeError(f"{self.process.args!r} ended: {self._logged()}")


class Stdio(Server):
    def _exchange(self, message: Message) -> tuple[float, Message]:
        assert self.process.stdin
        assert self.process.stdout
        request = json.dumps(message).encode() + b"\n"
        start = perf_counter()
        self.process.stdin.write(request)
        self.process.stdin.flush()
        if "id" not in message:
            return 0, {}
        for line in self.process.stdout:
            seconds = perf_counter() - start
            reply = json.loads(line)
            if reply.get("id") == message["id"] and "method" not in reply:
                return seconds, reply
        raise self._ended()

    def _hang_up(self) -> None:
        """The end of its input is the signal."""


class Http(Server):
    """One session on one connection. An HTTP library's own time would pull every ratio towards 1."""

    def __init__(self, argv: Argv, root: Path, env: Mapping[str, str], token: str) -> None:
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": self.version,
        }
        self.connection: socket.socket | None = None
        super().__init__([*argv, "--transport", "http", "--port", "0"], root, env)

    def _exchange(self, message: Message) -> tuple[float, Message]:
        connection, body = self._connected(), json.dumps(message)
        lines = [f"{name}: {value}" for name, value in {**self.headers, "Content-Length": len(body)}.items()]
        request = "\r\n".join(["POST /mcp HTTP/1.1", *lines, "", body]).encode()
        with connection.makefile("rb") as replies:
            start = perf_counter()
            connection.sendall(request)
            if not replies.readline():
                raise self._ended()
            headers = dict(line.rstrip().split(b": ", 1) for line in iter(replies.readline, b"\r\n"))
            reply = replies.read(int(headers[b"content-length"]))
            seconds = perf_counter() - start
        if session := headers.get(b"mcp-session-id"):
            self.headers["Mcp-Session-Id"] = session.decode()
        return seconds, json.loads(reply or b"{}")

    def _connected(self) -> socket.socket:
        # Between requests, a readable connection is one that the server has closed as idle.
        if self.connection and select.select([self.connection], [], [], 0)[0]:
            self.connection.close()
            self.connection = None
        if self.connection is None:
            self.connection = socket.create_connection(("127.0.0.1", self.port))
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.headers["Host"] = f"127.0.0.1:{self.port}"
        return self.connection

    @cached_property
    def port(self) -> int:
        while not (announced := LISTENING.search(self._logged())):
            if self.process.poll() is not None:
                raise self._ended()
            sleep(0.005)
        return int(announced[1])

    def _hang_up(self) -> None:
        if self.connection:
            self.connection.close()
        self.process.terminate()


class StatelessHttp(Http):
    """The protocol without `initialize`, which the SDK serves by a shorter path."""

    version = "2026-07-28"

    def _greet(self) -> None:
        self._request("server/discover", {})

    def _request(self, method: str, params: Message) -> tuple[float, Message]:
        self.headers["Mcp-Method"] = method
        self.headers.pop("Mcp-Name", None)
        if "name" in params:
            self.headers["Mcp-Name"] = params["name"]
        facts = {"protocolVersion": self.version, "clientCapabilities": {}, "clientInfo": CLIENT}
        meta = {f"io.modelcontextprotocol/{name}": fact for name, fact in facts.items()}
        return super()._request(method, {**params, "_meta": meta})


def _peaks(pid: int) -> list[int]:
    """Of a process, then of each that lives under it. getrusage would count this process's peak too."""
    folder = Path(f"/proc/{pid}")
    try:
        peak = re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())
        children = [child for task in folder.glob("task/*/children") for child in task.read_text().split()]
    except OSError:
        return [0]
    return [int(peak[1]) * 1024 if peak else 0, *(size for child in children for size in _peaks(int(child)))]
