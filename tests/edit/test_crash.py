"""A change of 20 files, and its undo, cut short at every step: by SIGKILL, and by a full disk."""

import ctypes
import itertools
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from harness import Repo

EFFECTS = "rename replace fsync fdatasync unlink mkdir rmdir link symlink write fchmod".split()  # noqa: SIM905
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
PAGE = 4096

EDITED = [f"src/edited{n}.py" for n in range(7)]
DELETED = ["src/gone0.py", "src/gone1.py", "old/deep/gone2.py", "old/gone3.py"]
CREATED = ["made0.py", "src/made1.py", "new/made2.py", "new/deep/made3.py", "new/deep/er/made4.py"]
MOVED = {f"src/from{n}.py": f"{folder}/to{n}.py" for n, folder in enumerate(["src", "src", "new", "moved"])}
EDITS = [{"path": path, "old_text": "before", "new_text": "after"} for path in EDITED]
PATCH = "".join(
    [
        "*** Begin Patch\n",
        *(f"*** Update File: {path}\n@@\n-before\n+after\n" for path in EDITED),
        *(f"*** Delete File: {path}\n" for path in DELETED),
        *(f"*** Add File: {path}\n+# {path}\n" for path in CREATED),
        *(f"*** Update File: {old}\n*** Move to: {new}\n@@\n-before\n+after\n" for old, new in MOVED.items()),
        "*** End Patch\n",
    ]
)


def entries(root):
    """Everything below the root, so a temporary file shows as a difference."""

    def describe(path):
        mode = path.lstat().st_mode
        content = os.readlink(path) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
        return mode, content

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


def in_child(work):
    """Whether it was killed. A fork costs a hundredth of a new interpreter."""
    child = os.fork()
    if not child:
        try:
            work()
        except BaseException:
            traceback.print_exc()
            sys.stderr.flush()
            os._exit(1)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), "the child failed: see its standard error"
    return code != 0


def die_when(is_time):
    """Ask before every system call that changes a disk, and before every SQL statement that may commit."""

    kinds = [None]

    def step(kind):
        kinds.append(kind)
        # A sync changes nothing that a kill can show, so a run of them is one step.
        if kinds[-2:] != ["fsync", "fsync"] and is_time():
            os.kill(os.getpid(), signal.SIGKILL)

    def stepping(effect):
        def call(*args, **keywords):
            step(effect.__name__)
            return effect(*args, **keywords)

        return call

    def connect(*args, real=sqlite3.connect, **keywords):
        database = real(*args, **keywords)

        def trace(sql):
            commits = not database.in_transaction and sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE"))
            if commits or sql == "COMMIT":
                step("commit")

        database.set_trace_callback(trace)
        return database

    for name in EFFECTS:
        if hasattr(os, name):
            setattr(os, name, stepping(getattr(os, name)))
    sqlite3.connect = connect


def at_step(number):
    steps = itertools.count()
    return lambda: next(steps) == number


class Trial:
    """One operation, to be tried again and again from the same tree."""

    def __init__(self, machine, root, operation):
        self.machine, self.root, self.operation = machine, root, operation
        machine.configure({"projects": {"shop": {"root": str(root), "permissions": ["read", "write"]}}})
        self.reset()
        self.before = entries(root)
        assert not self.attempt().is_error
        self.after = entries(root)
        assert self.after != self.before
        self.reset()

    def reset(self):
        for path in self.root.glob("*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        tree = Repo(self.root, init=False)
        for number, path in enumerate(["kept.py", *EDITED, *DELETED, *MOVED]):
            tree.write(path, f"# {path}\nbefore\n").chmod([0o644, 0o755, 0o600][number % 3])
        (self.root / "old/vacant").mkdir(0o750)
        (self.root / "old/link").symlink_to("gone3.py")
        self.request = {
            "patch": lambda: ("apply_patch", {"patch": PATCH}),
            "edit": lambda: ("edit_files", {"edits": EDITS}),
            "undo": lambda: self.undo_of("apply_patch", patch=PATCH),
            "move folder": lambda: ("move_path", {"path": "old", "new_path": "attic/older"}),
            "delete folder": lambda: ("delete_path", {"path": "old", "recursive": True}),
            "undo delete folder": lambda: self.undo_of("delete_path", path="old", recursive=True),
        }[self.operation]()

    def undo_of(self, tool, **arguments):
        return "undo", {"change_id": self.call(tool, **arguments)["change_id"]}

    def call(self, tool, **arguments):
        """From a start of its own, since a database connection must not cross a fork."""
        try:
            return self.machine.open().call(tool, **arguments)
        finally:
            self.machine.close()

    def attempt(self):
        tool, arguments = self.request
        return self.call(tool, **arguments)

    def restart(self):
        assert self.call("read_file", path="kept.py")["total_lines"] == 2

    def killed(self, is_time, work=None):
        def doomed():
            die_when(is_time)
            (work or self.attempt)()

        return in_child(doomed)

    def kill_half_way(self):
        """Once some of the edited files are replaced and some are not. Returns both lists."""

        def replaced():
            return [path for path in EDITED if (self.root / path).read_bytes() == self.after[path][1]]

        assert self.killed(lambda: len(replaced()) == 3)
        return replaced(), [path for path in EDITED if path not in replaced()]


@pytest.mark.parametrize("operation", ["patch", "undo", "move folder", "delete folder", "undo delete folder"])
def test_a_kill_at_any_step_leaves_all_or_nothing_after_the_next_start(machine, tmp_path, operation):
    trial = Trial(machine, tmp_path / "shop", operation)
    torn = 0
    for step in itertools.count():
        if not trial.killed(at_step(step)):
            break
        torn += entries(trial.root) not in (trial.before, trial.after)
        trial.restart()
        found = entries(trial.root)
        if found == trial.after:
            trial.reset()
        else:
            assert found == trial.before, f"killed at step {step}"
    assert torn, "no kill landed inside the change"
    trial.restart()
    assert entries(trial.root) == trial.after


def test_a_kill_at_any_step_of_recovery_is_recovered_from_too(machine, tmp_path):
    trial = Trial(machine, tmp_path / "shop", "patch")
    trial.kill_half_way()
    kills = next(step for step in itertools.count() if not trial.killed(at_step(step), trial.restart))
    assert kills > 3
    assert entries(trial.root) in (trial.before, trial.after)


@pytest.mark.parametrize("operation", ["patch", "undo"])
def test_recovery_keeps_what_a_person_wrote_after_the_crash(machine, tmp_path, operation):
    trial = Trial(machine, tmp_path / "shop", operation)
    replaced, waiting = trial.kill_half_way()
    theirs = [replaced[0], waiting[0], CREATED[1], DELETED[0], "new/deep/notes.txt"]
    for path in theirs:
        Repo(trial.root, init=False).write(path, f"A person's {path}\n")
    (trial.root / replaced[1]).unlink()

    trial.restart()

    assert [(trial.root / path).read_text() for path in theirs] == [f"A person's {path}\n" for path in theirs]
    assert not (trial.root / replaced[1]).exists()

    def others(tree):
        return {path: tree[path] for path in tree.keys() - {*theirs, replaced[1], "new", "new/deep"}}

    assert others(entries(trial.root)) in (others(trial.before), others(trial.after))


def test_half_a_change_is_rolled_back_even_if_a_person_then_edits_all_the_rest(machine, tmp_path):
    trial = Trial(machine, tmp_path / "shop", "edit")
    _, waiting = trial.kill_half_way()
    for path in waiting:
        (trial.root / path).write_text("A person's\n")

    trial.restart()

    found = entries(trial.root)
    assert {path for path in found if found[path] != trial.before.get(path)} == set(waiting)


def mount_small_disk(folder):
    """In namespaces of this process's own, so it needs no privilege and ends with the process."""
    user, group = os.getuid(), os.getgid()
    assert ctypes.CDLL(None).unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0, "user namespaces are switched off"
    for name, text in {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}.items():
        Path("/proc/self", name).write_text(text)
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "small", folder], check=True)


@pytest.mark.linux
@pytest.mark.parametrize("operation", ["patch", "undo"])
@pytest.mark.parametrize("full", ["project", "state"])
def test_a_disk_that_fills_at_any_point_leaves_all_or_nothing_and_says_which(
    machine, tmp_path, full, operation
):
    disk = tmp_path / "disk" if full == "project" else machine.state.parent

    def with_ever_more_room():
        mount_small_disk(disk)
        trial = Trial(machine, tmp_path / "disk/shop", operation)
        for pages in itertools.count():
            (disk / "filler").write_bytes(bytes((os.statvfs(disk).f_bavail - pages) * PAGE))
            answer = trial.attempt()
            expected = trial.before if answer.is_error else trial.after
            assert entries(trial.root) == expected, answer.text
            (disk / "filler").unlink()
            trial.restart()
            assert entries(trial.root) == expected, answer.text
            if not answer.is_error:
                break
            assert answer.code in ("WRITE_FAILED", "AUDIT_UNAVAILABLE"), answer.text
            assert "nothing was changed" in answer.text.lower(), answer.text
        assert pages > 3

    assert not in_child(with_ever_more_room)
