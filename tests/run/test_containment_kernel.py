"""Sockets, system calls and capabilities. Each probe is repeated with the sandbox off."""

import os
import socket
import uuid
from contextlib import ExitStack

import pytest

CONNECT = """
import _socket
for name, (family, address) in {!r}.items():
    if _socket.socket(family).connect_ex(address) == 0:
        print(name)
"""
# Every call but the last has arguments that the kernel rejects, so only the error tells who answered.
SYSTEM_CALLS = """
import ctypes, errno, os
libc, NEW_USER, SHARED_FOLDERS = ctypes.CDLL(None, use_errno=True), 0x10000000, 0x200
numbers = {"x86_64": (41, 53, 56, 272, 250), "aarch64": (198, 199, 220, 97, 219)}
socket, pair, clone, unshare, keyctl = numbers[os.uname().machine]
for name, call in {
    "packet socket": (socket, 17, 15), "socket pair": (pair, 17, 15), "io_uring": (425, 0), "keyctl": (keyctl, -1),
    "clone3": (435, 0), "clone": (clone, NEW_USER | SHARED_FOLDERS), "unshare": (unshare, NEW_USER),
}.items():
    failed = libc.syscall(*map(ctypes.c_long, (*call, 0, 0, 0, 0))) < 0
    print(name, errno.errorcode[ctypes.get_errno()] if failed else "done", sep=": ")
"""


@pytest.fixture
def probe(repo, machine, monkeypatch):
    """A program that names those of the test's own listeners that it can reach."""
    monkeypatch.chdir(repo.root)  # A socket's path must be short.
    addresses = {
        "loopback": (socket.AF_INET, ("127.0.0.1", 0)),
        "abstract": (socket.AF_UNIX, f"\0{uuid.uuid4()}"),
        "project": (socket.AF_UNIX, "app.sock"),
        "home": (socket.AF_UNIX, os.path.relpath(machine.home / "agent.sock")),
    }
    with ExitStack() as stack:
        bound = {}
        for name, (family, address) in addresses.items():
            listener = stack.enter_context(socket.create_server(address, family=family))
            bound[name] = (int(family), listener.getsockname())
        yield CONNECT.format(bound)


def reached(shop, probe, **arguments):
    answer = shop.python(probe, **arguments)
    assert answer["passed"], answer.text
    return answer["output"].split()


@pytest.mark.parametrize("view", ["overlay", "helper", "copy"])
def test_no_listener_of_the_host_can_be_reached(probe, scripted, unconfined):
    assert reached(scripted(), probe) == []
    assert reached(unconfined(), probe) == ["loopback", "abstract", "project", "home"]


def test_network_shares_the_network_but_no_socket_file_and_a_ref_needs_trust_refs(repo, probe, scripted):
    repo.commit()
    shop = scripted(command={"network": True})
    assert reached(shop, probe) == ["loopback", "abstract"]
    assert reached(shop, probe, ref="main") == []
    assert "loopback" in reached(scripted(command={"network": True, "trust_refs": True}), probe, ref="main")


def test_a_command_can_serve_itself_and_use_threads_processes_and_shared_memory(scripted):
    answer = scripted().python("""
import multiprocessing, socket, subprocess, threading
for family, address in ((socket.AF_INET, ("localhost", 0)), (socket.AF_UNIX, "/tmp/own.sock")):
    server, client = socket.create_server(address, family=family), socket.socket(family)
    threading.Thread(target=lambda: server.accept()[0].send(b"served"), daemon=True).start()
    client.connect(server.getsockname())
    print(client.recv(6).decode(), flush=True)
with multiprocessing.Lock():
    subprocess.run(["echo", *(name for _, name in socket.if_nameindex() if name == "lo")])
""")
    assert answer["output"] == "served\nserved\nlo\n"


def test_the_filter_refuses_odd_sockets_io_uring_keyrings_and_user_namespaces(scripted, unconfined):
    refused = {"packet socket: EAFNOSUPPORT", "socket pair: EAFNOSUPPORT", "clone: EPERM", "unshare: EPERM"}
    refused |= {"io_uring: ENOSYS", "keyctl: ENOSYS", "clone3: ENOSYS"}
    assert set(scripted().python(SYSTEM_CALLS)["output"].splitlines()) == refused
    assert len(set(unconfined().python(SYSTEM_CALLS)["output"].splitlines()) - refused) == len(refused)


@pytest.mark.parametrize("view", ["overlay", "helper"])
def test_a_command_has_no_capabilities_and_shares_no_namespace(scripted, unconfined):
    script = "cd /proc/self; grep -E '^(CapPrm|CapEff|NoNewPrivs)' status; cd ns; readlink user pid ipc uts net mnt"
    inside, outside = (start().output(script).splitlines() for start in (scripted, unconfined))
    assert [int(line.split()[1], 16) for line in inside[:3]] == [0, 0, 1]
    assert len(inside) == 9
    assert set(inside[3:]).isdisjoint(outside)


@pytest.mark.parametrize("view", ["overlay", "helper"])
def test_a_command_inherits_no_descriptor_but_its_streams(scripted):
    assert scripted().output("exec ls /proc/self/fd").split() == [
        "0",
        "1",
        "2",
        "3",
    ]  # The last is the listing.


def test_the_settings_of_the_kernel_are_read_only_even_for_root(scripted):
    assert scripted().output("find /proc/sys/kernel /proc/sys/vm -maxdepth 1 -type f -writable") == ""
