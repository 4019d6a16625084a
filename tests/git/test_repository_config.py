"""A repository's own settings run no program, read nothing outside and change no reply."""

import os

import pytest

from harness import Repo

PROGRAM_KEYS = [
    "filter.x.clean",
    "filter.y.process",
    "filter.a=b.clean",
    "core.fsmonitor",
    "core.pager",
    "diff.external",
    "diff.x.textconv",
    "diff.x.command",
    "gpg.program",
]
ATTRIBUTES = "a.py filter=x diff=x\nb.py filter=a=b\nnew.py filter=y\n"


@pytest.fixture
def tripwire(tmp_path):
    """A program that leaves the file `ran` beside itself."""
    program = tmp_path / "tripwire"
    program.write_text(f"#!/bin/sh\n: > '{tmp_path}/ran'\nexit 1\n")
    program.chmod(0o755)
    return program


def has_run(tripwire):
    return tripwire.with_name("ran").exists()


def sign_head(repo):
    header, _, message = repo.git("cat-file", "commit", "HEAD").partition("\n\n")
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----"
    signed = repo.write(".git/signed", f"{header}\n{signature}\n\n{message}\n")
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-t", "commit", "-w", signed))


@pytest.mark.parametrize("file", [".git/config", ".git/included"])
def test_no_program_named_in_the_config_starts(busy, serve, survey, tripwire, file):
    sign_head(busy)
    busy.write(".gitattributes", ATTRIBUTES)
    busy.git("config", "include.path", "included")
    busy.git("config", "log.showSignature", "true")
    for key in PROGRAM_KEYS:
        busy.git("config", "--file", file, key, tripwire)
    for hook in ["post-index-change", "reference-transaction"]:
        (busy.root / ".git/hooks" / hook).symlink_to(tripwire)
    assert "+three" in survey(serve(busy.root), "a.py")
    assert not has_run(tripwire)
    busy.git("status", check=False)
    assert has_run(tripwire)


def test_no_program_named_in_a_submodules_config_starts(busy, serve, survey, tripwire, tmp_path):
    outer = Repo(tmp_path / "outer")
    outer.commit("First", {"a.py": "one\n"})
    outer.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", busy.root, "lib")
    outer.git("config", "--file", ".gitmodules", "submodule.lib.ignore", "none")
    outer.commit("Add the library")
    inner = Repo(outer.root / "lib", init=False)
    inner.write(".gitattributes", ATTRIBUTES)
    os.utime(inner.root / "a.py", (1, 1))
    for key in PROGRAM_KEYS:
        inner.git("config", key, tripwire)
    shop = serve(outer.root)
    survey(shop, "a.py")
    assert shop.call("search_code", query="bee")["matches"]
    assert not has_run(tripwire)
    outer.git("status", check=False)
    assert has_run(tripwire)


def test_programs_and_modules_in_the_starting_folder_do_not_run(busy, machine, tripwire):
    busy.write("git", tripwire.read_text()).chmod(0o755)
    busy.write("json.py", f"open({str(tripwire.with_name('ran'))!r}, 'w')\n")
    path = os.pathsep.join([".", "", str(busy.root), machine.env["PATH"]])
    done = machine.run("call", "git_log", cwd=busy.root, env={"PATH": path})
    assert "Second" in done.stdout
    assert not has_run(tripwire)


def test_settings_that_point_outside_are_not_followed(busy, serve, survey, tmp_path):
    before = survey(serve(busy.root), "a.py")
    outside = Repo(tmp_path / "outside", init=False)
    outside.write("a.py", "outside\n")
    busy.git("config", "mailmap.file", outside.write("mailmap", "Outsider <ada@example.com>\n"))
    busy.git("config", "blame.ignoreRevsFile", outside.write("revs", "outside\n"))
    busy.git("config", "diff.orderFile", outside.write("order", "b.py\n"))
    busy.git("config", "core.excludesFile", outside.write("ignore", "new.py\n"))
    busy.git("config", "core.worktree", outside.root)
    assert survey(serve(busy.root), "a.py") == before


def test_display_settings_and_the_locale_change_no_reply(busy, machine, survey):
    before = survey(machine.serve(busy.root), "a.py")
    settings = {
        "color.ui": "always",
        "diff.noprefix": "true",
        "diff.context": "0",
        "status.showUntrackedFiles": "no",
        "i18n.logOutputEncoding": "UTF-16",
    }
    for key, value in settings.items():
        busy.git("config", key, value)
        busy.git("config", "--file", machine.home / ".gitconfig", key, value)
    machine.env |= {"LANGUAGE": "de", "LC_ALL": "de_DE.UTF-8", "GIT_DIFF_OPTS": "-u0", "GIT_DIR": "absent"}
    assert survey(machine.serve(busy.root), "a.py") == before


@pytest.mark.parametrize("attribute", ["-diff", "binary"])
def test_attributes_cannot_hide_a_change_to_source(repo, serve, attribute):
    repo.commit("First", {".gitattributes": f"*.py {attribute}\n", "a.py": "one\n"})
    repo.commit("Second", {"a.py": "hidden\n"})
    assert "+hidden" in serve(repo.root).call("get_diff", commit="HEAD").text


def test_a_replace_ref_cannot_swap_a_commit(repo, serve):
    first = repo.commit("First", {"a.py": "one\n"})
    decoy = repo.commit("Decoy", {"a.py": "harmless\n"})
    repo.git("reset", "--quiet", "--hard", first)
    repo.git("replace", repo.commit("Real", {"a.py": "real\n"}), decoy)
    shop = serve(repo.root)
    assert "+real" in shop.call("get_diff", commit="HEAD").text
    assert "real" in shop.call("read_file", path="a.py", ref="HEAD").text
    assert shop.call("git_log")["commits"][0]["subject"] == "Real"


@pytest.mark.parametrize("is_locked", [False, True])
def test_reads_leave_the_git_folder_unchanged(busy, serve, survey, is_locked):
    def contents():
        files = (path for path in (busy.root / ".git").rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    os.utime(busy.root / "b.py", (1, 1))
    if is_locked:
        busy.write(".git/index.lock", "")
    before = contents()
    assert "+three" in survey(serve(busy.root), "a.py")
    assert contents() == before
