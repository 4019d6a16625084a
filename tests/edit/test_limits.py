"""Past a limit comes a refusal that names it, and history is kept only as long and as large as set."""

import random
import time

from trees import addition, replacement


def noise(seed, size):
    """Text that no store can shrink by more than half."""
    return random.Random(seed).randbytes(size // 2).hex()


def test_a_file_too_large_to_edit_is_refused(editor, repo):
    shop = editor(limits={"file_bytes": 100})
    repo.write("within.txt", "old".ljust(100))
    repo.write("past.txt", "old".ljust(101))
    shop.edit("within.txt", "old", "new")
    for edit in (replacement("past.txt", "old", "x"), replacement("within.txt", " ", "xx", replace_all=True)):
        assert "limits.file_bytes" in shop.refuses("TOO_LARGE", "edit_files", edits=[edit]).text


def test_what_is_sent_is_measured_in_bytes(editor, repo):
    shop = editor(limits={"content_bytes": 100})
    repo.write("a.txt", "old\n")
    shop.changes("write_file", path="b.txt", content="é" * 50)
    for tool, arguments in {
        "write_file": {"path": "c.txt", "content": "é" * 51},
        "apply_patch": {"patch": addition("c.txt", "é" * 51)},
        "edit_files": {"edits": [replacement("a.txt", "old", "é" * 51)]},
    }.items():
        assert "limits.content_bytes" in shop.refuses("TOO_LARGE", tool, **arguments).text


def test_too_many_edits_in_one_call_are_refused(editor, repo):
    shop = editor(limits={"paths_per_call": 2})
    repo.write("a.txt", "a b c\n")
    edits = [replacement("a.txt", letter, letter.upper()) for letter in "abc"]
    assert "paths_per_call" in shop.refuses("TOO_LARGE", "edit_files", edits=edits).text
    shop.changes("edit_files", edits=edits[:2])


def test_a_change_too_large_to_keep_for_undo_is_not_made(editor, repo):
    shop = editor(limits={"change_bytes": 2500})
    for number in range(3):
        repo.write(f"data/{number}.txt", noise(number, 1000))
    answer = shop.refuses("TOO_LARGE", "delete_path", path="data", recursive=True)
    assert "limits.change_bytes" in answer.text
    shop.changes("delete_path", path="data/0.txt")


def test_a_change_larger_than_all_history_is_not_made(editor, repo):
    repo.write("a.txt", noise(0, 10_000))
    answer = editor(limits={"history_bytes": 2000}).refuses("TOO_LARGE", "delete_path", path="a.txt")
    assert "limits.history_bytes" in answer.text


def test_the_oldest_changes_make_room_for_new_ones(editor, repo):
    shop = editor(limits={"history_bytes": 35_000})
    names = [repo.write(f"{number}.txt", noise(number, 10_000)).name for number in range(10)]
    oldest, *_, newest = [shop.changes("delete_path", path=name) for name in names]
    shop.refuses("NOT_FOUND", "undo", change_id=oldest["change_id"])
    shop.undo(newest)
    assert (repo.root / "9.txt").read_text() == noise(9, 10_000)


def test_a_change_is_forgotten_after_history_days(editor, monkeypatch):
    start, changes = time.time(), []
    for day in (0, 2, 4):
        monkeypatch.setattr(time, "time", lambda day=day: start + day * 86_400)
        shop = editor(limits={"history_days": 3})
        changes.append(shop.changes("write_file", path=f"{day}.txt", content="one\n"))
    shop.refuses("NOT_FOUND", "undo", change_id=changes[0]["change_id"])
    shop.undo(changes[1])
