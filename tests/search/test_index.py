"""Whatever becomes of the index or of the events, it costs only time."""

import errno
import os
import random
import re
import shutil
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Machine, Repo
from mcp_client import eventually
from repogate.errors import Refusal
from repogate.search.index.segment import FOOTER, FORMAT, Damaged, Segment

FILES = {f"part{n % 3}/{n:02}.txt": f"common words\nname_{n:02}_{n * 7919}\n" for n in range(12)}
NEEDLE, HOLDER = "name_07_55433", "part1/07.txt"


class Shop:
    def __init__(self, folder):
        self.machine, self.repo = Machine(folder), Repo(folder / "shop")
        self.repo.commit(files=FILES)

    def serve(self, index=(), limits=(), **project):
        tables = {"index": {"background": False, "min_files": 1, **dict(index)}, "limits": dict(limits)}
        self.machine.configure({**tables, "projects": {"shop": {"root": str(self.repo.root), **project}}})
        return self.machine.open()

    def files(self, pattern="*.*"):
        return sorted(self.machine.cache.glob(f"index/*/{pattern}"))


def build(served):
    time.sleep(0.03)  # A file is indexed only once the clock has moved on from its last write.
    served.gate.site.project("shop").index.build()


def found(served, query=NEEDLE):
    return [match["path"] for match in served.call("search_code", query=query)["matches"]]


def state(served):
    return served.call("health_check")["index"].removeprefix("shop ")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("built"))
    build(shop.serve())
    shop.machine.close()
    [shop.base] = shop.files()
    shop.bytes = shop.base.read_bytes()
    return shop


@pytest.fixture
def indexed(built):
    """One build serves many tests. They may add files, and leave those of FILES alone."""
    shutil.rmtree(built.machine.cache, ignore_errors=True)
    built.base.parent.mkdir(parents=True)
    built.base.write_bytes(built.bytes)
    built.repo.git("clean", "-fdq")
    yield built
    built.machine.close()


@pytest.fixture
def shop(tmp_path):
    fresh = Shop(tmp_path)
    yield fresh
    fresh.machine.close()


def test_only_the_files_that_may_match_and_those_that_changed_are_candidates(indexed):
    index = indexed.serve().gate.site.project("shop").index
    assert list(index.candidates([NEEDLE], "")) == [(HOLDER, [])]
    indexed.repo.write("new.txt", "")
    assert list(index.candidates([NEEDLE], "")) == [("new.txt", []), (HOLDER, [])]


def test_health_check_gives_the_state_of_the_index(indexed):
    assert state(indexed.serve(index={"enabled": False})) == "off"
    served = indexed.serve()
    assert state(served) == "on disk"
    indexed.repo.write("new.txt", "")
    found(served)
    assert "shop ready, 12 files, 0.0 MB, 1 changed since" in served.call("health_check").text
    indexed.base.unlink()
    assert state(indexed.serve()) == "none yet"


def of_older_format(data):
    length, _ = FOOTER.unpack(data[-FOOTER.size :])
    body = data[: -FOOTER.size]
    return body + FOOTER.pack(length, zlib.crc32(body[-length:], FORMAT - 1))


DAMAGE = {
    "empty": lambda data: b"",
    "cut in half": lambda data: data[: len(data) // 2],
    "a byte short": lambda data: data[:-1],
    "zeroed": lambda data: bytes(len(data)),
    "rows zeroed": lambda data: bytes(512 * 6) + data[512 * 6 :],
    "noise": lambda data: random.Random(1).randbytes(len(data)),
    "older format": of_older_format,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_deleted_and_the_answer_is_right(indexed, damage):
    running = indexed.serve()
    assert found(running) == [HOLDER]
    indexed.base.write_bytes(DAMAGE[damage](indexed.bytes))
    assert found(indexed.serve()) == [HOLDER]
    assert indexed.files() == []
    assert found(running) == [HOLDER]  # It still has the damaged file open.


def test_a_flipped_bit_in_any_byte_is_noticed_or_changes_nothing(indexed):
    def read():
        segment = Segment(indexed.base)
        return list(segment.candidates([NEEDLE], "")), segment.paths, segment.stamps

    right, noticed = read(), 0
    with indexed.base.open("r+b", buffering=0) as file:
        for at, byte in enumerate(indexed.bytes):
            os.pwrite(file.fileno(), bytes([byte ^ 1 << at % 8]), at)
            try:
                assert read() == right
            except Damaged:
                noticed += 1
            os.pwrite(file.fileno(), bytes([byte]), at)
    assert 0 < noticed < len(indexed.bytes)


def test_a_deleted_index_is_built_again_in_the_background(indexed):
    running = indexed.serve()
    assert found(running) == [HOLDER]
    shutil.rmtree(indexed.machine.cache)
    served = indexed.serve(index={"background": True})
    assert found(running) == found(served) == [HOLDER]
    eventually(lambda: state(served).startswith("ready, 12 files"))
    assert indexed.files() == [indexed.base]


def test_a_cache_that_cannot_be_written_is_reported_by_health_check(shop):
    shop.machine.cache.parent.mkdir()
    shop.machine.cache.write_text("not a folder")
    served = shop.serve(index={"background": True})
    assert found(served) == [HOLDER]
    eventually(lambda: "The index was not built" in state(served))
    assert found(served) == [HOLDER]


def assert_sees_a_new_file(shop, served, path):
    shop.repo.write(path, NEEDLE)
    assert path in found(served)
    assert path in [entry["path"] for entry in served.call("list_files")["entries"]]
    assert path in [file["path"] for file in served.call("git_status")["files"]]


@pytest.mark.linux
def test_a_write_whose_event_was_lost_in_an_overflow_is_seen(indexed):
    noise = [indexed.repo.write(name, "") for name in ("one", "two")]
    assert_sees_a_new_file(indexed, served := indexed.serve(), "first.txt")
    served.call("git_status")
    # The kernel merges an event only with the one before it.
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(noise[number % 2])
    assert_sees_a_new_file(indexed, served, "part0/lost/new.txt")
    assert_sees_a_new_file(indexed, served, "part0/lost/later.txt")
    assert served.gate.site.project("shop").workspace.watcher.is_live


@pytest.mark.linux
@pytest.mark.parametrize("watches", [0, 2, 4])
def test_changes_are_seen_when_watches_run_out(indexed, monkeypatch, watches):
    from inotify_simple import INotify

    add_watch = INotify.add_watch

    def rationed(inotify, path, mask):
        if (handle := add_watch(inotify, path, mask)) > watches:
            inotify.rm_watch(handle)
            raise OSError(errno.ENOSPC, "No space left on device")
        return handle

    monkeypatch.setattr(INotify, "add_watch", rationed)
    served = indexed.serve()
    for path in ("first.txt", "part2/new.txt", "fifth/new.txt", "fifth/later.txt"):
        assert_sees_a_new_file(indexed, served, path)
    assert not served.gate.site.project("shop").workspace.watcher.is_live


def test_a_changed_deny_list_takes_effect_at_once_and_the_index_holds_nothing_denied(indexed):
    indexed.repo.write(".env", NEEDLE)
    served = indexed.serve(deny=["07.txt"])
    served.call("list_files")
    assert indexed.files() == []
    assert found(served) == []
    build(served)
    segment = Segment(*indexed.files())
    assert segment.paths == sorted(FILES.keys() - {HOLDER})
    assert list(segment.candidates([NEEDLE], "")) == []
    assert found(indexed.serve()) == [HOLDER]


@pytest.mark.parametrize(
    "key", [{"allow": ["*.md"]}, {"encoding": "cp1251"}, {"hard_links": True}, {"nested_mounts": True}]
)
def test_an_index_made_under_other_settings_is_deleted(indexed, key):
    found(indexed.serve(**key))
    assert indexed.files() == []


def test_the_place_of_the_config_file_does_not_matter_to_the_index(indexed):
    indexed.serve()
    served = indexed.machine.open(config=Path(shutil.copy(indexed.machine.config, indexed.machine.home)))
    assert found(served) == [HOLDER]
    assert state(served).startswith("ready")


def test_two_servers_share_one_index(shop):
    one, other, idle = servers = [shop.serve() for _ in range(3)]
    assert [found(served) for served in servers] == [[HOLDER]] * 3
    time.sleep(0.03)
    reports = []
    with ThreadPoolExecutor() as pool:
        builds = (served.gate.site.project("shop").index.build for served in (one, other))
        list(pool.map(lambda run: run(lambda *report: reports.append(report)), builds))
    assert reports == [(0, 12)]  # Only one of them read the files.
    assert found(idle) == [HOLDER]
    assert state(idle).startswith("ready, 12 files")

    moved = shop.repo.write("part0/00.txt", FILES[HOLDER]), shop.repo.write(HOLDER, "other words")
    build(one)
    assert Segment(*shop.files("*.recent")).paths == [str(file.relative_to(shop.repo.root)) for file in moved]
    assert [found(served) for served in [*servers, shop.serve()]] == [["part0/00.txt"]] * 4


def test_an_index_over_the_limit_is_not_kept(indexed):
    served = indexed.serve(limits={"index_bytes": len(indexed.bytes) - 100})
    with pytest.raises(Refusal, match=re.escape("over limits.index_bytes")):
        build(served)
    assert indexed.files() == []
    assert found(served) == [HOLDER]


def test_both_files_of_an_index_count_towards_the_limit(indexed):
    indexed.repo.write("new.txt", NEEDLE)
    build(served := indexed.serve(limits={"index_bytes": (limit := len(indexed.bytes) + 1000)}))
    assert sum(file.stat().st_size for file in indexed.files()) <= limit
    assert state(served).startswith("ready, 13 files")


def test_the_indexes_used_longest_ago_make_room(indexed):
    for age, name in enumerate(["newer", "older"]):
        (folder := indexed.machine.cache / "index" / name).mkdir()
        (folder / "kind.base").write_bytes(bytes(1000))
        os.utime(folder, (4e9 - age, 4e9 - age))
    build(indexed.serve(limits={"index_bytes": len(indexed.bytes) + 1500}))
    assert {file.parent.name for file in indexed.files()} == {indexed.base.parent.name, "newer"}


def test_files_that_changed_during_a_build_are_indexed_by_the_next(indexed):
    served = indexed.serve(index={"background": True})
    indexed.base.unlink()
    index = served.gate.site.project("shop").index
    index.build(lambda *_: [indexed.repo.write(f"new/{number}.txt", "") for number in range(101)])
    assert state(served).endswith("101 changed since")
    found(served)
    assert not state(served).endswith("101 changed since")


def test_a_large_file_replaced_after_the_lookup_is_read_whole(tmp_path, monkeypatch):
    shop, filler = Shop(tmp_path), "a line that fills the file up\n"
    shop.repo.write("large.txt", filler * 3000 + "rare_word\n")
    build(served := shop.serve())
    index = served.gate.site.project("shop").index
    look_up = index.candidates

    def replacing(*args):
        candidates = look_up(*args)
        shop.repo.write("large.txt", "rare_word\n" + filler * 3500)
        return candidates

    monkeypatch.setattr(index, "candidates", replacing)
    assert [match["line"] for match in served.call("search_code", query="rare_word")["matches"]] == [1]
    shop.machine.close()


def test_a_closed_index_starts_no_build(tmp_path):
    shop = Shop(tmp_path)
    index = shop.serve(index={"background": True}).gate.site.project("shop").index
    index.close()
    index.candidates([NEEDLE], "")
    index.tend()
    assert index.state() == "none yet"
    shop.machine.close()


def test_the_index_command_builds_again_over_a_damaged_row(tmp_path):
    shop = Shop(tmp_path)
    build(shop.serve())
    [file] = shop.files()
    file.write_bytes(bytes([file.read_bytes()[0] ^ 1]) + file.read_bytes()[1:])
    with pytest.raises(Damaged):
        Segment(file).verify()
    assert shop.machine.run("index").returncode == 0
    Segment(file).verify()
    shop.machine.close()
