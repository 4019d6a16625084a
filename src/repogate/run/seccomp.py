"""The system calls that a command may not make, as a BPF program for bubblewrap."""

import errno
import socket
import struct

from repogate.run.syscalls import numbers

_IO_URING, _CLONE3, _X32, _NEW_USER, _NETLINK = (425, 426, 427), 435, 0x40000000, 0x10000000, 16
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16


def _op(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, value)


def _fail(number: int) -> bytes:
    return _op(_RETURN, 0x50000 | number)


_ALLOW = _op(_RETURN, 0x7FFF0000)


def _when(test: int, value: int, *then: bytes) -> bytes:
    body = b"".join(then)
    return _op(test, value, 0, len(body) // 8) + body


def program() -> bytes:
    calls = numbers()
    argument, unknown = _op(_LOAD, _FIRST_ARGUMENT), _fail(errno.ENOSYS)
    families = [
        _when(_IF_EQUAL, each, _ALLOW) for each in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _NETLINK)
    ]
    no_new_user = _when(_IF_ANY_BIT, _NEW_USER, _fail(errno.EPERM))
    keyring = range(calls.add_key, calls.add_key + 3)  # The operator's is inherited.
    # The flags of clone3 lie where a filter cannot look. Told that it is unknown, libc uses clone.
    absent = (*_IO_URING, _CLONE3, *keyring)
    return b"".join(
        [
            _op(_LOAD, _ARCHITECTURE) + _op(_IF_EQUAL, calls.architecture, 1) + unknown,
            _op(_LOAD, _NUMBER) + _when(_IF_ANY_BIT, _X32, unknown),
            *(_when(_IF_EQUAL, call, unknown) for call in absent),
            *(_when(_IF_EQUAL, call, argument, no_new_user, _ALLOW) for call in (calls.clone, calls.unshare)),
            *(
                _when(_IF_EQUAL, call, argument, *families, _fail(errno.EAFNOSUPPORT))
                for call in (calls.socket, calls.socketpair)
            ),
            _ALLOW,
        ]
    )
