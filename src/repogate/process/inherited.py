"""What the program inherits from the client that starts it, and must not keep."""

import resource
import signal

_DESCRIPTORS = 4096


def reset_inherited() -> None:
    """Call this in the main thread."""
    # While this signal is ignored, every child seems to succeed, and bubblewrap before 0.11.1 never ends.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # macOS allows 256, and each project keeps several children with three pipes each.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _DESCRIPTORS)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
