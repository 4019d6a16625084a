"""Edits that arrive at once, at one server or at two, are all kept."""

import os
from concurrent.futures import ThreadPoolExecutor

from mcp_client import Pipe, text_of, tool_call
from trees import WRITABLE

PERMISSIONS = ["read", "write"]


def tasks(count, state):
    return "".join(f"task {number}: {state}\n" for number in range(count))


def finish(number):
    return [{"path": "tasks.txt", "old_text": f"task {number}: open", "new_text": f"task {number}: done"}]


def at_once(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def test_fifty_edits_at_once_are_all_kept_each_as_a_change_of_its_own(repo, serve):
    file = repo.write("tasks.txt", tasks(50, "open"))
    shop = serve(repo.root, permissions=PERMISSIONS)

    changes = at_once(50, lambda number: shop.call("edit_files", edits=finish(number))["change_id"])

    assert file.read_text() == tasks(50, "done")
    assert len(set(changes)) == 50


def test_of_many_writes_that_expect_one_hash_only_one_is_made(repo, serve):
    file = repo.write("owner.txt", "nobody\n")
    shop = serve(repo.root, permissions=PERMISSIONS)
    seen = shop.call("read_file", path="owner.txt")["hash"]

    codes = at_once(
        10, lambda n: shop.call("write_file", path="owner.txt", content=f"{n}\n", expected_hash=seen).code
    )

    assert codes.count("CONFLICT") == 9
    assert file.read_text() == f"{codes.index(None)}\n"


def test_two_servers_with_fifty_edits_each_to_one_file_lose_none(repo, machine):
    file = repo.write("app/tasks.txt", tasks(100, "open"))
    # One serves a folder of the other's project: a lock for each root would not keep them apart.
    outer = Pipe(machine, "--repo", repo.root, "--allow-write")
    inner = Pipe(machine, "--repo", repo.root / "app", "--allow-write")
    with outer, inner:
        turns = [(outer, "app/tasks.txt"), (inner, "tasks.txt")] * 50
        for number, (server, path) in enumerate(turns):
            server.send(tool_call(number, "edit_files", edits=[{**finish(number)[0], "path": path}]))
        replies = [server.reply_to(number) for number, (server, _) in enumerate(turns)]

    assert [text_of(reply) for reply in replies if reply["result"].get("isError")] == []
    assert file.read_text() == tasks(100, "done")
    assert list(file.parent.iterdir()) == [file]


def test_the_temporary_files_of_a_change_under_way_are_not_shown(repo, serve, monkeypatch):
    repo.commit("Start", {"src/a.txt": "alpha\n"})
    reader, writer = serve(repo.root), serve(repo.root, permissions=WRITABLE)
    rename, seen = os.rename, []

    def looking_first(*args, **options):
        on_disk = len(list((repo.root / "src").iterdir()))
        seen.append(
            (on_disk, reader.call("search_code", query="beta")["matches"], reader.call("git_status")["files"])
        )
        rename(*args, **options)

    monkeypatch.setattr(os, "rename", looking_first)
    assert not writer.call("write_file", path="src/a.txt", content="beta\n").is_error
    assert seen == [(2, [], [])]
