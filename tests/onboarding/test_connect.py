import codecs
import json
import os
import sys
import tomllib

import pytest

from repogate.cli.wiring import find_host
from repogate.errors import SetupError
from repogate.onboarding.clients import register, settings_file
from repogate.onboarding.names import ClientName
from repogate.server.handshake import count_tools

ENTRY = {"command": "/opt/repogate", "args": ["serve"], "env": {"A": "b"}}
APPS = "Library/Application Support" if sys.platform == "darwin" else ".config"
CLIENTS = {
    "claude-code": (".claude.json", "mcpServers", {"type": "stdio"}),
    "claude-desktop": (f"{APPS}/Claude/claude_desktop_config.json", "mcpServers", {}),
    "codex": (".codex/config.toml", "mcp_servers", {}),
    "cursor": (".cursor/mcp.json", "mcpServers", {}),
    "vscode": (f"{APPS}/Code/User/mcp.json", "servers", {"type": "stdio"}),
    "gemini": (".gemini/settings.json", "mcpServers", {}),
}


def load(client, text):
    if client == "codex":
        return tomllib.loads(text)
    return json.loads(text.replace("// Mine.", ""))


@pytest.fixture
def printed(cli):
    def entry(*flags, **options):
        return json.loads(cli("connect", "cursor", "--print", *flags, **options).out)["mcpServers"][
            "repogate"
        ]

    return entry


def test_the_server_is_tried_and_then_entered(cli, init, machine):
    init()
    done = cli("connect", "cursor")
    assert done.status == 0, done.err
    assert "tools for shop." in done.out
    entry = json.loads((machine.home / ".cursor/mcp.json").read_text())["mcpServers"]["repogate"]
    assert os.path.isabs(entry["command"])
    assert entry["args"][-1] == "serve"
    assert entry["env"]["XDG_CONFIG_HOME"] == machine.env["XDG_CONFIG_HOME"]


def test_a_variable_left_in_the_entry_that_would_serve_other_projects_is_refused(tmp_path):
    (file := tmp_path / "settings").touch()
    register(ClientName.CURSOR, file, ENTRY | {"env": {"PROJECTS_CONFIG": '{"old": "/old"}'}})
    before = file.read_text()
    with pytest.raises(SetupError, match="sets PROJECTS_CONFIG"):
        register(ClientName.CURSOR, file, ENTRY)
    assert file.read_text() == before


def test_a_server_that_does_not_answer_is_quoted():
    with pytest.raises(SetupError, match="repogate doctor\nno such module"):
        count_tools(["/bin/sh", "-c", "echo no such module >&2"], {})


@pytest.mark.parametrize("client", ClientName)
def test_print_shows_the_entry_and_its_file_and_writes_nothing(cli, machine, repo, client):
    path, servers, extra = CLIENTS[client]
    done = cli("connect", client, "--print", cwd=repo.root)
    entry = load(client, done.out)[servers]["repogate"]
    assert entry.keys() >= {"command", "args", *extra}
    assert entry["args"][-3:] == ["serve", "--repo", str(repo.root)]
    assert done.err == f"For {machine.home / path}:\n"
    assert not (machine.home / path).exists()


def test_flags_are_passed_on_with_absolute_paths(printed, machine, repo):
    (machine.home / "own.toml").touch()
    args = printed("--config", "own.toml", "--repo", "../shop", "--read-only")["args"]
    assert args[-5:] == ["--config", f"{machine.home}/own.toml", "--read-only", "--repo", str(repo.root)]


def test_the_path_is_entered_only_if_a_bare_one_would_miss_the_operators_git(printed, install, machine, repo):
    machine.env["PATH"] = os.defpath
    assert "PATH" not in printed(cwd=repo.root)["env"]
    install("brew/bin/git")
    assert printed(cwd=repo.root)["env"]["PATH"] == machine.env["PATH"]


@pytest.mark.parametrize(
    ("client", "variable", "path"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ],
)
def test_a_moved_client_folder_is_followed(machine, tmp_path, client, variable, path):
    assert settings_file(client, find_host({**machine.env, variable: str(tmp_path)})) == tmp_path / path


def test_a_relative_config_home_does_not_lead_into_the_current_folder(machine):
    host = find_host({**machine.env, "XDG_CONFIG_HOME": "here"})
    assert settings_file(ClientName.VSCODE, host) == machine.home / CLIENTS["vscode"][0]


@pytest.mark.parametrize("client", ClientName)
def test_other_entries_and_comments_stay_and_a_repeat_changes_nothing(tmp_path, client):
    _, servers, extra = CLIENTS[client]
    before = (
        f'{servers}.other.command = "x" # Mine.\ntheme = "dark"\n'
        if client == "codex"
        else f'{{\n\t"{servers}": {{ // Mine.\n\t\t"other": {{"command": "x"}}\n\t}},\n\t"theme": "dark"\n}}'
    )
    (file := tmp_path / "settings").write_text(before)
    assert register(client, file, ENTRY)
    after = file.read_text()
    required = {"required": True} if client == "codex" else {}
    assert load(client, after) == {
        servers: {"other": {"command": "x"}, "repogate": ENTRY | extra | required},
        "theme": "dark",
    }
    assert set(before.splitlines()) <= set(after.splitlines())
    assert not register(client, file, ENTRY)
    assert file.read_text() == after


@pytest.mark.parametrize(
    ("client", "before"),
    [
        ("codex", '[mcp_servers]\nrepogate = {command = "old", required = false, env = {MINE = "1"}}'),
        (
            "gemini",
            '{"mcpServers": {"repogate": {"command": "old", "required": false, "env": {"MINE": "1"}}}}',
        ),
    ],
)
def test_what_a_person_added_to_our_entry_stays(tmp_path, client, before):
    (file := tmp_path / "settings").write_text(before)
    register(ClientName(client), file, ENTRY)
    entry = load(client, file.read_text())[CLIENTS[client][1]]["repogate"]
    assert entry == {**ENTRY, "required": False, "env": {"MINE": "1", "A": "b"}}


@pytest.mark.parametrize(
    ("client", "before", "cause"),
    [
        ("cursor", '{\n"a": 1\n"b": 2}', "line 3"),
        ("cursor", "[]", "the top level is not an object"),
        ("cursor", '{"mcpServers": null}', "mcpServers is not an object"),
        ("vscode", "{} /* open", "line 1"),
        ("codex", "a = 1\nb = \n", "line 2"),
        ("codex", "[[mcp_servers]]", "mcp_servers is not a table"),
        ("codex", "[mcp_servers.repogate]\nurl = 'https://code.example.com'", "is for a URL"),
    ],
)
def test_a_file_that_cannot_take_the_entry_is_left_alone(tmp_path, client, before, cause):
    (file := tmp_path / "settings").write_text(before)
    with pytest.raises(SetupError, match=f"settings was left as it is: .*{cause}.*--print"):
        register(ClientName(client), file, ENTRY)
    assert file.read_text() == before


def test_a_linked_file_keeps_its_link_mode_mark_and_line_endings(tmp_path):
    (real := tmp_path / "dotfiles.json").write_bytes(codecs.BOM_UTF8 + b'{\r\n  "a": 1\r\n}\r\n')
    real.chmod(0o640)
    (link := tmp_path / "mcp.json").symlink_to(real.name)
    register(ClientName.CURSOR, link, ENTRY)
    data = real.read_bytes()
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert data.startswith(codecs.BOM_UTF8)
    assert data.count(b"\n") == data.count(b"\r\n")
    assert json.loads(data) == {"a": 1, "mcpServers": {"repogate": ENTRY}}
