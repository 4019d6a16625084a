"""repogate token."""

import re

import pytest

from http_client import let_time_pass, token_command
from repogate.errors import SetupError


def test_a_token_is_printed_alone_stored_hashed_listed_and_revoked(machine):
    machine.configure({"projects": {"shop": {"root": "~/shop"}, "blogs": {"root": "~/blogs"}}})
    made = machine.run("token", "create", "reviewer", "--project", "shop", "--project", "blog")
    assert made.returncode == 0
    assert re.fullmatch(r"The config file has no project blog\. .*blogs.*\n", made.stderr)
    assert re.fullmatch(r"\S{32,}\n", made.stdout)
    secret = made.stdout.strip()[-32:]
    for file in machine.state.glob("tokens.db*"):
        assert secret.encode() not in file.read_bytes()
    assert (machine.state / "tokens.db").stat().st_mode & 0o077 == 0

    listed = token_command(machine, "list")
    assert re.search(r"reviewer\W+token\W+blog,shop\W+read,search,git\W+never", listed)
    assert secret not in listed

    misspelt = machine.run("token", "revoke", "reveiwer")
    assert misspelt.returncode == 1
    assert "reviewer" in misspelt.stderr
    token_command(machine, "revoke", "reviewer")
    assert "reviewer" not in token_command(machine, "list")


def test_a_name_is_taken_until_its_token_expires(machine):
    token_command(machine, "create", "ci", "--expires", "30d")
    again = machine.run("token", "create", "ci")
    assert (again.returncode, again.stdout) == (2, "")
    assert "repogate token revoke ci" in again.stderr
    let_time_pass(machine, 30 * 86400 + 1)
    assert "expired" in token_command(machine, "list")
    token_command(machine, "create", "ci", "--expires", "2999-01-31")
    assert "2999-01-31" in token_command(machine, "list")


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["two words"], "letters, digits"),
        (["local"], "Choose another"),
        (["ci", "--project", "../shop"], "letters, digits"),
        (["ci", "--permission", "write"], "--permission read"),
        *((["ci", "--expires", when], "30d") for when in ("soon", "", "30", "0d", "2001-01-01")),
    ],
)
def test_a_wrong_request_makes_no_token_and_names_the_fix(machine, args, advice):
    with pytest.raises(SetupError, match=advice):
        token_command(machine, "create", *args)
    assert not (machine.state / "tokens.db").exists()
