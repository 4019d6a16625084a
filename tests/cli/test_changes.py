"""`repogate changes` and `repogate undo`: the operator's view of what a model changed."""

import os
import re

import pytest

from trees import WRITABLE, Editor


@pytest.fixture
def shop(repo, serve):
    repo.write("a.txt", "first\n")
    return Editor(serve(repo.root, permissions=WRITABLE), repo.root)


def test_changes_lists_each_change_with_its_tool_and_files(shop, machine):
    edit = shop.edit("a.txt", "first", "second")["change_id"]
    write = shop.changes("write_file", path="[bold]b.txt", content="new\n")["change_id"]
    done = machine.run("changes")
    assert done.returncode == 0, done.stderr
    assert re.search(rf"{edit}.*edit_files.*a\.txt", done.stdout)
    assert re.search(rf"{write}.*write_file.*\[bold\]b\.txt", done.stdout)
    assert "\x1b" not in done.stdout


def test_one_change_is_a_coloured_diff_whose_own_escapes_are_inert(shop, machine):
    change_id = shop.edit("a.txt", "first", "wipe \x1b[2J [red]end")["change_id"]
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as reader, open(terminal, "wb") as writer:
        machine.run("changes", change_id, capture_output=False, stdout=writer, check=True)
        os.write(terminal, b"\0")
        printed = b"".join(iter(lambda: reader.read(1), b"\0")).decode()
    assert re.search(r"\x1b\[31m.*-.*first", printed)
    assert re.search(r"\x1b\[32m.*\+.*wipe \\x1b\[2J \[red\]end", printed)


def test_undo_previews_then_restores_and_is_recorded(shop, machine, repo):
    change_id = shop.edit("a.txt", "first", "second")["change_id"]
    preview = machine.run("undo", change_id, "--dry-run")
    assert (preview.returncode, (repo.root / "a.txt").read_text()) == (0, "second\n")
    assert re.search(r"\+.*first", preview.stdout)
    assert machine.run("undo", change_id).returncode == 0
    assert (repo.root / "a.txt").read_text() == "first\n"
    last = [(record["tool"], record["outcome"]) for record in machine.audit_records()[-2:]]
    assert last == [("undo", "attempt"), ("undo", "ok")]


def test_undo_exits_1_rather_than_overwrite_later_work(shop, machine, repo):
    change_id = shop.edit("a.txt", "first", "second")["change_id"]
    file = repo.write("a.txt", "mine\n")
    done = machine.run("undo", change_id)
    assert (done.returncode, file.read_text()) == (1, "mine\n")
    assert "CONFLICT" in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["changes", "undo"])
def test_an_unknown_id_exits_1_without_a_traceback(shop, machine, command):
    done = machine.run(command, "nope")
    assert done.returncode == 1
    assert "nope" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_a_change_made_under_allow_write_is_undone_from_its_folder_with_no_flag(machine, repo):
    served = machine.open(repos=(repo.root,), allow_write=True)
    change_id = served.call("write_file", path="b.txt", content="new\n")["change_id"]
    done = machine.run("undo", change_id, cwd=repo.root)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not (repo.root / "b.txt").exists()
