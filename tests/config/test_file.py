"""The config file, as people really save it."""

import pytest

from harness import Repo
from repogate.errors import SetupError

SHOP = '[projects.shop]\nroot = "~/my shop"\n'


@pytest.fixture
def save(machine):
    Repo(machine.home / "my shop", init=False).write("a.txt", "alpha\n")
    (machine.home / "loop").symlink_to("loop")
    machine.config.parent.mkdir(parents=True)
    return lambda text: machine.config.write_bytes(text.encode() if isinstance(text, str) else text)


@pytest.mark.parametrize(
    "text",
    [SHOP, "\ufeff" + SHOP, SHOP.replace("\n", "\r\n"), SHOP.encode("utf-16")],
    ids=["LF", "BOM", "CRLF", "UTF-16"],
)
def test_a_root_with_a_tilde_and_spaces_is_served_from_any_editors_file(machine, save, text):
    save(text)
    assert machine.open().call("read_file", path="a.txt")["content"] == "alpha"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (SHOP + 'permisions = ["read"]', ["projects.shop.permisions", "permissions"]),
        (SHOP + "[sever]", ["sever", "server"]),
        (SHOP + "[limits]\ncall_second = 3", ["limits.call_second", "call_seconds"]),
        (SHOP + 'deny = "private/**"', ["projects.shop.deny", "list"]),
        (SHOP + 'permissions = "read"', ["projects.shop.permissions", "list"]),
        (SHOP + 'permissions = ["raed"]', ["projects.shop.permissions", "read"]),
        (SHOP + 'permissions = ["write"]', ["projects.shop", "write", "read"]),
        (SHOP + 'permissions = ["git", "run"]', ["projects.shop", "run", "read"]),
        (SHOP + 'encoding = "klingon"', ["projects.shop.encoding"]),
        (SHOP + 'encoding = "base64"', ["projects.shop.encoding"]),
        (SHOP + "[server]\nreply_chars = 0", ["server.reply_chars"]),
        (SHOP + "[limits]\ncall_seconds = -1", ["limits.call_seconds"]),
        (SHOP + "deny = [", ["TOML"]),
        ("[projects.shop]", ["projects.shop.root"]),
        ('[projects.shop]\nroot = "~"', ["projects.shop", "too wide"]),
        ('[projects.shop]\nroot = "~/loop"', ["projects.shop", "folder"]),
        (f'[projects.shop]\nroot = "~/{"x" * 300}"', ["projects.shop", "folder"]),
        ('[projects.shop]\nroot = "/"', ["projects.shop"]),
        ('[projects.shop]\nroot = "~/a\\u0000b"', ["projects.shop.root"]),
        ('[projects.shop]\nroot = "~/my shop/a.txt"', ["projects.shop", "folder"]),
        ('[projects."my shop"]\nroot = "~/my shop"', ["my shop"]),
        (SHOP + '[projects.again]\nroot = "~/my shop/../my shop"', ["shop", "again"]),
    ],
)
def test_a_mistake_is_reported_with_the_file_the_key_and_the_fix(machine, save, text, named):
    save(text)
    with pytest.raises(SetupError) as caught:
        machine.open()
    message = str(caught.value)
    assert str(machine.config) in message
    assert [word for word in named if word not in message.replace(str(machine.home), "")] == []


@pytest.mark.parametrize("name", ["é", "Ü", "privé", "日本"])
def test_a_denied_name_beyond_ascii_is_read_as_written(machine, save, name):
    (machine.home / "my shop" / name).touch()
    save(SHOP + f'deny = ["{name}"]')
    assert machine.open().call("read_file", path=name).code == "PATH_DENIED"


def test_a_config_file_behind_a_broken_link_is_not_taken_for_none(machine, save, repo):
    machine.config.symlink_to("unplugged/config.toml")
    with pytest.raises(SetupError, match=r"config\.toml"):
        machine.open(repos=(repo.root,))


def test_one_missing_root_among_several_exits_2_and_is_named(machine, save):
    save(SHOP + '[projects.archive]\nroot = "~/unplugged/archive"')
    done = machine.run("serve", input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert "projects.archive" in done.stderr
    assert "unplugged/archive" in done.stderr
