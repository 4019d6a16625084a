"""Which projects are served, and with which permissions."""

import json

import pytest

from harness import Repo

DEFAULT = ["read", "search", "git"]


def served(machine, *flags, **options):
    done = machine.run("call", "list_projects", "--json", *flags, **options)
    assert done.returncode == 0, done.stderr
    return {project["alias"]: project["permissions"] for project in json.loads(done.stdout)["projects"]}


@pytest.fixture
def folder(tmp_path):
    return lambda name: Repo(tmp_path / name, init=False).root


def test_flags_beat_the_variable_which_beats_the_file_which_beats_the_current_folder(machine, folder):
    here = folder("here")
    assert served(machine, cwd=here) == {"here": DEFAULT}

    machine.configure({"projects": {"filed": {"root": str(folder("one"))}}})
    assert served(machine, cwd=here) == {"filed": DEFAULT}

    env = {"PROJECTS_CONFIG": json.dumps({"named": str(folder("two"))})}
    assert served(machine, cwd=here, env=env) == {"named": DEFAULT}

    flags = ["--repo", folder("flagged"), "--repo", "."]
    assert served(machine, *flags, cwd=here, env=env) == {"flagged": DEFAULT, "here": DEFAULT}


def test_a_folder_that_the_file_names_keeps_its_settings_however_it_is_chosen(machine, folder, tmp_path):
    root = folder("checkout")
    (tmp_path / "link").symlink_to(root)
    machine.configure({"projects": {"shop": {"root": str(root), "permissions": ["read"]}}})
    assert served(machine, "--repo", tmp_path / "link", "--repo", folder("other"), "--allow-write") == {
        "shop": ["read"],
        "other": [*DEFAULT, "write"],
    }
    assert served(machine, env={"PROJECTS_CONFIG": json.dumps({"mine": str(root)})}) == {"mine": ["read"]}


def test_read_only_strips_write_run_and_sync(machine, repo, folder):
    everything = [*DEFAULT, "write", "run", "sync"]
    machine.configure({"projects": {"shop": {"root": str(repo.root), "permissions": everything}}})
    flags = ["--repo", repo.root, "--repo", folder("other"), "--allow-write", "--read-only"]
    assert served(machine, *flags) == {"shop": DEFAULT, "other": DEFAULT}


def test_any_folder_name_gives_an_alias(machine, folder):
    roots = [folder("my shop.v2"), folder("日本")]
    aliases = served(machine, *[word for root in roots for word in ("--repo", root)])
    assert len(aliases) == len(roots)
    assert all(alias.isascii() and alias.replace("-", "x").replace("_", "x").isalnum() for alias in aliases)


def test_config_in_a_repository_counts_only_when_the_flag_names_it(machine, repo):
    for name in ("config.toml", "repogate.toml", ".repogate.toml", ".config/repogate/config.toml"):
        repo.write(name, f'[projects.theirs]\nroot = "{repo.root}"\n')
    assert list(served(machine, cwd=repo.root, env={"XDG_CONFIG_HOME": ".config"})) == ["shop"]
    assert list(served(machine, "--config", "repogate.toml", cwd=repo.root)) == ["theirs"]


@pytest.mark.parametrize(
    ("flags", "variable", "named"),
    [
        ([], None, "too wide"),
        (["--repo", "/"], None, "too wide"),
        (["--repo", "a/api", "--repo", "b/api"], None, "called api"),
        (["--repo", "loop"], None, "loop"),
        (["--repo", "unplugged"], None, "unplugged"),
        (["--config", "absent.toml"], None, "absent.toml"),
        (["--no-such-flag"], None, "no-such-flag"),
        ([], "{not json", "PROJECTS_CONFIG"),
        ([], '["/srv/shop"]', "PROJECTS_CONFIG"),
        ([], '{"shop": "."}', "absolute"),
        ([], '{"my shop": "ROOT"}', "my shop"),
        ([], '{"one": "ROOT", "two": "ROOT/."}', "two"),
    ],
)
def test_a_wrong_selection_exits_2_before_anything_is_served(machine, repo, flags, variable, named):
    for twin in ("a/api", "b/api"):
        (machine.home / twin).mkdir(parents=True)
    (machine.home / "loop").symlink_to("loop")
    env = {"PROJECTS_CONFIG": variable.replace("ROOT", str(repo.root))} if variable else {}
    done = machine.run("serve", *flags, env=env, input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr
    assert "Traceback" not in done.stderr
