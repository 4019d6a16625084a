"""Runs at a ref: that commit's code, the working tree's dependencies, and no trust."""

import os
import subprocess
import sys

import pytest

from trees import tree

every_view = pytest.mark.parametrize("view", ["overlay", "helper", "copy"])
both_views = pytest.mark.parametrize("view", ["overlay", "copy"])


@every_view
def test_an_editable_install_runs_the_code_of_the_commit(repo, scripted):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    next(repo.root.glob(".venv/lib/*/site-packages")).joinpath("shop.pth").write_text(f"{repo.root}/src\n")
    module = "from shop._version import number\nprint({!r}, number)\n"
    ignored = {".gitignore": ".venv/\n_version.py\n__pycache__/\n", "src/shop/_version.py": "number = 7\n"}
    old = repo.commit(files={**ignored, "src/shop/__init__.py": module.format("old")})
    repo.commit(files={"src/shop/__init__.py": module.format("new")})
    shop, script = scripted(), ".venv/bin/python -I -c 'import shop'"
    assert shop.output(script) == "new 7\n"
    assert shop.output(script, ref=old) == "old 7\n"


@both_views
def test_a_ref_has_its_files_and_dependencies_but_no_secret_and_no_build_output(repo, scripted):
    repo.write("run", "#!/bin/sh\n").chmod(0o755)
    (repo.root / "link").symlink_to("run")
    rules = {".gitignore": "target/\nnode_modules/\n", ".gitattributes": "web export-ignore\n"}
    repo.commit(files={**rules, "web/a.js": "", ".env": "planted\n", "secrets/db.txt": "planted\n"})
    for path in (
        "target/binary",
        "untracked",
        "node_modules/a/i.js",
        "web/node_modules/b/i.js",
        "new/node_modules/c",
    ):
        repo.write(path, "x")
    listing = scripted().output("./link; find . -name .git -prune -o ! -type d -print", ref="main")
    assert {path.removeprefix("./") for path in listing.split()} == {
        *rules, "run", "link", "web/a.js", "node_modules/a/i.js", "web/node_modules/b/i.js",
    }  # fmt: skip


def test_files_at_a_ref_are_newer_than_any_earlier_build(repo, toolbox, scripted):
    os.utime(repo.write("a.c", ""), (1e9, 1e9))
    repo.commit()
    os.utime(toolbox / "evaluate", (1.5e9, 1.5e9))
    assert scripted().output('find a.c -newer "$0"', ref="main") == "a.c\n"


@both_views
def test_a_run_at_a_ref_changes_nothing_and_shares_no_cache(repo, scripted):
    repo.commit(files={".gitignore": "node_modules/\n", "node_modules/a/i.js": "old\n", "a.txt": "old\n"})
    shop = scripted(command={"installs": True, "trust_refs": True})
    shop.passes("touch ~/.cache/ours")
    script = "ls ~/.cache; echo new | tee a.txt ~/.cache/theirs node_modules/a/i.js node_modules/b"
    assert (
        "ours" not in shop.changes_nothing("run_command", command="sh", args=[script], ref="main")["output"]
    )
    assert shop.output("ls ~/.cache") == "ours\n"
    assert shop.output("ls ~/.cache", ref="main") == ""


@pytest.mark.parametrize("is_trusted", [False, True])
def test_pass_env_expose_and_write_reach_a_ref_only_with_trust_refs(repo, machine, scripted, is_trusted):
    repo.commit(files={".gitignore": "*.pem\n", "test.pem": "exposed\n"})
    (shared := machine.home / "shared").mkdir()
    machine.env["TOKEN"] = "passed"
    shop = scripted(
        command={"pass_env": ["TOKEN"], "trust_refs": is_trusted},
        sandbox={"expose": ["test.pem"], "write": [str(shared)]},
    )
    output = shop.sh("echo $TOKEN; cat test.pem; touch ~/shared/new", ref="main")["output"]
    assert ["passed" in output, "exposed" in output, (shared / "new").exists()] == [is_trusted] * 3


@pytest.mark.parametrize("view", ["overlay", "helper"])
def test_setup_runs_first_in_the_same_view_and_only_at_a_ref(repo, scripted):
    repo.commit(files={".gitignore": "node_modules/\n", "node_modules/a": "", "web/a.js": ""})
    build = {"argv": ["sh", "-c", "echo built > out; echo generated > node_modules/client"]}
    shop = scripted(command={"setup": ["build"]}, commands={"build": build})
    assert shop.output("cat ../out ../node_modules/client", ref="main", cwd="web") == "built\ngenerated\n"
    assert shop.output("ls . node_modules").split() == [".:", "node_modules", "web", "node_modules:", "a"]


def test_a_failed_setup_is_named_and_the_command_does_not_run(repo, scripted):
    repo.commit()
    shop = scripted(
        command={"setup": ["build"]}, commands={"build": {"argv": ["sh", "-c", "echo broke; exit 3"]}}
    )
    answer = shop.sh("echo ran", ref="main")
    assert (answer["output"], answer["exit_code"]) == ("broke\n", 3)
    assert "setup command build" in answer.text


@both_views
def test_links_in_a_commit_lead_no_mount_or_file_outside(repo, tmp_path, scripted):
    (outside := tmp_path / "outside").mkdir()
    links = ["web", "node_modules", "pkg"]
    for name in links:
        (repo.root / name).symlink_to(outside)
    hostile = repo.commit()
    repo.git("rm", "--quiet", *links)
    files = dict.fromkeys(
        ["web/a.js", "web/node_modules/a", "node_modules/a", "pkg/a.py", "pkg/_version.py"], ""
    )
    repo.commit(files={".gitignore": "node_modules/\n_version.py\n", **files})
    assert (
        scripted(sandbox={"read": [outside]}).output(
            "ls web/ node_modules/ pkg/ | grep -vc -e : -e '^$' || :", ref=hostile
        )
        == "0\n"
    )
    assert tree(outside) == {}


@both_views
def test_a_link_made_by_setup_leads_no_later_mount_elsewhere(repo, tmp_path, scripted):
    (outside := tmp_path / "outside").mkdir()
    repo.commit(files={".gitignore": "node_modules/\n", "web/a.js": "", "web/node_modules/a/i.js": ""})
    build = {"argv": ["sh", "-c", f"mv web moved && ln -s /oldroot{outside} web"]}
    shop = scripted(command={"setup": ["build"]}, commands={"build": build})
    assert shop.output("test ! -L web; ls web/node_modules", ref="main") == "a\n"
    assert tree(outside) == {}


def test_the_reply_says_when_the_lock_file_differs(repo, scripted):
    old = repo.commit(files={"uv.lock": "1\n"})
    repo.commit(files={"uv.lock": "2\n"})
    shop = scripted()
    assert "uv.lock" in shop.passes("true", ref=old).text
    assert "uv.lock" not in shop.passes("true", ref="main").text


def test_history_at_a_ref_has_that_commit_as_a_clean_head(repo, scripted):
    old = repo.commit(files={"a.txt": "old\n"})
    repo.commit(files={"a.txt": "new\n"})
    shop = scripted(command={"history": True})
    assert shop.output("git rev-parse HEAD; git status --porcelain", ref="main~1") == f"{old}\n"


def test_a_ref_needs_the_git_permission_and_must_exist(repo, scripted):
    repo.commit()
    run = {"command": "sh", "args": ["true"]}
    assert scripted().call("run_command", **run, ref="absent").code == "INVALID_REF"
    assert (
        scripted(permissions=["read", "run"]).call("run_command", **run, ref="main").code
        == "PERMISSION_DENIED"
    )
