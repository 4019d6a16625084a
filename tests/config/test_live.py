import gc
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
import tomlkit

from commands import PAUSE
from harness import Repo
from mcp_client import eventually
from repogate.access import LOCAL

ALL = ["read", "search", "git", "write"]


def text_for(repo, **settings):
    return tomlkit.dumps({"projects": {"shop": {"root": str(repo.root), "permissions": ALL, **settings}}})


@pytest.fixture
def shop(machine, repo):
    repo.commit("Start", {"a.txt": "apple\n", "b.txt": "apple\n"})
    machine.configure(tomlkit.loads(text_for(repo)))
    return machine.open()


def may_write(served):
    code = served.call("write_file", path="new.txt", content="new\n").code
    assert code in (None, "PERMISSION_DENIED")
    return code is None


def test_a_permission_taken_away_is_gone_by_the_next_call(machine, repo, shop):
    # These are of one size, and follow each other within a tick of the file system's clock.
    for permissions in [["read", "write"], ["read", "git"]] * 5:
        machine.config.write_text(text_for(repo, permissions=permissions).ljust(400))
        assert may_write(shop) == ("write" in permissions)
    assert "write_file" not in [tool.name for tool in shop.gate.tools(LOCAL)]


def test_a_new_deny_applies_at_once(machine, repo, shop):
    def found():
        answers = (shop.call("search_code", query="apple", **ref) for ref in ({}, {"ref": "HEAD"}))
        return {match["path"] for answer in answers for match in answer["matches"]}

    assert found() == {"a.txt", "b.txt"}
    machine.config.write_text(text_for(repo, deny=["a.txt"]))
    assert found() == {"b.txt"}
    assert shop.call("read_file", path="a.txt").code == "PATH_DENIED"
    assert shop.call("get_diff", commit="HEAD").text.count("apple") == 1


def test_projects_come_and_go_and_the_current_folder_never_takes_their_place(machine, tmp_path, shop):
    Repo(tmp_path / "blog", init=False).write("post.txt", "hello\n")
    machine.configure({"projects": {"blog": {"root": str(tmp_path / "blog")}}})
    assert shop.call("read_file", project="blog", path="post.txt")["content"] == "hello"
    assert shop.call("read_file", project="shop", path="a.txt").code == "PROJECT_NOT_FOUND"
    machine.config.write_text("# Nothing for now.\n")
    assert shop.call("list_projects")["projects"] == []


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("[projects.shop\n", "line 1, column"),
        ('[projects.hidden]\nroot = "~/x"\ndenny = []\n', "denny is not a known key"),
        (
            '[projects.shop]\nroot = "/no such/hidden folder"\npermissions = ["read", "write"]',
            "repogate doctor",
        ),
        ("a = " + "[" * 5000, "repogate doctor"),
        ("", "empty or gone"),
        ("\n", "empty or gone"),
        (None, "empty or gone"),
    ],
    ids=["syntax", "key", "root", "too deep", "empty", "blank", "deleted"],
)
def test_a_broken_file_keeps_the_last_good_config_and_shows_in_health(machine, repo, shop, text, hint):
    machine.config.unlink() if text is None else machine.config.write_text(text)
    assert may_write(shop)
    health = shop.call("health_check")
    assert health["status"] == "degraded"
    assert hint in health["config"]
    assert "/" not in health["config"]
    assert "hidden" not in health.text
    machine.config.write_text(text_for(repo, permissions=["read"]))
    assert not may_write(shop)
    assert shop.call("health_check")["status"] == "ok"


def test_a_config_is_taken_up_once_its_missing_root_appears(machine, tmp_path, shop, caplog):
    machine.configure({"projects": {"disk": {"root": str(tmp_path / "disk")}}})
    time.sleep(0.05)  # A file that was only just written is read again anyway.
    assert [shop.call("health_check")["status"] for _ in range(2)] == ["degraded"] * 2
    assert caplog.text.count("is not a folder") == 1
    (tmp_path / "disk").mkdir()
    assert "disk" in shop.call("list_projects").text


def test_a_missing_root_holds_up_no_revocation_and_a_mistyped_one_widens_nothing(
    machine, repo, tmp_path, shop
):
    entry = {"root": str(repo.root), "permissions": ["read"]}
    machine.configure({"projects": {"gone": {"root": str(tmp_path / "gone")}, "shop": entry}})
    assert not may_write(shop)
    machine.configure({"projects": {"shop": {"root": str(tmp_path / "typo"), "permissions": ALL}}})
    assert not may_write(shop)
    assert shop.call("read_file", path="a.txt")["content"] == "apple"
    assert shop.call("health_check")["status"] == "degraded"


def test_an_editor_may_save_by_rename(machine, repo, shop):
    machine.config.rename(machine.config.with_suffix(".bak"))
    assert may_write(shop)
    machine.config.with_suffix(".new").write_text(text_for(repo, permissions=["read"]))
    machine.config.with_suffix(".new").rename(machine.config)
    assert not may_write(shop)


def test_a_linked_config_is_followed_and_its_target_stays_out_of_reach(machine, repo, shop):
    for target in (machine.home / "dotfile.toml", repo.root / "settings.toml"):
        target.write_text(text_for(repo))
        machine.config.unlink()
        machine.config.symlink_to(target)
        assert may_write(shop)
    assert shop.call("read_file", path="settings.toml").code == "PATH_DENIED"
    target.write_text(text_for(repo, permissions=["read"]))
    assert not may_write(shop)


def test_a_config_from_a_pipe_is_read_once(machine, repo):
    os.mkfifo(pipe := machine.home / "pipe")
    writer = threading.Thread(target=pipe.write_text, args=[text_for(repo)])
    writer.start()
    shop = machine.open(config=pipe)
    writer.join()
    assert may_write(shop)
    assert shop.call("health_check")["config"] == "ok"


def test_flags_outlast_a_reload(machine, repo, tmp_path, shop):
    limited = machine.open(repos=(repo.root,), read_only=True)
    blog = {"root": str(Repo(tmp_path / "blog", init=False).root)}
    changed = {"root": str(repo.root), "permissions": ALL, "deny": ["a.txt"]}
    machine.configure({"projects": {"shop": changed, "blog": blog}})
    assert limited.call("read_file", path="a.txt").code == "PATH_DENIED"
    assert not may_write(limited)
    assert "blog" not in limited.call("list_projects").text


def change(served, **settings):
    file = served.gate.site.host.config_file
    config = tomlkit.loads(file.read_text())
    config["projects"]["shop"].update(settings)
    file.write_text(tomlkit.dumps(config))


@pytest.mark.parametrize("settings", [{"permissions": ["read"]}, {"deny": ["a.txt"]}], ids=["run", "deny"])
def test_a_job_ends_when_it_would_not_be_started_so_today(scripts, settings):
    shop = scripts.add("nap", "echo up; sleep $NAP").serve()
    job = shop.start("nap")
    eventually(scripts.sleepers)
    change(shop, **settings)
    shop.call("list_projects")
    eventually(lambda: not scripts.sleepers())
    change(shop, permissions=["read", "run"])
    assert shop.result(job)["state"] == "interrupted"


@pytest.mark.parametrize(
    ("settings", "is_kept"), [({"description": "New"}, True), ({"permissions": ["read", "run"]}, False)]
)
def test_a_job_outlives_another_change_and_writes_only_if_it_still_may(scripts, repo, settings, is_kept):
    shop = scripts.add("make", f"echo up; {PAUSE}; echo made > made.txt").serve()
    shop.until(job := shop.start("make"), "up")
    change(shop, **settings)
    shop.call("list_projects")
    scripts.proceed()
    assert shop.result(job)["exit_code"] == 0
    assert (repo.root / "made.txt").exists() == is_kept


def test_a_job_at_a_ref_ends_when_git_is_taken_away(scripts, repo):
    scripts.add("nap", "sleep $NAP")
    repo.commit("Start", {"a.txt": "apple\n"})
    shop = scripts.serve()
    shop.start("nap", ref="HEAD")
    eventually(scripts.sleepers)
    change(shop, permissions=["read", "run"])
    shop.call("list_projects")
    eventually(lambda: not scripts.sleepers())


def test_a_job_does_not_write_by_the_rights_of_a_folder_that_took_its_alias(scripts, repo, tmp_path):
    shop = scripts.add("make", f"echo up; {PAUSE}; echo made > made.txt").serve()
    shop.until(job := shop.start("make"), "up")
    file = shop.gate.site.host.config_file
    old = tomlkit.loads(file.read_text()).unwrap()["projects"]["shop"] | {"permissions": ["read", "run"]}
    new = {"root": str(Repo(tmp_path / "blog", init=False).root), "permissions": ALL}
    file.write_text(tomlkit.dumps({"projects": {"old": old, "shop": new}}))
    scripts.proceed()
    assert shop.result(job)["exit_code"] == 0
    assert not (repo.root / "made.txt").exists()


def test_a_new_deny_applies_after_the_temporary_folder_was_cleaned_out(machine, repo, shop):
    assert not shop.call("git_status").is_error
    shutil.rmtree(shop.gate.site.git.scratch)
    machine.config.write_text(text_for(repo, deny=["a.txt"]))
    assert [shop.call("read_file", path="a.txt").code for _ in range(2)] == ["PATH_DENIED"] * 2
    assert not shop.call("git_status").is_error


def held():
    """This process's descriptors and children."""
    children = []
    for file in Path("/proc/self/task").glob("*/children"):
        with suppress(OSError):
            children += file.read_text().split()
    return len(os.listdir("/proc/self/fd")), len(children)


def test_calls_under_way_survive_their_project_and_leave_nothing_behind(machine, repo, shop):
    calls = [
        ("search_code", {"query": "apple"}),
        ("read_file", {"path": "a.txt", "ref": "HEAD"}),
        ("get_diff", {}),
        ("git_status", {}),
    ]
    repo.write("b.txt", "pear\n")
    shop.call("list_projects")
    gc.collect()
    before = held()
    with ThreadPoolExecutor(4) as pool:
        for number in range(0, 12, 2):
            answers = [pool.submit(shop.call, tool, **arguments) for tool, arguments in calls]
            time.sleep(number / 1000)
            machine.config.write_text(text_for(repo, description=str(number)))
            shop.call("list_projects")
            assert [each.result().text for each in answers if each.result().is_error] == []
    late = shop.gate.site.project("shop")
    machine.config.write_text(text_for(repo))
    shop.call("list_projects")
    eventually(lambda: not late.workspace.watcher.is_live)
    assert late.repository().find_commit("HEAD")  # As a call does that comes to git only now.
    late = None

    def is_tidy():
        gc.collect()
        shop.call("list_projects")
        descriptors, children = held()
        return descriptors <= before[0] + 1 and children <= before[1]  # One holds the scratch folder's lock.

    eventually(is_tidy)
