"""Files that the host runs unasked, or that git would not show, can be read and not written."""

import pytest

from trees import WRITABLE, Editor, addition, replacement

PROTECTED = [
    *[".husky/pre-commit", ".pre-commit-config.yaml", "lefthook.yml", "pyvenv.cfg", "env/pyvenv.cfg"],
    *[".vscode/tasks.json", ".vscode/settings.json", ".vscode/launch.json", ".vscode/mcp.json"],
    *[".mcp.json", ".claude/settings.json", ".claude/settings.local.json", ".codex/config.toml"],
    *[
        ".cursor/mcp.json",
        ".cursor/hooks.json",
        ".gemini/settings.json",
        "pkg/.mcp.json",
        "up/.VSCode/Tasks.JSON",
    ],
]


def assert_cannot_be_made(shop, path):
    shop.refuses("PATH_DENIED", "write_file", path=path, content="new\n")
    shop.refuses("PATH_DENIED", "apply_patch", patch=addition(path))


def assert_protected(shop, path):
    assert shop.call("read_file", path=path)["content"] == "old"
    shop.refuses("PATH_DENIED", "write_file", path=path, content="new\n")
    shop.refuses("PATH_DENIED", "edit_files", edits=[replacement(path, "old", "new")])
    shop.refuses("PATH_DENIED", "move_path", path=path, new_path="moved")
    shop.refuses("PATH_DENIED", "delete_path", path=path)


def test_hooks_and_the_settings_of_editors_and_clients_are_protected(shop, repo):
    repo.write("plain.txt", "old\n")
    for path in PROTECTED:
        assert_cannot_be_made(shop, path)
        shop.refuses("PATH_DENIED", "move_path", path="plain.txt", new_path=path)
        file = repo.write(path, "old\n")
        assert_protected(shop, path)
        file.unlink()


def test_their_harmless_neighbours_are_not(shop):
    for path in (".vscode/extensions.json", "settings.json", "src/hooks/use.ts", "CLAUDE.md", "docs/HEAD"):
        shop.changes("write_file", path=path, content="new\n")


def test_unprotect_opens_the_named_file_alone_and_never_a_denied_one(editor):
    answer = editor().refuses("PATH_DENIED", "write_file", path=".vscode/settings.json", content="{}")
    assert "unprotect" in answer.text
    shop = editor(unprotect=[".vscode/settings.json", ".env", ".git/**"])
    shop.undo(shop.changes("write_file", path=".vscode/settings.json", content="{}"))
    for path in (".vscode/tasks.json", ".env", ".git/hooks/pre-commit"):
        assert_cannot_be_made(shop, path)


def test_a_folder_cannot_carry_a_file_into_or_out_of_protection(shop, repo):
    repo.write("staging/tasks.json", "old\n")
    repo.write("pkg/.vscode/tasks.json", "old\n")
    (repo.root / "link").symlink_to("staging")
    shop.refuses("PATH_DENIED", "move_path", path="staging", new_path=".vscode")
    shop.refuses("PATH_DENIED", "move_path", path="link", new_path=".vscode")
    shop.refuses("PATH_DENIED", "move_path", path="pkg/.vscode", new_path="pkg/plain")
    shop.refuses("PATH_DENIED", "delete_path", path="pkg", recursive=True)


@pytest.mark.parametrize("absolute", [False, True], ids=["relative", "absolute"])
def test_the_hook_folder_that_git_is_told_of_is_protected_at_once(shop, repo, absolute):
    shop.changes("write_file", path="tools/hooks/pre-commit", content="old\n")
    repo.git("config", "core.hooksPath", str(repo.root / "tools/hooks") if absolute else "tools/hooks")
    assert_protected(shop, "tools/hooks/pre-commit")
    assert_cannot_be_made(shop, "tools/hooks/post-merge")
    shop.changes("write_file", path="tools/build.sh", content="new\n")


def test_a_hook_folder_named_by_the_operator_or_the_enclosing_repository_is_protected(machine, serve, repo):
    (machine.home / ".gitconfig").write_text("[core]\nhooksPath = pkg/hooks\n")
    repo.write("pkg/a.txt", "old\n")
    assert_cannot_be_made(Editor(serve(repo.root, permissions=WRITABLE), repo.root), "pkg/hooks/pre-push")
    repo.git("config", "core.hooksPath", "pkg/checks")
    assert_cannot_be_made(
        Editor(serve(repo.root / "pkg", permissions=WRITABLE), repo.root), "checks/pre-push"
    )


def test_files_that_gits_config_includes_are_protected_even_before_they_exist(shop, repo):
    repo.git("config", "include.path", "../team.cfg")
    repo.git("config", "includeIf.onbranch:release.path", "../release.cfg")
    repo.write("team.cfg", "[include]\npath = conf/more.cfg\n")
    for path in ("team.cfg", "release.cfg", "conf/more.cfg"):
        shop.refuses("PATH_DENIED", "write_file", path=path, content="[core]\n")


@pytest.mark.parametrize(
    "parts",
    [["HEAD", "objects/a", "refs/a"], ["objects/a", "refs/a", "HEAD"], ["HEAD", "commondir"]],
    ids=str,
)
def test_no_folder_becomes_a_git_folder(shop, repo, parts):
    *first, last = [f"bare/{part}" for part in parts]
    shop.refuses("PATH_DENIED", "apply_patch", patch="".join(map(addition, [*first, last])))
    shop.changes("apply_patch", patch="".join(map(addition, first)))
    assert_cannot_be_made(shop, last)
    repo.write("plain.txt", "old\n")
    shop.refuses("PATH_DENIED", "move_path", path="plain.txt", new_path=last)


@pytest.mark.parametrize(
    ("link", "target", "file"),
    [
        (".mcp.json", "conf/servers.json", "conf/servers.json"),
        (".vscode", "conf", "conf/tasks.json"),
        (".husky/pre-commit", "../conf/check.sh", "conf/check.sh"),
        (".claude/settings.local.json", "../conf/mine.json", "conf/mine.json"),
        (".git/hooks/pre-commit", "../../conf/check.sh", "conf/check.sh"),
        (".git/hooks", "../conf", "conf/pre-commit"),
        ("pkg/.mcp.json", "../conf/servers.json", "conf/servers.json"),
    ],
)
def test_the_target_of_a_link_so_named_is_protected(shop, repo, link, target, file):
    (repo.root / link).parent.mkdir(exist_ok=True)
    (repo.root / link).symlink_to(target)
    assert_cannot_be_made(shop, file)
    repo.write(file, "old\n")
    assert_protected(shop, file)


def test_a_protected_file_is_not_reached_through_a_link(shop, repo):
    repo.write(".mcp.json", "old\n")
    (repo.root / "innocent.json").symlink_to(".mcp.json")
    shop.refuses("PATH_DENIED", "write_file", path="innocent.json", content="new\n")


def test_dependency_folders_are_protected_and_other_ignored_or_vendored_files_are_not(shop, repo):
    repo.commit("Start", {".gitignore": "node_modules/\nenv/\nbuild/\n", "vendor/lib.go": "old\n"})
    repo.write("env/pyvenv.cfg", "home = /usr\n")
    for path in ("node_modules/a/index.js", "web/node_modules/a/index.js", "env/lib/site.py"):
        assert_cannot_be_made(shop, path)
        repo.write(path, "old\n")
        assert_protected(shop, path)
    shop.refuses("PATH_DENIED", "delete_path", path="node_modules", recursive=True)
    shop.edit("vendor/lib.go", "old", "new")
    shop.changes("write_file", path="build/out.txt", content="new\n")
