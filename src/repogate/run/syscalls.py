"""Linux's system calls by number. The Pythons of conda and uv are built without `os.memfd_create` and its kin."""

import ctypes
import os
import signal
from functools import cache
from typing import NamedTuple

from repogate.errors import Code, Refusal


class Numbers(NamedTuple):
    architecture: int
    socket: int
    socketpair: int
    clone: int
    unshare: int
    add_key: int  # Then request_key and keyctl.
    memfd_create: int


_MACHINES = {
    "x86_64": Numbers(0xC000003E, 41, 53, 56, 272, 248, 319),
    "aarch64": Numbers(0xC00000B7, 198, 199, 220, 97, 217, 279),
}
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN, _CLOSE_ON_EXEC = 424, 434, 1


def numbers() -> Numbers:
    if found := _MACHINES.get(os.uname().machine):
        return found
    raise Refusal(Code.SANDBOX_UNAVAILABLE, "The sandbox needs an x86-64 or ARM64 processor.")


def in_memory(data: bytes) -> int:
    descriptor = _call(numbers().memfd_create, b"repogate", _CLOSE_ON_EXEC)
    os.pwrite(descriptor, data, 0)
    return descriptor


def open_process(pid: int) -> int:
    """A descriptor that is readable once the process has ended, and never means another."""
    return _call(_PIDFD_OPEN, pid, 0)


def kill_process(descriptor: int) -> None:
    _call(_PIDFD_SEND_SIGNAL, descriptor, signal.SIGKILL, 0, 0)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(*words: int | bytes) -> int:
    result: int = _libc().syscall(
        *(word if isinstance(word, bytes) else ctypes.c_long(word) for word in words)
    )
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
