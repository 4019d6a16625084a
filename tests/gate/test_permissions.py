"""A caller gets what both its credential and the project allow."""

import pytest

from harness import Repo, Served
from mcp_client import Pipe
from repogate.access import Caller
from trees import WRITABLE, Editor, addition, replacement

OPEN = {"list_projects": {}, "health_check": {}, "get_project": {}}
GUARDED = {
    "read": {"list_files": {}, "read_file": {"path": "a.txt"}, "read_files": {"paths": ["a.txt"]}},
    "search": {"search_code": {"query": "alpha"}, "find_symbol": {"name": "alpha"}},
    "git": {
        "git_status": {},
        "list_changed_files": {},
        "get_diff": {},
        "git_log": {},
        "git_blame": {"path": "a.txt"},
    },
}
WRITES = {
    "write_file": {"path": "a.txt", "content": "beta"},
    "edit_files": {"edits": [replacement("a.txt", "alpha", "beta")], "dry_run": True},
    "apply_patch": {"patch": addition("b.txt")},
    "move_path": {"path": "a.txt", "new_path": "b.txt"},
    "delete_path": {"path": "a.txt"},
    "undo": {"change_id": "1"},
}
EVERYTHING = frozenset(GUARDED)


@pytest.fixture(params=["project", "caller"])
def granting(request, repo, serve):
    """Serve a project with these permissions, withheld by its config or by the caller's credential."""
    repo.commit("Start", {"a.txt": "alpha\n"})

    def grant(*permissions):
        if request.param == "project":
            return serve(repo.root, permissions=list(permissions))
        return Served(serve(repo.root, permissions=WRITABLE).gate, Caller("ci", frozenset(permissions)))

    return grant


@pytest.fixture
def two(machine, repo, tmp_path):
    repo.commit("Start", {"a.txt": "alpha\n"})
    blog = Repo(tmp_path / "blog")
    blog.commit("Start", {"a.txt": "beta\n"})
    projects = {"shop": {"root": str(repo.root)}, "blog": {"root": str(blog.root), "permissions": ["read"]}}
    machine.configure({"projects": projects})
    return machine.open()


@pytest.mark.parametrize("granted", GUARDED)
def test_a_permission_opens_its_own_tools_and_no_other(granting, granted):
    shop = granting(granted)
    for permission, calls in [(granted, OPEN), *GUARDED.items()]:
        for tool, arguments in calls.items():
            expected = None if permission == granted else "PERMISSION_DENIED"
            assert shop.call(tool, **arguments).code == expected, tool


def test_no_write_tool_is_listed_or_works_without_the_write_permission(granting, repo):
    without, full = Editor(granting(*GUARDED), repo.root), granting("read", "write")
    for tool, arguments in WRITES.items():
        without.refuses("PERMISSION_DENIED", tool, **arguments)
    assert not set(WRITES) & {tool.name for tool in without.gate.tools(without.caller)}
    assert set(WRITES) <= {tool.name for tool in full.gate.tools(full.caller)}
    assert full.call("write_file", **WRITES["write_file"])["change_id"]


@pytest.mark.parametrize("held", [WRITABLE, ["search", "run"]], ids=["no run", "no read"])
@pytest.mark.linux
def test_no_run_tool_is_listed_or_works_without_the_run_and_read_permissions(scripts, held):
    full = scripts.add("quick", "true").serve()
    job = {"job_id": full.run("quick")["job_id"]}
    calls = {"run_command": {"command": "quick"}, "get_job": job, "cancel_job": job, "list_jobs": {}}
    without = full.as_caller(Caller("ci", frozenset(held)))
    for tool, arguments in calls.items():
        assert without.call(tool, **arguments).code == "PERMISSION_DENIED", tool
    assert not set(calls) & {tool.name for tool in full.gate.tools(without.caller)}
    assert set(calls) <= {tool.name for tool in full.gate.tools(full.caller)}


def test_a_credential_that_may_not_read_may_not_write(repo, serve):
    blind = Served(serve(repo.root, permissions=WRITABLE).gate, Caller("ci", frozenset({"search", "write"})))
    Editor(blind, repo.root).refuses("PERMISSION_DENIED", "write_file", **WRITES["write_file"])


def test_anything_at_a_ref_needs_git_as_well(granting):
    without, full = granting("read", "search"), granting(*GUARDED)
    for tool, arguments in (GUARDED["read"] | GUARDED["search"]).items():
        assert without.call(tool, **arguments, ref="HEAD").code == "PERMISSION_DENIED"
        assert without.call(tool, **arguments, ref="no-such-branch").code == "PERMISSION_DENIED"
        assert not full.call(tool, **arguments, ref="HEAD").is_error


def test_a_tool_that_no_project_grants_is_not_listed(machine, repo):
    machine.configure({"projects": {"shop": {"root": str(repo.root), "permissions": ["read"]}}})
    with Pipe(machine) as server:
        server.send({"id": 1, "method": "tools/list"})
        assert {tool["name"] for tool in server.reply_to(1)["result"]["tools"]} == {*OPEN, *GUARDED["read"]}


def test_each_project_has_its_own_files_and_permissions(two):
    assert two.call("read_file", project="shop", path="a.txt")["content"] == "alpha"
    assert two.call("read_file", project="blog", path="a.txt")["content"] == "beta"
    assert not two.call("git_log", project="shop").is_error
    assert two.call("git_log", project="blog").code == "PERMISSION_DENIED"


@pytest.mark.parametrize(("project", "code"), [(None, "INVALID_ARGUMENT"), ("shpo", "PROJECT_NOT_FOUND")])
def test_among_several_projects_one_must_be_named(two, project, code):
    two.call("list_files", project="shop")  # There is no current project for this to set.
    answer = two.call("list_files", project=project)
    assert answer.code == code
    assert "shop" in answer.text
    assert "blog" in answer.text


def test_a_project_outside_the_callers_scope_looks_like_one_that_does_not_exist(two):
    scoped = Served(two.gate, Caller("ci", permissions=EVERYTHING, projects=frozenset({"shop"})))
    hidden, absent = scoped.call("list_files", project="blog"), scoped.call("list_files", project="wiki")
    assert hidden.code == "PROJECT_NOT_FOUND"
    assert hidden.text == absent.text.replace("wiki", "blog")
    for tool in OPEN:
        answer = scoped.call(tool)
        assert "blog" not in f"{answer.text} {answer.data}"
    assert scoped.call("read_file", path="a.txt")["content"] == "alpha"


def test_a_caller_scoped_to_no_project_reaches_none(two):
    nobody = Served(two.gate, Caller("ci", permissions=EVERYTHING, projects=frozenset()))
    assert nobody.call("list_projects")["projects"] == []
    assert nobody.call("list_files", project="shop").code == "PROJECT_NOT_FOUND"
    assert nobody.call("list_files").code == "PROJECT_NOT_FOUND"
