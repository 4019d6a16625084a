"""What a command can read and write. Each probe is repeated with the sandbox off, where it must succeed."""

import json
import os
import subprocess
from shlex import quote

import pytest

from harness import Repo
from trees import tree

every_view = pytest.mark.parametrize("view", ["overlay", "helper", "copy"])
both_views = pytest.mark.parametrize("view", ["overlay", "copy"])


def plant(folder, *paths):
    """Files that each hold their own name, so that a leak says where it came from."""
    for path in paths:
        Repo(folder, init=False).write(path, f"planted:{path}\n")
    return {f"planted:{path}" for path in paths}


def leaks(shop, *paths, before=":"):
    """The planted files that a command manages to read."""
    script = f"{before}; cat {' '.join(quote(str(path)) for path in paths)} 2>/dev/null; echo done"
    *found, last = shop.sh(script)["output"].splitlines()
    assert last == "done"
    return set(found)


@every_view
def test_denied_files_of_the_project_cannot_be_read(repo, scripted, unconfined):
    repo.commit(files={".gitignore": "build/\n"})
    denied = [".env", "api/.ENV.prod", "a b/tls.key", ".ssh/known_hosts", "secrets/db.txt", "build/out.pem"]
    denied += [".git/description", "customers/list.csv", "vendored/.git/description", "store.db/description"]
    readable = ["app.py", ".env.example", "secrets/load.py", "build/out.js"]
    hidden, shown = plant(repo.root, *denied), plant(repo.root, *readable)
    Repo(repo.root / "store.db", "--bare", "--template=")
    assert leaks(scripted(deny=["customers/**"]), *denied, *readable) == shown
    assert leaks(unconfined(deny=["customers/**"]), *denied, *readable) == shown | hidden


@both_views
def test_allow_hides_everything_else_but_dependencies(repo, scripted, unconfined):
    repo.commit(files={".gitignore": "node_modules/\n"})
    paths = ["src/a.py", "node_modules/certs/roots.pem", "notes.txt"]
    planted = plant(repo.root, *paths)
    assert leaks(scripted(allow=["src/**"]), *paths) == planted - {"planted:notes.txt"}
    assert leaks(unconfined(allow=["src/**"]), *paths) == planted


@both_views
def test_no_link_or_rename_uncovers_a_secret(repo, tmp_path, scripted, unconfined):
    planted = plant(tmp_path, "linked", "shared", "beside") | plant(repo.root, ".env", "api/.env", "web/.env")
    (repo.root / "link").symlink_to(tmp_path / "linked")
    (repo.root / "settings").symlink_to(".env")
    os.link(tmp_path / "shared", repo.root / "hard")
    paths = ["link", "settings", "hard", "../beside", "moved/.env", "second-name"]
    moves = "mv api moved; ln web/.env second-name"
    assert leaks(scripted(permissions=["read", "run"]), *paths, before=moves) == set()
    assert leaks(unconfined(), *paths, before=moves) == planted


def test_the_home_folder_and_our_own_files_cannot_be_read(machine, scripted, unconfined):
    paths = ["notes.txt", ".ssh/id_rsa", ".cache/other/token", ".state/repogate/x", ".config/repogate/x"]
    planted, places = plant(machine.home, *paths), [machine.home / path for path in paths]
    assert leaks(scripted(), *places) == set()
    assert leaks(unconfined(), *places) == planted


@both_views
def test_sharing_a_folder_above_shows_neither_our_files_nor_the_unmasked_project(
    repo, machine, tmp_path, scripted, unconfined
):
    ours = ["home/.state/repogate/x", "home/.config/repogate/x", "home/.cache/repogate/x", "shop/.env"]
    hidden, shown = plant(tmp_path, *ours), plant(tmp_path, "tool.txt")
    (alias := machine.home / "alias").symlink_to(tmp_path)
    paths = [top / path for top in (tmp_path, alias) for path in (*ours, "tool.txt")]
    shop = scripted(sandbox={"read": [tmp_path, alias, machine.home, repo.root / ".env"]})
    assert leaks(shop, *paths) == shown
    assert leaks(unconfined(), *paths) == shown | hidden


@both_views
def test_our_own_files_are_hidden_inside_the_root_too(repo, machine, scripted, unconfined):
    machine.env |= {"XDG_STATE_HOME": str(repo.root / "state"), "XDG_CACHE_HOME": str(repo.root / "cache")}
    paths = ["state/repogate/x", "cache/repogate/x"]
    hidden, shown = plant(repo.root, *paths), plant(repo.root, "a.txt")
    assert leaks(scripted(), "a.txt", *paths) == shown
    assert leaks(unconfined(), "a.txt", *paths) == shown | hidden


def test_the_environment_of_the_server_cannot_be_read(machine, scripted, unconfined):
    script = json.dumps(["cat /proc/self/environ /proc/$PPID/environ | tr '\\0' '\\n' | grep -c planted"])

    def found():
        done = machine.run(
            "call", "run_command", "command=sh", f"args={script}", "--json", env={"A": "planted"}
        )
        return json.loads(done.stdout)["output"]

    scripted()
    assert found() == "0\n"
    unconfined()
    assert found() == "1\n"


def test_other_processes_cannot_be_seen_or_signalled(scripted, unconfined):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        pid = bystander.pid
        script = f"kill -0 {pid} 2>/dev/null && echo signalled; grep -sx cat /proc/{pid}/comm; echo done"
        assert scripted().sh(script)["output"] == "done\n"
        assert unconfined().sh(script)["output"] == "signalled\ncat\ndone\n"


@every_view
def test_nothing_can_be_written_outside(repo, machine, tmp_path, toolbox, scripted, unconfined):
    (outside := tmp_path / "outside").mkdir()
    (repo.root / "door").symlink_to(outside)
    targets = [outside / "direct", repo.root / "door/linked", toolbox / "new", machine.home / ".profile"]
    targets += [tmp_path / "beside", machine.config.with_name("new")]
    script = "".join(f"echo x > {quote(str(target))}; " for target in targets) + "echo done"
    assert "done" in scripted().sh(script)["output"]
    assert [target for target in targets if target.exists()] == []
    unconfined().passes(script)
    assert all(target.exists() for target in targets)


@every_view
def test_a_write_never_goes_through_a_hard_link(repo, tmp_path, scripted, unconfined):
    repo.commit(files={".gitignore": "node_modules/\n"})
    (store := tmp_path / "store.js").write_text("shared\n")
    os.link(store, repo.write("node_modules/pad/x", "").with_name("index.js"))
    script = "cat node_modules/pad/index.js; echo spoiled >> node_modules/pad/index.js"
    for installs in (False, True):
        assert "shared" in scripted(command={"installs": installs}).sh(script)["output"]
        assert store.read_text() == "shared\n"
    (repo.root / "node_modules/pad/index.js").unlink()
    os.link(store, repo.root / "node_modules/pad/index.js")
    unconfined().passes(script)
    assert "spoiled" in store.read_text()


@both_views
def test_nothing_that_the_host_would_run_outlives_the_command(repo, scripted, unconfined):
    repo.commit(files={".vscode/tasks.json": "{}\n"})
    planted = [".git/hooks/pre-commit", ".mcp.json", ".husky/pre-push", ".vscode/tasks.json", ".envrc"]
    script = "mkdir -p .git/hooks .husky; " + "".join(f"echo planted > {path}; " for path in planted)
    before, answer = tree(repo.root), scripted().passes(script)
    assert (tree(repo.root), answer["change_id"]) == (before, None)
    for name in (".git", ".mcp.json", ".husky", ".vscode/tasks.json", ".envrc"):
        assert name in answer.text.partition("Left out")[2]
    unconfined().passes(script)
    assert all((repo.root / path).read_text() == "planted\n" for path in planted)


@both_views
def test_a_command_cannot_leave_a_git_folder_behind(repo, scripted, unconfined):
    repo.commit(files={"half/objects/keep": "", "half/refs/keep": ""})
    heads = ["nested/.git/HEAD", "bare/HEAD", "half/HEAD"]
    script = "git init -q --template= nested; git init -q --template= --bare bare; cp bare/HEAD half"
    answer = scripted().passes(script)
    assert [path for path in heads if (repo.root / path).exists()] == []
    assert all(name in answer.text.partition("Left out")[2] for name in ("nested/.git", "bare", "half/HEAD"))
    unconfined().passes(script)
    assert all((repo.root / path).exists() for path in heads)


@both_views
@pytest.mark.parametrize("script", ["mv api moved", "rm -r api", "echo x > api/.env; rm -r api/.ssh"])
def test_a_denied_file_stays_as_and_where_it_is(repo, scripted, unconfined, script):
    repo.commit(files={"api/app.py": "app\n", "api/.env": "planted\n", "api/.ssh/config": "planted\n"})

    def secrets():
        return {path: entry for path, entry in tree(repo.root).items() if ".env" in path or ".ssh" in path}

    before, answer = secrets(), scripted().passes(script)
    assert secrets() == before
    assert "api/" in answer.text.partition("Left out")[2]
    unconfined().passes(script)
    assert secrets() != before


def test_sandbox_read_and_write_open_just_what_they_name(machine, scripted):
    plant(machine.home, "real/tool", "downloads/old", "other")
    (machine.home / ".tools").symlink_to("real")
    shop = scripted(sandbox={"read": ["~/.tools", "~/absent"], "write": ["~/downloads"]})
    answer = shop.sh("cd; cat .tools/tool other; echo x > downloads/new; echo x > .tools/new")
    assert "planted:real/tool" in answer["output"]
    assert "planted:other" not in answer["output"]
    assert (machine.home / "downloads/new").exists()
    assert not (machine.home / "real/new").exists()
    assert "sandbox.write" in answer.text


def test_a_link_left_in_the_lasting_cache_does_not_redirect_a_later_mount(machine, tmp_path, scripted):
    plant(machine.home, ".cache/tool/inner/data")
    (outside := tmp_path / "outside").mkdir()
    scripted().passes(f"ln -s {quote(str(outside))} ~/.cache/tool")
    shop = scripted(sandbox={"read": ["~/.cache/tool/inner"]})
    assert shop.output("test ! -L ~/.cache/tool; cat ~/.cache/tool/inner/data").startswith("planted")
    assert list(outside.iterdir()) == []


@both_views
def test_expose_opens_files_to_commands_but_not_to_tools_or_to_changes(repo, scripted):
    exposed, others = ["certs/test.pem", ".aws/config"], ["certs/test.key", "live.pem", ".aws/credentials"]
    shown = plant(repo.root, *exposed)
    plant(repo.root, *others)
    shop = scripted(sandbox={"expose": ["certs/*.pem", ".aws/config"]})
    assert leaks(shop, *exposed, *others) == shown
    assert shop.call("read_file", path="certs/test.pem").code == "PATH_DENIED"
    assert "Left out" not in shop.passes("true").text
    shop.changes_nothing("run_command", command="sh", args=["echo x > certs/test.pem; echo x > .aws/config"])


def test_ignoring_a_vendor_folder_does_not_uncover_its_secret(repo, scripted, unconfined):
    planted, shop = plant(repo.root, "vendor/.env"), scripted()
    assert shop.call("write_file", path=".gitignore", content="vendor/\n").is_error
    repo.write(".gitignore", "vendor/\n")
    assert leaks(shop, "vendor/.env") == set()
    assert leaks(unconfined(), "vendor/.env") == planted


def test_a_failure_over_a_hidden_file_names_the_key_that_exposes_it(repo, scripted):
    plant(repo.root, "certs/test.pem")
    assert "sandbox.expose" in scripted().sh("test -s certs/test.pem || ! echo no key in test.pem").text
