"""The ways of asking a contender something, each with its stopwatch."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Protocol

START = "initialize"
TOOL_LIST = "tools/list"
NEXT = re.compile(r"^// Next: (\w+) (\{.*\})\Z", re.MULTILINE)


@dataclass(frozen=True)
class Call:
    """A tool with its arguments; for a plain program, the words of its command line."""

    tool: str = ""
    arguments: Mapping[str, object] = field(default_factory=dict)
    words: Sequence[str] = ()
    then: Sequence["Call"] = ()  # For a job that takes this contender several calls.


@dataclass(frozen=True)
class Answer:
    seconds: float
    text: str
    failed: bool = False
    calls: int = 1
    disk_bytes: int = 0


@dataclass(frozen=True, order=True)
class Memory:
    """Peak resident bytes."""

    with_children: int = 0
    alone: int = 0


class Client(Protocol):
    def ask(self, call: Call) -> Answer: ...

    def peak(self) -> Memory: ...

    def close(self) -> None: ...


def ask_all_pages(client: Client, call: Call) -> Answer:
    """A reply in pages is charged for all of them, since a peer sends the whole at once."""
    pages = [client.ask(call)]
    while offer := NEXT.search(pages[-1].text):
        pages.append(client.ask(Call(offer[1], json.loads(offer[2]))))
    return together([*pages, *map(client.ask, call.then)])


def together(answers: Sequence[Answer]) -> Answer:
    text = "\n".join(each.text for each in answers)
    return Answer(
        sum(each.seconds for each in answers), text, any(each.failed for each in answers), len(answers)
    )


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

    def peak(self) -> Memory:
        return Memory()

    def close(self) -> None:
        pass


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

    def peak(self) -> Memory:
        return Memory()

    def close(self) -> None:
        pass


def _sync_and_close(descriptor: int) -> None:
    os.fsync(descriptor)
    os.close(descriptor)
