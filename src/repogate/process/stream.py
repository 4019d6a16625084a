"""A child that gets no input, and whose output is taken as it comes."""

import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_MOST_BYTES_AT_ONCE = 1 << 18
_FULLEST_PIPE = 1 << 20


class Streaming:
    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, pass_fds: Sequence[int] = ()
    ) -> None:
        self._process = subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        stdout, stderr = self._process.stdout, self._process.stderr
        assert stdout and stderr  # noqa: PT018
        self._open = {stdout.fileno(): stdout, stderr.fileno(): stderr}
        self._stderr = stderr.fileno()
        self._poll = select.poll()
        for descriptor in self._open:
            self._poll.register(descriptor, select.POLLIN)

    def read(self, seconds: float) -> list[tuple[bool, bytes]]:
        """What arrives within that time, each piece with whether it is from standard error."""
        if not self._open:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
            return []
        pieces = []
        for descriptor, _ in self._poll.poll(seconds * 1000):
            if data := os.read(descriptor, _MOST_BYTES_AT_ONCE):
                pieces.append((descriptor == self._stderr, data))
            else:
                self._poll.unregister(descriptor)
                self._open.pop(descriptor).close()
        return pieces

    def exit_code(self) -> int | None:
        """As a shell gives it. A descendant may still hold the pipes."""
        status = self._process.poll()
        return 128 - status if status and status < 0 else status

    def end(self) -> list[tuple[bool, bytes]]:
        """Ends the process group, and returns what was still in the pipes."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        # Counted, because a process that has left the group may write for ever.
        rest = [piece for _ in range(_FULLEST_PIPE // _MOST_BYTES_AT_ONCE) for piece in self.read(0)]
        while self._open:
            self._open.popitem()[1].close()
        return rest
