"""Mounts overlays for a bubblewrap older than 0.11, then becomes it. Run by path, with `python -I -S`.

Arguments: pairs of mount point and options, `--`, then bubblewrap's command line.
"""

import ctypes
import os
import signal
import sys

_NEW_USER, _NEW_MOUNTS = 0x10000000, 0x20000


def main(arguments: list[str]) -> None:
    libc, user, group = ctypes.CDLL(None, use_errno=True), os.geteuid(), os.getegid()

    def check(result: int) -> None:
        if result:
            sys.exit(f"bwrap: no overlay can be mounted: {os.strerror(ctypes.get_errno())}")

    check(libc.unshare(_NEW_USER | _NEW_MOUNTS))
    for name, text in {
        "setgroups": "deny",
        "uid_map": f"{user} {user} 1",
        "gid_map": f"{group} {group} 1",
    }.items():
        with open(f"/proc/self/{name}", "wb") as file:
            file.write(text.encode())
    end = arguments.index("--")
    for point, options in zip(arguments[:end:2], arguments[1:end:2], strict=True):
        check(libc.mount(b"overlay", os.fsencode(point), b"overlay", 0, os.fsencode(options)))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(arguments[end + 1], arguments[end + 1 :], {})


if __name__ == "__main__":
    main(sys.argv[1:])
