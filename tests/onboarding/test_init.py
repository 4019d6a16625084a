"""What `init` asks, and what it does to the config file."""

import codecs
import tomllib
import venv

import pytest

READ_ONLY = ["read", "search", "git"]


@pytest.fixture(autouse=True)
def _makefile(machine, repo):
    repo.write("Makefile", "test:\n\ttrue\n")
    machine.config.parent.mkdir(parents=True)


def entry(machine):
    return tomllib.loads(machine.config.read_text())["projects"]["shop"]


@pytest.mark.parametrize(
    ("typed", "granted"),
    [("y\ny\n", ["write", "run"]), ("y\nn\n", ["write"]), ("what\nno\nyes\n", ["run"]), ("\n\n", [])],
)
def test_it_shows_the_commands_and_grants_what_was_agreed_to(cli, machine, repo, typed, granted):
    done = cli("init", typed=typed, cwd=repo.root)
    assert done.out.index("test\tmake test") < done.out.index("May it run these commands, in the sandbox?")
    assert entry(machine)["permissions"] == [*READ_ONLY, *granted]


@pytest.mark.parametrize("typed", ["", "y\n"])
def test_without_an_answer_nothing_is_saved(cli, machine, repo, typed):
    done = cli("init", repo.root, typed=typed)
    assert done.status == 2
    assert "pass --yes and --permission" in done.err
    assert not machine.config.exists()


def test_yes_grants_only_what_is_named(init):
    assert init()["permissions"] == READ_ONLY
    assert init("--permission", "run")["permissions"] == [*READ_ONLY, "run"]


def test_write_brings_read_and_nothing_else_to_a_narrow_entry(init, machine, repo):
    machine.configure({"projects": {"shop": {"root": str(repo.root), "permissions": ["git"]}}})
    assert init("--permission", "write")["permissions"] == ["git", "read", "write"]


def test_a_second_run_asks_nothing_and_changes_nothing(cli, machine, repo):
    cli("init", repo.root, typed="y\ny\n")
    before = machine.config.read_bytes()
    assert "Already in" in cli("init", repo.root).out
    assert machine.config.read_bytes() == before
    assert machine.config.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("typed", "commands"), [("n\n", ["test"]), ("y\n", ["test", "lint"])])
def test_a_project_that_may_run_gets_a_new_command_only_if_agreed_to(cli, machine, repo, typed, commands):
    cli("init", repo.root, typed="y\ny\n")
    repo.write("Makefile", "test:\nlint:\n")
    assert cli("init", repo.root, typed=typed).status == 0
    assert list(entry(machine)["commands"]) == commands


def test_the_question_is_about_what_would_really_run(cli, machine, repo):
    own = {"commands": {"test": {"argv": ["./mine"]}}, "sandbox": {"enabled": False}}
    machine.configure({"projects": {"shop": {"root": str(repo.root), **own}}})
    done = cli("init", repo.root, typed="n\nn\n")
    assert "test\t./mine" in done.out
    assert "make test" not in done.out
    assert "with NO sandbox?" in done.out
    assert entry(machine)["commands"] == own["commands"]


def test_folders_that_were_recorded_earlier_are_shown_before_run_is_granted(cli, init, install, repo):
    install("bin/make")
    assert init()["sandbox"]["read"] == ["~/bin/make"]
    out = cli("init", repo.root, typed="n\ny\n").out
    assert "Commands may read ~/bin/make" in out.partition("May it run")[0]


def test_a_namesake_folder_gets_its_own_alias(cli, machine, repo):
    machine.configure({"projects": {"shop": {"root": "/elsewhere/shop"}}})
    cli("init", repo.root, "--yes")
    projects = tomllib.loads(machine.config.read_text())["projects"]
    assert {alias: each["root"] for alias, each in projects.items()} == {
        "shop": "/elsewhere/shop",
        "shop-2": str(repo.root),
    }


def test_a_named_config_is_made_and_named_in_the_next_steps(cli, machine, repo):
    file = machine.home / "new/own.toml"
    assert f"connect CLIENT --config {file}" in cli("init", repo.root, "-y", "--config", file).out
    assert list(tomllib.loads(file.read_text())["projects"]) == ["shop"]


@pytest.mark.parametrize(
    "text",
    [
        "projects = { shop = { root = ROOT } } # kept\nlimits = { jobs_kept = 3 }",
        "projects.shop.root = ROOT # kept\nlimits.jobs_kept = 3\n",
        "projects.other.root = '/other' # kept\nlimits.jobs_kept = 3\n",
        "limits.jobs_kept = 3\n[projects]\nshop.root = ROOT # kept\nother.root = '/other'\n",
        "[projects.shop]\nroot = ROOT\ncommands.x.argv = ['x'] # kept\ndeny = []\n[limits]\njobs_kept = 3",
        "[projects.shop]\nroot = ROOT\n[limits]\njobs_kept = 3\n[projects.shop.commands.x] # kept\nargv = ['x']",
        "limits.jobs_kept = 3\n[projects.shop]\nroot = ROOT\npermissions = [\n  'read', # kept\n]\n",
    ],
)
def test_any_way_of_writing_the_tables_is_added_to(init, install, machine, repo, text):
    install("bin/make")
    machine.config.write_text(text.replace("ROOT", f"'{repo.root}'"))
    project = init("--permission", "run")
    assert project["commands"]["test"]["argv"] == ["make", "test"]
    assert project["sandbox"] == {"read": ["~/bin/make"]}
    assert project["permissions"][-1] == "run"
    assert "# kept" in machine.config.read_text()
    assert tomllib.loads(machine.config.read_text())["limits"] == {"jobs_kept": 3}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "codec"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "cp1252")],
)
def test_the_file_keeps_its_comments_encoding_and_line_endings(init, machine, mark, codec, ending):
    text = "# Café à la crème\n[projects.a]\nroot = '/a'\n\n# Few.\n[limits]\njobs_kept = 3\n"
    machine.config.write_bytes(before := mark + text.replace("\n", ending).encode(codec))
    assert "test" in init()["commands"]
    after = machine.config.read_bytes()
    assert after.startswith(before)
    added = after[len(before) :].decode(codec)
    assert added == added.replace("\r\n", "\n").replace("\n", ending)


@pytest.mark.parametrize(
    ("text", "mode", "fix"),
    [("[projects", 0o600, "Correct that line"), ("limit = 1", 0o600, "limits"), ("", 0o400, "chmod u+w")],
)
def test_a_broken_or_read_only_config_is_left_alone(cli, machine, repo, text, mode, fix):
    machine.config.write_text(text)
    machine.config.chmod(mode)
    done = cli("init", repo.root, "--yes")
    assert (done.status, machine.config.read_text()) == (2, text)
    assert fix in done.err


@pytest.mark.parametrize("folder", [".", ".ssh", ".config/repogate", "missing"])
def test_a_home_key_or_missing_folder_is_refused(cli, machine, folder):
    (machine.home / ".ssh").mkdir()
    assert cli("init", folder, "--yes").status == 2
    assert not machine.config.exists()


def test_a_folder_name_with_quotes_and_accents_is_recorded(cli, machine):
    (folder := machine.home / 'Zoë\'s "shop" \\ 1').mkdir()
    assert cli("init", folder, "--yes").status == 0
    assert [each.root for each in machine.open().gate.site.settings.projects.values()] == [folder]


def test_yes_alone_adds_no_command_to_a_project_that_may_run(init, repo):
    init("--permission", "run")
    repo.write("Makefile", "test lint:\n\ttrue\n")
    assert list(init()["commands"]) == ["test"]
    assert list(init("--permission", "run")["commands"]) == ["test", "lint"]


def test_a_virtual_environment_made_later_takes_over_from_python3(cli, init, repo):
    repo.write("pytest.ini", "")
    assert "There is no .venv" in cli("init", repo.root, "--yes").out
    assert init()["commands"]["test"]["argv"] == ["python3", "-m", "pytest"]
    venv.create(repo.root / ".venv", symlinks=True)
    assert ".venv has no pytest" in cli("init", repo.root, "--yes").out
    command = init()["commands"]["test"]
    assert command["argv"] == [".venv/bin/python", "-m", "pytest"]
    assert command["env"]["PATH"].startswith(f"{repo.root}/.venv/bin:")


def test_it_names_what_would_stop_the_first_run(cli, machine, repo, tmp_path):
    repo.write("package.json", '{"devDependencies": {"vitest": "3"}}')
    machine.configure({"projects": {"web": {"root": str(tmp_path / "moved")}}})
    machine.env["PATH"] = str(tmp_path / "empty")
    said = cli("init", repo.root, "--yes", "--permission", "run").out
    assert [fix for fix in ("npm install", "remove projects.web", "bubblewrap") if fix not in said] == []
