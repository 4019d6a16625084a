"""Starts a command under bubblewrap, and sees to it that nothing of it is left."""

import json
import os
import re
import select
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from repogate.errors import Code, Refusal
from repogate.process.stream import Streaming
from repogate.run import seccomp
from repogate.run.mounts import Mount, in_order
from repogate.run.syscalls import in_memory, kill_process, open_process

Overlays = Literal["native", "helper", "none"]
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--cap-drop", "ALL", "--new-session", "--die-with-parent"),
)
_MOST_WORDS = 8990  # Bubblewrap takes 9,000, and counts those that name our descriptors.
_HELPER = Path(__file__).with_name("overlay_helper.py")


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    network: bool = False


@dataclass(frozen=True)
class Sandbox:
    program: str
    overlays: Overlays

    def arguments(self, launch: Launch, mounts: Sequence[Mount]) -> tuple[list[str], list[str]]:
        """What to run first, if anything, and bubblewrap's options."""
        helper: list[str] = []
        options: list[str | Path] = [*_ISOLATION]
        if not launch.network:
            options.append("--unshare-net")
        for mount in in_order(mounts):
            if mount.kind != "--overlay" or mount.source is None:
                options += [mount.kind, *filter(None, [mount.source]), mount.place]
                continue
            work, merged = mount.source.with_suffix(".work"), mount.source.with_suffix(".merged")
            work.mkdir(exist_ok=True)
            if self.overlays == "native":
                options += [word for layer in mount.layers for word in ("--overlay-src", str(layer))]
                options += ["--overlay", mount.source, work, mount.place]
            else:
                merged.mkdir(exist_ok=True)
                lower = ":".join(map(_escaped, reversed(mount.layers)))
                layout = f"lowerdir={lower},upperdir={_escaped(mount.source)},workdir={_escaped(work)}"
                helper += [str(merged), f"{layout},userxattr"]
                options += ["--bind", merged, mount.place]
        # Not bubblewrap's own environment, where LD_PRELOAD would act outside the sandbox.
        options += [word for pair in launch.env.items() for word in ("--setenv", *pair)]
        options += ["--remount-ro", "/", "--chdir", launch.cwd]
        if len(options) + len(launch.argv) > _MOST_WORDS:
            raise Refusal(
                Code.SANDBOX_UNAVAILABLE,
                "This needs more mounts or arguments than bubblewrap takes. Pass fewer arguments, or ask the "
                "operator to shorten sandbox.read. Without sandbox.overlay, each entry of node_modules is a mount.",
            )
        if helper:
            helper = [sys.executable, "-I", "-S", str(_HELPER), *helper, "--"]
        return helper, list(map(str, options))


def _escaped(path: Path) -> str:
    return re.sub(r"([\\,:])", r"\\\1", str(path))


class Confined(Streaming):
    """It dies with the thread that starts it, so that thread must wait for it."""

    def __init__(self, sandbox: Sandbox, launch: Launch, mounts: Sequence[Mount], later: ExitStack) -> None:
        """Closing `later` unmounts the view, which syncs its disk: leave that until the reply is out."""
        helper, options = sandbox.arguments(launch, mounts)
        self._init: int | None = None
        self.has_run = False
        with ExitStack() as closing:
            (status, reporting), (waiting, go) = os.pipe(), os.pipe()
            self._status = later.enter_context(open(status, "rb"))
            closing.callback(os.close, go)
            given = {
                "--args": in_memory(b"".join(os.fsencode(word) + b"\0" for word in options)),
                "--seccomp": in_memory(seccomp.program()),
                "--json-status-fd": reporting,
                "--block-fd": waiting,
            }
            flags = [word for flag, descriptor in given.items() for word in (flag, str(descriptor))]
            try:
                super().__init__(
                    [*helper, sandbox.program, *flags, "--", *launch.argv], {}, Path("/"), [*given.values()]
                )
            finally:
                for descriptor in given.values():
                    os.close(descriptor)
            with suppress(ValueError, OSError):  # It did not get that far.
                pid = json.loads(self._status.readline())["child-pid"]
                self._init = open_process(pid)
                later.callback(os.close, self._init)
                later.callback(os.close, os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY))

    def end(self) -> list[tuple[bool, bytes]]:
        """Returns once no process of the sandbox lives, so that its view can be read in peace."""
        if self._init is not None:
            with suppress(ProcessLookupError):
                kill_process(self._init)
            exited = select.poll()
            exited.register(self._init, select.POLLIN)
            exited.poll()
        rest = super().end()
        self.has_run = b'"exit-code"' in self._status.read()  # Reported only if the program was started.
        return rest
