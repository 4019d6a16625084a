"""repogate index."""

import os
import subprocess
import sys

import pytest

from harness import PROGRAM, Repo


def test_it_builds_each_project_that_is_searched_and_goes_on_after_a_failure(machine, tmp_path):
    # A name that is not UTF-8 must reach the worker too.
    shop = Repo(tmp_path / "shop") if sys.platform != "linux" else Repo(tmp_path / os.fsdecode(b"sh\xf6p"))
    shop.commit(files={"a.txt": "needle\n", "b.txt": "hay\n", ".env": "needle\n"})
    (tmp_path / "link").symlink_to(shop.root)
    large, unsearched = Repo(tmp_path / "large"), Repo(tmp_path / "unsearched")
    large.commit(files={"a.txt": " ".join(map(str, range(10_000)))})
    projects = {
        "large": {"root": str(large.root)},
        "shop": {"root": str(tmp_path / "link")},
        "unsearched": {"root": str(unsearched.root), "permissions": ["read"]},
    }
    machine.configure({"limits": {"index_bytes": 10_000}, "index": {"min_files": 1}, "projects": projects})
    done = machine.run("index")
    assert done.stdout == "shop: ready, 2 files, 0.0 MB, 0 changed since\nunsearched: not searched\n"
    assert done.stderr.startswith("large: The index was not built: it would be over limits.index_bytes.")
    assert done.returncode == 1
    assert machine.cache.stat().st_mode & 0o077 == 0
    served = machine.open()
    assert [
        match["path"] for match in served.call("search_code", project="shop", query="needle")["matches"]
    ] == ["a.txt"]
    assert "shop ready, 2 files" in served.call("health_check").text


def test_it_builds_nothing_when_the_index_is_off(machine, repo):
    machine.configure({"index": {"enabled": False}})
    done = machine.run("index", "--repo", repo.root)
    assert (done.returncode, done.stdout) == (0, "shop: off\n")
    assert not (machine.cache / "index").exists()


@pytest.mark.linux
def test_a_full_cache_disk_is_reported_and_leaves_no_file_and_searches_go_on(machine, repo):
    repo.commit(files={"a.txt": "needle " + " ".join(map(str, range(10_000)))})
    machine.configure({"index": {"min_files": 1}, "projects": {"shop": {"root": str(repo.root)}}})
    machine.cache.mkdir(parents=True)
    script = """
        mount -t tmpfs -o size=4k none "$0" || exit
        "$@" index; echo "status $?"; find "$0" -type f -size +0
        "$@" call search_code query=needle files_only=true
    """
    command = ["unshare", "-rm", "sh", "-c", script, machine.cache, *PROGRAM]
    done = subprocess.run(command, env=machine.env, capture_output=True, text=True, timeout=120)
    assert "shop: The index was not built: the disk is full." in done.stderr
    assert done.stdout == "status 1\na.txt\n"
