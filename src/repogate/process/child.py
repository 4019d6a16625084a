"""A child in its own process group. Every wait on it obeys the caller's deadline."""

import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from repogate.deadline import checkpoint
from repogate.host_paths import canonical

_POLL_MILLISECONDS = 50
_KEPT_ERROR_BYTES = 8192


def find_program(name: str, search_path: str, roots: Sequence[Path]) -> str | None:
    """Look on PATH, but never inside a served repository."""

    def is_foreign(path: str) -> bool:
        return os.path.isabs(path) and not any(canonical(path).is_relative_to(root) for root in roots)

    found = (
        shutil.which(name, path=folder) for folder in search_path.split(os.pathsep) if is_foreign(folder)
    )
    return next((program for program in found if program and is_foreign(program)), None)


class Child:
    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, *, pass_fds: Sequence[int] = ()
    ) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        stdin, stdout, stderr = self._process.stdin, self._process.stdout, self._process.stderr
        assert stdin and stdout and stderr  # noqa: PT018
        self._pipes = stdin, stdout, stderr
        self._stdin, self._stdout, self._stderr = (each.fileno() for each in self._pipes)
        os.set_blocking(self._stdin, False)
        self._poll = select.poll()
        self._reading = {self._stdout, self._stderr}
        for descriptor in self._reading:
            self._poll.register(descriptor, select.POLLIN)
        self._unsent = memoryview(b"")
        self._last_input = False
        self._output = bytearray()
        self.errors = b""

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def send(self, data: bytes, *, last: bool = False) -> None:
        """What the pipe cannot take at once is sent while output is read."""
        self._unsent, self._last_input = memoryview(data), last
        self._poll.register(self._stdin, select.POLLOUT)
        self._write()

    def chunks(self) -> Iterator[bytes]:
        while self._output or self._fill():
            yield self.read(len(self._output))

    def read(self, count: int) -> bytes:
        """`count` bytes, or fewer at the end of the output."""
        while len(self._output) < count and self._fill():
            pass
        taken = bytes(self._output[:count])
        del self._output[:count]
        return taken

    def read_until(self, separator: bytes) -> bytes:
        """Up to and with the separator, or what is left of the output."""
        searched = 0
        while (end := self._output.find(separator, searched)) < 0:
            searched = max(0, len(self._output) - len(separator) + 1)
            if not self._fill():
                return self.read(len(self._output))
        return self.read(end + len(separator))

    def wait(self) -> int:
        while self._reading:
            self._pump()
        # Mostly the exit is microseconds away, but a child may close its output and go on.
        pause = 0.00005
        while (status := self._process.poll()) is None:
            checkpoint()
            time.sleep(pause)
            pause = min(2 * pause, _POLL_MILLISECONDS / 1000)
        return status

    def close(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        for pipe in self._pipes:
            pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fill(self) -> bool:
        """Wait for more output. False at its end."""
        before = len(self._output)
        while self._stdout in self._reading and len(self._output) == before:
            self._pump()
        return len(self._output) > before

    def _pump(self) -> None:
        checkpoint()
        for descriptor, _ in self._poll.poll(_POLL_MILLISECONDS):
            if descriptor == self._stdin:
                self._write()
            elif not (data := os.read(descriptor, 1 << 16)):
                self._poll.unregister(descriptor)
                self._reading.remove(descriptor)
            elif descriptor == self._stdout:
                self._output += data
            else:
                self.errors = (self.errors + data)[-_KEPT_ERROR_BYTES:]

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._poll.unregister(self._stdin)
            if self._last_input:
                self._pipes[0].close()
