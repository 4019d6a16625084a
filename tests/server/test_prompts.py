import re

import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError

from mcp_client import ERAS
from repogate.access import LOCAL, Caller, Permission
from repogate.server.protocol import Protocol
from repogate.tools.prompts import PROMPTS
from repogate.tools.registry import TOOLS


def offered(served, caller=LOCAL):
    return [prompt.name for prompt in served.gate.prompts(caller)]


@pytest.mark.parametrize(
    ("permissions", "names"),
    [
        (["read", "search"], []),
        (["read", "git", "write"], ["review"]),
        (["read", "write", "run"], ["fix_tests"]),
        (["read", "git", "write", "run"], ["review", "fix_tests"]),
    ],
)
def test_a_prompt_is_listed_for_those_who_can_follow_it(repo, serve, permissions, names):
    shop = serve(repo.root, permissions=permissions)
    assert offered(shop) == names
    assert offered(shop, Caller("reader", frozenset({Permission.READ}))) == []


def test_a_prompt_offers_only_the_projects_in_which_it_can_be_followed(machine, repo, tmp_path):
    (tmp_path / "blog").mkdir()
    shop = {"root": str(repo.root), "permissions": ["read", "git", "write", "run"]}
    machine.configure({"projects": {"shop": shop, "blog": {"root": str(tmp_path / "blog")}}})
    choices = {prompt.name: prompt.arguments["project"] for prompt in machine.open().gate.prompts(LOCAL)}
    assert choices == {"review": "One of: shop, blog", "fix_tests": "One of: shop"}


@pytest.mark.parametrize("name", PROMPTS)
def test_a_prompt_names_only_tools_that_exist(name):
    named = set(re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", PROMPTS[name].write({})))
    assert named
    assert named <= set(TOOLS)


@pytest.mark.anyio
@pytest.mark.parametrize("era", ERAS)
async def test_a_client_fetches_a_prompt_that_it_may_use_and_no_other(serve, repo, era):
    async with Client(Protocol(serve(repo.root).gate, lambda _: LOCAL).server, mode=era) as client:
        (review,) = (await client.list_prompts()).prompts
        assert [argument.name for argument in review.arguments] == ["base", "head"]
        (message,) = (await client.get_prompt("review", {"base": 'main"\nx', "head": "café"})).messages
        assert r'{"base": "main\"\nx", "head": "café"}' in message.content.text
        assert "get_project lists branches" in (await client.get_prompt("review")).messages[0].content.text
        for name in ("fix_tests", "unknown"):
            with pytest.raises(MCPError, match="no such prompt"):
                await client.get_prompt(name)
