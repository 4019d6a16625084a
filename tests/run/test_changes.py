"""What a command changed in its view: applied, left out, undone."""

import os
import shutil
import subprocess

import pytest

from trees import tree

pytestmark = pytest.mark.parametrize("view", ["overlay", "copy"])

EVERY_KIND_OF_CHANGE = """
echo more >> a.txt; : > emptied; touch empty; rm gone; mv old new; chmod +x script; ln -sfn new link
printf '\\0\\377' > binary; echo x > 'odd ü name'; mkdir -p made/empty; echo x > made/file
rm -r deleted; mv pack renamed; rm -r remade; mkdir remade; echo new > remade/b; echo old > remade/same
rm to-folder; mkdir to-folder; echo x > to-folder/inner; rm -r to-file; echo x > to-file
rm -r to-link; ln -s made to-link; rm was-link; mkdir was-link; echo x > was-link/a
"""


def source(root):
    return {path: entry for path, entry in tree(root).items() if path.split("/")[0] != ".git"}


def left_out(answer):
    return answer.text.partition("Left out")[2]


def test_the_tree_ends_as_in_a_terminal_and_one_undo_restores_it(repo, tmp_path, scripted):
    files = ["a.txt", "emptied", "gone", "old", "script", "to-folder", "deleted/deep/a", "pack/deep/a"]
    files += ["remade/a", "remade/same", "remade/deep/a", "to-file/a", "to-link/a", "kept/a"]
    (repo.root / "link").symlink_to("old")
    (repo.root / "was-link").symlink_to("kept")
    repo.commit(files=dict.fromkeys(files, "old\n"))
    terminal = shutil.copytree(repo.root, tmp_path / "terminal", symlinks=True)
    subprocess.run(["sh", "-ec", EVERY_KIND_OF_CHANGE], cwd=terminal, check=True)
    shop, before = scripted(), tree(repo.root)
    answer = shop.passes(EVERY_KIND_OF_CHANGE)
    assert source(repo.root) == source(terminal), answer.text
    assert not left_out(answer)
    shop.undo(answer)
    assert tree(repo.root) == before


def test_sixty_rewritten_files_are_one_listed_change_even_if_the_command_fails(repo, scripted):
    paths = [f"src/m{number:02}.py" for number in range(60)]
    repo.commit(files={**dict.fromkeys(paths, "x=1\n"), "src/tidy.py": "x = 1\n"})
    shop, before = scripted(), tree(repo.root)
    answer = shop.sh("sed -i 's/x=1/x = 1/' src/*.py; exit 1")
    assert {(repo.root / path).read_text() for path in paths} == {"x = 1\n"}
    assert all(text in answer.text for text in (*paths, answer["change_id"]))
    assert "tidy.py" not in answer.text
    shop.undo(answer)
    assert tree(repo.root) == before


def test_without_the_write_permission_nothing_is_applied(repo, scripted):
    repo.commit(files={"a.txt": "a\n", ".gitignore": "*.log\n"})
    shop = scripted(permissions=["read", "run"])
    answer = shop.changes_nothing("run_command", command="sh", args=["echo b | tee a.txt a.log; cat a.txt"])
    assert answer["output"] == "b\nb\n"
    assert '"write"' in answer.text


def test_a_command_that_is_cancelled_or_times_out_changes_nothing(repo, scripted):
    repo.commit(files={"a.txt": "a\n"})
    shop, script = scripted(), "echo b > a.txt; pause"
    assert shop.changes_nothing("cancel_job", job_id=shop.paused(script)["job_id"])["state"] == "cancelled"
    late = shop.changes_nothing("run_command", command="sh", args=[script], timeout_seconds=0.2)
    assert late["state"] == "timed_out"


def test_links_to_outside_special_files_and_secrets_are_left_out_and_the_rest_is_applied(repo, scripted):
    repo.commit(files={"src/a.py": ""})
    script = "ln -s .. up; ln -s /nowhere far; ln -s .. src/top; ln -s src/top/.. chain; mkfifo pipe"
    answer = scripted().passes(f"{script}; echo x | tee new.pem ok; chmod 6755 ok")
    assert set(source(repo.root)) == {"src", "src/a.py", "src/top", "ok"}
    assert all(name in left_out(answer) for name in ("up", "far", "chain", "pipe", "new.pem"))
    assert (repo.root / "ok").stat().st_mode & 0o7777 == 0o755


def test_what_a_command_made_unreadable_is_still_applied(repo, scripted):
    scripted().passes("mkdir locked; echo x | tee locked/a b; chmod 0 locked; chmod 400 b")
    assert [(repo.root / path).read_text() for path in ("locked/a", "b")] == ["x\n", "x\n"]


def test_build_output_is_applied_with_its_times_but_not_listed(repo, scripted):
    repo.commit(files={".gitignore": "build/\n", "build/old.o": "old\n", "a.c": "a\n"})
    shop, before = scripted(), tree(repo.root)
    answer = shop.passes("echo new | tee build/old.o build/new.o a.c; touch -d @1500000000 build/*")
    assert "a.c" in answer.text
    assert "build" not in answer.text
    assert shop.output("stat -c %Y build/*; cat build/*") == "1500000000\n" * 2 + "new\n" * 2
    shop.undo(answer)
    assert tree(repo.root) == before


def test_replaced_ignored_files_are_counted_unless_they_are_a_tools_cache(repo, scripted):
    repo.commit(files={".gitignore": "*.db\n*.pyc\n", "local.db": "old", "__pycache__/a.pyc": "old"})
    shop = scripted()
    assert "Ignored" not in shop.passes("echo new > __pycache__/a.pyc").text
    assert "Ignored files replaced or deleted: 1" in shop.passes("echo new > local.db").text


def test_a_change_too_large_to_undo_is_dropped_but_large_build_output_is_not(repo, scripted):
    repo.commit(files={".gitignore": "*.o\n", "big.o": "x" * 5000})
    shop = scripted(limits={"change_bytes": 1000})
    answer = shop.changes_nothing("run_command", command="sh", args=["seq 2000 > big.txt"])
    assert "limits.change_bytes" in answer.text
    shop.passes("seq 2000 > big.o")
    assert (repo.root / "big.o").read_text().endswith("\n2000\n")


def test_a_command_cannot_make_its_folder_a_dependency_folder_or_lift_the_policy(repo, scripted):
    repo.commit(files={"lib/a.py": "a\n"})
    answer = scripted().passes("echo lib > .gitignore; touch lib/pyvenv.cfg; echo x > lib/.env")
    assert os.listdir(repo.root / "lib") == ["a.py"]
    assert "lib" in left_out(answer)


def test_installs_cannot_turn_an_existing_or_protected_folder_into_dependencies(repo, scripted):
    repo.commit(files={".gitignore": "local/\n", "local/tls.pem": "old\n"})
    script = "touch local/pyvenv.cfg; echo new > local/tls.pem; mkdir .claude; cd .claude"
    script += "; touch pyvenv.cfg settings.json; echo '*' > .gitignore"
    answer = scripted(command={"installs": True}).changes_nothing("run_command", command="sh", args=[script])
    assert all(name in left_out(answer) for name in ("local/pyvenv.cfg", "local/tls.pem", ".claude"))


def test_new_ignore_rules_hide_a_new_cache_but_no_edit_to_an_existing_folder(repo, scripted):
    repo.write("notes/draft.md", "old\n")
    answer = scripted().passes(
        "mkdir cache; for f in notes cache; do echo '*' | tee $f/.gitignore $f/draft.md; done"
    )
    assert all(path in answer.text for path in ("notes/draft.md", "notes/.gitignore"))
    assert "cache" not in answer.text
    assert (repo.root / "cache/draft.md").exists()


def test_a_file_of_holes_is_not_written_out(repo, scripted):
    repo.commit(files={".gitignore": "*.img\n"})
    answer = scripted().changes_nothing("run_command", command="sh", args=["truncate -s 100M disk.img"])
    assert "disk.img" in left_out(answer)


def test_changes_to_dependencies_are_dropped(repo, scripted):
    repo.commit(files={".gitignore": "node_modules/\n", "node_modules/pad/index.js": "old\n", "web/a.js": ""})
    script = "mkdir node_modules/.vite-temp && echo made; echo new > node_modules/pad/index.js"
    script += "; mkdir -p web/node_modules/x; touch web/node_modules/x/index.js"
    answer = scripted().changes_nothing("run_command", command="sh", args=[script])
    assert "made" in answer["output"]
    assert "installs" in left_out(answer)


def test_installs_applies_a_new_dependency_folder_whole(repo, scripted):
    repo.commit(files={".gitignore": ".venv/\n"})
    shop = scripted(command={"installs": True})
    answer = shop.passes("mkdir .venv; cd .venv; touch pyvenv.cfg; echo roots > ca.pem; ln -s /bin/sh python")
    assert shop.output(".venv/python -c 'cat .venv/ca.pem'") == "roots\n"
    assert not left_out(answer)


def test_installs_updates_a_dependency_folder_where_there_is_an_overlay(repo, scripted, view):
    files = {
        "node_modules/pad/index.js": "old\n",
        "node_modules/unused/index.js": "",
        "node_modules/kept/a": "",
    }
    repo.commit(files={".gitignore": "node_modules/\n", **files})
    before = tree(repo.root / "node_modules")
    script = "cd node_modules; echo new > pad/index.js; rm -r unused; mkdir added; touch added/ca.pem"
    answer = scripted(command={"installs": True}).sh(script)
    if view == "copy":
        assert tree(repo.root / "node_modules") == before
        assert "overlay" in left_out(answer)
    else:
        assert set(tree(repo.root / "node_modules")) == {
            "pad",
            "pad/index.js",
            "kept",
            "kept/a",
            "added",
            "added/ca.pem",
        }
        assert (repo.root / "node_modules/pad/index.js").read_text() == "new\n"
