"""Proves that the sandbox holds on this machine before any command relies on it."""

import os
import socket
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from repogate.config.host import Host
from repogate.errors import Code, Refusal
from repogate.host_paths import canonical
from repogate.process.child import Child, find_program
from repogate.run.mounts import Mount, surroundings
from repogate.run.sandbox import Confined, Launch, Overlays, Sandbox
from repogate.run.syscalls import open_process
from repogate.run.views import Masks
from repogate.scratch import remove_tree

_PROBE = """
import _socket, sys
def can(action):
    try: action()
    except OSError: return False
    return True
outside, port = sys.argv[1:]
print(can(lambda: open("plain").read()), can(lambda: open("new", "w")), can(lambda: open(outside).read()),
      can(lambda: open("closed/planted").read()), can(lambda: _socket.socket().connect(("127.0.0.1", int(port)))))
can(lambda: open(outside + ".new", "w"))
"""
_EXPECTED = b"True True False False False\n"
_OTHERWISE = "Or set sandbox.enabled = false to run commands unconfined."


def proven_sandbox(host: Host, scratch: Path, roots: Sequence[Path]) -> Sandbox:
    if sys.platform != "linux":
        raise _unavailable(
            "The sandbox needs Linux. The operator can serve the project from a Linux machine."
        )
    try:
        os.close(open_process(os.getpid()))
    except OSError:  # Without it, nothing tells when the last process of a command has ended.
        raise _unavailable(
            "The sandbox needs pidfd_open. The operator can move to Linux 5.3 or later, or allow it in the container."
        ) from None
    search_path = os.pathsep.join([host.env.get("PATH", ""), "/usr/local/bin", os.defpath])
    if (program := find_program("bwrap", search_path, roots)) is None:
        raise _unavailable(
            "bubblewrap is not installed. The operator can install it: apt install bubblewrap."
        )
    with Child([program, "--help"], {}, scratch) as child:
        ways: list[Overlays] = ["native" if b"--overlay" in b"".join(child.chunks()) else "helper", "none"]
    said = b""
    for way in ways:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        try:
            with suppress(OSError):
                if (said := _probe(Sandbox(program, way), host, folder)) == _EXPECTED:
                    return Sandbox(program, way)
        finally:
            remove_tree(folder)
    raise _unavailable(_diagnosis(said))


def _probe(sandbox: Sandbox, host: Host, folder: Path) -> bytes:
    project, outside, upper, cache = (folder / name for name in ("project", "planted", "upper", "cache"))
    for each in (project / "closed", upper, cache):
        each.mkdir(parents=True)
    for each in (project / "plain", project / "closed/planted", upper / "plain", outside):
        each.write_text("planted")
    view = Mount("--bind", project, upper)
    if sandbox.overlays != "none":
        masks = Masks(folder / "masks", is_layer=True)
        masks.folder("closed")
        view = Mount("--overlay", project, upper, (project, masks.top))
    python = canonical(sys.executable)
    mounts = [*surroundings(host, project, [Path(sys.base_prefix), python], [], cache, network=False), view]
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as later:
        argv = [str(python), "-I", "-S", "-c", _PROBE, str(outside), str(listener.getsockname()[1])]
        child, pieces = Confined(sandbox, Launch(argv, {}, project), mounts, later), []
        for _ in range(300):
            pieces += child.read(0.1)
            if child.exit_code() is not None:
                break
        pieces += child.end()
    if outside.with_suffix(".new").exists() or (project / "new").exists():
        return b"True"  # It could write outside its view.
    # The probe's answer if it ran, and otherwise bubblewrap's complaint.
    return b"".join(data for is_error, data in pieces if is_error != child.has_run)


def _diagnosis(said: bytes) -> str:
    if said.startswith((b"True", b"False")):
        return "The sandbox failed its self-test: it did not confine a child. The operator must repair bubblewrap."
    with suppress(OSError):
        if Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").read_text().strip() == "1":
            return (
                "AppArmor forbids user namespaces. The operator can install apparmor-profiles, link "
                "bwrap-userns-restrict from its extra-profiles into /etc/apparmor.d, and reload AppArmor."
            )
    if b"namespace" in said or b"not permitted" in said:
        return (
            "This system or container forbids user namespaces. The operator can raise user.max_user_namespaces, "
            "or start the container with --security-opt seccomp=unconfined --security-opt systempaths=unconfined."
        )
    return "bubblewrap does not start. The operator can try: bwrap --unshare-all --ro-bind / / true."


def _unavailable(cause: str) -> Refusal:
    return Refusal(Code.SANDBOX_UNAVAILABLE, f"{cause} {_OTHERWISE}")
