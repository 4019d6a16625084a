"""The SDK's own client against the real program, in both protocol eras."""

import base64
import json
import re

import pytest

from mcp_client import ERAS, connect
from trees import addition, replacement

pytestmark = pytest.mark.anyio

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(17)
# For each tool: arguments, and something that its reply must say.
CALLS = {
    "list_projects": ({}, "shop"),
    "health_check": ({}, "ok"),
    "get_project": ({}, "README.md"),
    "list_files": ({}, "cart.py"),
    "read_file": ({"path": "src/cart.py"}, "1\ttotal = 2"),
    "read_files": ({"paths": ["README.md", "missing.txt"]}, "# Shop"),
    "search_code": ({"query": "TOTAL"}, "total = 2"),
    "find_symbol": ({"name": "total"}, "src/cart.py:1-1 variable total"),
    "git_status": ({}, "src/cart.py"),
    "list_changed_files": ({"commit": "HEAD"}, "logo.png"),
    "get_diff": ({}, "+total = 2"),
    "git_log": ({}, "Open the shop"),
    "git_blame": ({"path": "README.md"}, "Ada"),
}
WRITES = {
    "write_file": ({"path": "new.txt", "content": "one\n"}, "new.txt"),
    "edit_files": ({"edits": [replacement("new.txt", "one", "two")]}, "two"),
    "apply_patch": ({"patch": addition("added.txt")}, "added.txt"),
    "move_path": ({"path": "new.txt", "new_path": "moved.txt"}, "moved.txt"),
    "delete_path": ({"path": "moved.txt"}, "moved.txt"),
}


@pytest.fixture
def shop(repo):
    repo.commit("Open the shop", {"README.md": "# Shop\n", "src/cart.py": "total = 1\n", "logo.png": PNG})
    repo.write("src/cart.py", "total = 2\n")
    return repo.root


@pytest.mark.parametrize("structured", [False, True], ids=["text", "structured"])
@pytest.mark.parametrize("era", ERAS)
async def test_a_client_calls_every_tool(machine, shop, era, structured):
    flags, calls = ["--repo", shop, "--allow-write", *["--structured"] * structured], CALLS | WRITES
    async with connect(machine, *flags, era=era) as client:
        tools = (await client.list_tools()).tools
        # The client raises if a result does not fit the schema published for it.
        results = {name: await client.call_tool(name, arguments) for name, (arguments, _) in calls.items()}
        change_id = re.search(r"change_id (\w+)", results["delete_path"].content[0].text)[1]
        calls["undo"] = ({"change_id": change_id}, "moved.txt")
        results["undo"] = await client.call_tool("undo", calls["undo"][0])
        image = await client.call_tool("read_file", {"path": "logo.png"})
        refused = await client.call_tool("read_file", {"path": "../x"})
        unknown = await client.call_tool("run_shell")

    assert {tool.name for tool in tools} == set(calls)
    assert (shop / "moved.txt").read_text() == "two\n"
    assert {tool.output_schema is not None for tool in tools} == {structured}
    for name, result in results.items():
        assert not result.is_error, result
        assert calls[name][1] in result.content[0].text
        assert (result.structured_content is not None) == structured
        assert str(shop) not in result.model_dump_json()
    [picture] = [block for block in image.content if block.type == "image"]
    assert (picture.mime_type, base64.b64decode(picture.data)) == ("image/png", PNG)
    assert refused.is_error
    assert refused.content[0].text.startswith("PATH_OUTSIDE_PROJECT: ")
    assert unknown.is_error
    assert unknown.content[0].text.startswith("UNKNOWN_TOOL: ")

    echoed = [json.loads(line) for line in (machine.home / "stderr").read_text().splitlines()]
    assert echoed == machine.audit_records()
    assert len([record for record in echoed if record["outcome"] != "attempt"]) == len(calls) + 3
