"""The tool list is paid for in every conversation, and must suit the strictest client."""

import json

import pytest

from commands import RUNNABLE
from harness import Machine, Repo
from mcp_client import Pipe

WRITE_TOOLS = {"write_file", "edit_files", "apply_patch", "move_path", "delete_path", "undo"}
ACTING_TOOLS = {*WRITE_TOOLS, "run_command", "cancel_job"}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    # With two projects, `project` is in the schemas too: the longest list.
    projects = {
        name: {"root": str(Repo(folder / name).root), "permissions": RUNNABLE} for name in ("shop", "blog")
    }
    machine = Machine(folder)
    machine.configure({"projects": projects})
    with Pipe(machine) as server:
        server.send({"id": 1, "method": "tools/list"})
        return server.reply_to(1)["result"]["tools"]


def test_the_read_only_list_is_at_most_9000_characters(tools):
    read_only = [tool for tool in tools if tool["name"] not in {*ACTING_TOOLS, "get_job", "list_jobs"}]
    assert len(json.dumps(read_only, separators=(",", ":"))) <= 9000


def test_the_whole_list_is_at_most_16000_characters(tools):
    assert len(json.dumps(tools, separators=(",", ":"))) <= 16_000


def test_every_schema_is_flat(tools):
    for tool in tools:
        schema = tool["inputSchema"]
        assert schema["type"] == "object"
        assert set(schema.get("required", [])) <= set(schema["properties"])
        for keyword in ("anyOf", "oneOf", "allOf", "$ref", "$defs"):
            assert f'"{keyword}"' not in json.dumps(schema), tool["name"]
        for argument in schema["properties"].values():
            assert argument["type"] in ("string", "integer", "number", "boolean", "array")
            if argument["type"] == "array":
                fields = argument["items"].get("properties", {"": argument["items"]})
                assert {field["type"] for field in fields.values()} <= {"string", "boolean"}


def test_every_tool_is_described_and_says_whether_it_writes(tools):
    assert {tool["name"] for tool in tools if not tool["annotations"]["readOnlyHint"]} == ACTING_TOOLS
    for tool in tools:
        assert tool["description"]
        assert tool["annotations"]["openWorldHint"] is False


def test_a_tool_that_can_overwrite_or_delete_is_marked_destructive(tools):
    destructive = {tool["name"] for tool in tools if tool["annotations"].get("destructiveHint")}
    assert ACTING_TOOLS - {"move_path", "cancel_job"} <= destructive <= ACTING_TOOLS


def test_only_the_tools_about_the_whole_server_or_one_job_take_no_project(tools):
    without = {tool["name"] for tool in tools if "project" not in tool["inputSchema"]["properties"]}
    assert without == {"list_projects", "health_check", "get_job", "cancel_job"}
