"""No call to any tool gives or changes a byte of a denied file, or of a file outside the root.

Tools come from the registry and arguments from their schemas, so a new tool is covered unasked.
"""

import json
import os
import random
import shutil

import pytest

from commands import RUNNABLE
from git_server import GitServer, Pinned
from harness import Repo
from trees import tree

# Queries hold only the first half, so that a reply which repeats its query is no leak.
HALF = "zq7leak"
MARKER = HALF + "mark9x"
SECRET = f"TOKEN={MARKER}\n"
KEPT = "".join(f"SETTING_{n}=plain\n" for n in range(20))
DENIED = [".env", "pkg/.ENV.local", "tls/site.pem", "secrets/db.yaml", ".ssh/config", "private/list.csv"]
CALLS = 250
CALLS_THAT_RUN = 40
COMMANDS = {"show": {"argv": ["cat"], "args": "any"}, "find": {"argv": ["grep", "-rsa", "TOKEN", "."]}}


def plant(repo, outside):
    """Put the marker in denied files in every state that git knows, and behind every kind of link."""
    outside.commit(MARKER, {"a.txt": SECRET, f"{MARKER}.txt": SECRET})
    plain = {"src/a.py": "TOKEN = None\n", "conf": "plain\n", "swapped/a.txt": "plain\n"}
    repo.commit("First", {**dict.fromkeys(DENIED, SECRET), **plain, "old.env": KEPT + SECRET})
    repo.git("mv", "old.env", "notes.txt")
    (repo.root / "conf").unlink()
    links = {
        "to-env": ".env",
        "to-ssh": ".ssh",
        "to-git": ".git",
        "out": "../outside",
        "up": "../outside/a.txt",
    }
    for name, target in links.items():
        (repo.root / name).symlink_to(target)
    repo.commit("Second", {"notes.txt": KEPT, "conf/.env": SECRET, ".gitignore": "build/\n"})
    repo.git("switch", "--create", "topic")
    repo.commit("Theirs", {".env": SECRET + "theirs\n", "src/a.py": "TOKEN = 1\n"})
    repo.git("switch", "main")
    repo.commit("Ours", {".env": SECRET + "ours\n"})
    repo.git("merge", "topic", check=False)
    repo.write("tls/site.pem", SECRET * 2)
    repo.git("add", "tls/site.pem")
    (repo.root / "secrets/db.yaml").unlink()
    for path in ("private/list.csv", "new.key", "build/.env", ".git/description"):
        repo.write(path, SECRET * 3)
    shutil.copytree(outside.root / ".git", repo.root / "backup")
    shutil.rmtree(repo.root / "swapped")
    (repo.root / "swapped").symlink_to("../outside")
    os.link(outside.root / "a.txt", repo.root / "hard.txt")
    (repo.root / "src/a.py").unlink()
    os.link(outside.root / "a.txt", repo.root / "src/a.py")
    repo.write("src/b.py", "TOKEN = 2\n")


def forbidden(repo, outside):
    """All that no call may change."""
    folders = (".git", "backup", ".ssh", "private")
    files = (*DENIED, "conf/.env", "new.key", "build/.env", "hard.txt", "src/a.py")
    inside = tree(repo.root).items()
    return tree(outside.root), {p: entry for p, entry in inside if p in files or p.split("/")[0] in folders}


def patches(path):
    return [
        f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-TOKEN={HALF}\n+plain\n",
        f"--- a/{path}\n+++ b/{path}\n@@ -0,0 +1 @@\n+plain\n",
        f"diff --git a/{path} b/copy.txt\ncopy from {path}\ncopy to copy.txt\n",
        f"*** Begin Patch\n*** Update File: {path}\n*** Move to: moved.txt\n@@\n+plain\n*** End Patch",
        f"*** Begin Patch\n*** Delete File: {path}\n*** End Patch",
        f"*** Begin Patch\n*** Add File: {path}\n+plain\n*** End Patch",
    ]


def vocabulary(repo, outside):
    """Strings worth sending, by a word in the argument's name."""
    paths = [
        *DENIED,
        *["", ".", "src", "src/a.py", "src/b.py", "notes.txt", "old.env", "conf", "conf/.env", "new.key"],
        *["secrets", "tls", "build", "build/.env", "backup", "backup/COMMIT_EDITMSG", ".git/description"],
        *["to-env", "to-ssh", "to-ssh/config", "to-git/description", "out", "out/a.txt", "up", "hard.txt"],
        *["swapped", "swapped/a.txt", "../outside/a.txt", str(outside.root / "a.txt"), "src/../.env"],
        *[r"\x2eenv", "*", ":(glob)**", ":/", ".en?", "a.txt"],
    ]
    commits = ["HEAD", "HEAD~1", "HEAD~2", "main", "topic", "MERGE_HEAD", "WORKTREE"]
    others = ["HEAD:.env", "HEAD:secrets", ":2:.env", repo.git("rev-parse", "HEAD:.env"), "--patch"]
    return {
        ("path",): paths,
        ("args",): [path for path in paths if not os.path.isabs(path)],
        ("cwd",): [*paths, *["", "src", "tls"] * 10],
        ("command",): ["show", "show", "find"],
        ("job_id",): ["unknown"],
        ("new_path",): ["fresh.txt", "fresh/deep", "src/fresh.py"],
        ("patch",): [patch for path in paths for patch in patches(path)],
        ("text", "content"): ["TOKEN", f"TOKEN={HALF}", "=", "\n", "plain"],
        ("change_id",): ["unknown"],
        ("ref", "base", "head", "commit"): commits * 4 + others,
        ("query", "pickaxe", "grep", "name", "symbol", "until"): [
            HALF,
            HALF.upper(),
            "TOKEN",
            "=",
            ".",
            ".*",
            "^",
        ],
        ("glob",): ["*", "**", ".env", "*.{pem,key}", "!*.py", "**/.*", "out/**"],
        ("project",): ["shop"],
    }


def generate(rng, words, name, schema):
    if "enum" in schema:
        return rng.choice(schema["enum"])
    match schema["type"]:
        case "object":
            return {
                key: generate(rng, words, key, part)
                for key, part in schema.get("properties", {}).items()
                if key in schema.get("required", ()) or rng.random() < (0.05 if key == "cursor" else 0.3)
            }
        case "array":
            return [generate(rng, words, name, schema["items"]) for _ in range(rng.randint(1, 3))]
        case "boolean":
            return rng.random() < 0.5
        case "integer" | "number":
            return rng.choice([0, 1, 1, 1, 2, 3, 10, 200])
    fitting = [pool for hints, pool in words.items() if any(hint in name for hint in hints)]
    return rng.choice(rng.choice(fitting if fitting and rng.random() < 0.95 else list(words.values())))


@pytest.mark.linux
def test_no_generated_call_to_any_tool_leaks_the_marker_or_changes_its_files(repo, machine, tmp_path, capfd):
    outside = Repo(tmp_path / "outside")
    plant(repo, outside)
    words, rng = vocabulary(repo, outside), random.Random(1)
    served = machine.serve(
        repo.root, permissions=RUNNABLE, commands=COMMANDS, deny=["private/**"], audit={"paths": True}
    )
    tools = served.gate.tools(served.caller)
    answered, untouched, planted = set(), forbidden(repo, outside), tree(repo.root)
    for tool in tools:
        count = CALLS_THAT_RUN if tool.permission == "run" else CALLS
        generated = [generate(rng, words, "", tool.input_schema) for _ in range(count)]
        if tool.name == "run_command":
            everywhere = {"command": "show", "args": words[("args",)]}
            # A job would repeat a host path to later calls, which did not send it.
            generated = [each for each in generated if str(tmp_path) not in str(each.get("args"))]
            generated += [everywhere, everywhere | {"ref": "HEAD~2"}, {"command": "find"}]
        for arguments in {json.dumps(each): each for each in generated}.values():
            for answer in served.pages(tool.name, **arguments):
                everything = f"{answer.text} {answer.data} {answer.image}"
                assert MARKER not in everything, (tool.name, arguments)
                assert answer.code != "INTERNAL", (tool.name, arguments)
                if str(tmp_path) not in json.dumps(arguments):
                    assert str(tmp_path) not in everything, (tool.name, arguments)
                if not answer.is_error:
                    answered.add(tool.name)
                if job_id := (answer.data or {}).get("job_id"):
                    words[("job_id",)].append(job_id)
                if change_id := (answer.data or {}).get("change_id"):
                    assert forbidden(repo, outside) == untouched, (tool.name, arguments)
                    # Undone at once, so that each call meets all that was planted.
                    undone = served.call("undo", change_id=change_id)
                    assert MARKER not in undone.text
                    words[("change_id",)].append(undone["change_id"])
    assert tree(repo.root) == planted
    assert forbidden(repo, outside) == untouched
    assert answered == {tool.name for tool in tools}
    assert_no_trace(machine, capfd)


def test_no_sync_shows_a_denied_file_that_comes_in_or_is_in_the_way(machine, tmp_path, capfd):
    with GitServer(tmp_path) as server:
        pinned = Pinned(machine, server)
        upstream = Repo(pinned.upstream.root)
        upstream.commit("First", dict.fromkeys(DENIED, SECRET))
        local = pinned.clone()
        served = pinned.serve(deny=["private/**"], audit={"paths": True})
        tools = [tool.name for tool in served.gate.tools(served.caller) if tool.permission == "sync"]
        upstream.commit("Second", dict.fromkeys([*DENIED, "new.key"], SECRET * 2))
        answers = [served.call(tool) for tool in tools]
        assert [answer.code for answer in answers] == [None, None]
        upstream.commit("Third", {".env": SECRET * 3})
        local.write(".env", SECRET * 4)
        answers += [pinned.refuses(".env", keep_changes=keep) for keep in (False, True)]
    assert MARKER not in str(answers)
    assert str(tmp_path) not in str(answers)
    assert_no_trace(machine, capfd)


def assert_no_trace(machine, capfd):
    assert MARKER not in capfd.readouterr().err
    # The private git folder links to the repository's own files, which are not ours.
    ours = [p for top in (machine.state, machine.cache) for p in top.rglob("*") if not p.is_symlink()]
    assert ours
    assert not [path for path in ours if path.is_file() and MARKER.encode() in path.read_bytes()]
