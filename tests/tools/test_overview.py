"""list_projects, health_check and get_project."""

import pytest

import repogate
from harness import Repo, Served
from repogate.access import Caller


@pytest.fixture
def shop(repo):
    files = ["README.md", "AGENTS.md", "src/cart.py", "src/tax.py", "web/app.ts"]
    repo.commit("Open the shop", dict.fromkeys(files, "text\n"))
    repo.git("branch", "feature/coupons")
    return repo


def test_list_projects_gives_aliases_descriptions_and_permissions_but_no_root(shop, serve):
    answer = serve(shop.root, description="The storefront", permissions=["git", "read"]).call("list_projects")
    assert answer["projects"] == [
        {"alias": "shop", "description": "The storefront", "permissions": ["read", "git"]}
    ]
    assert all(word in answer.text for word in ("shop", "The storefront", "read", "git"))
    assert str(shop.root.parent) not in answer.text


def test_list_projects_shows_only_the_permissions_that_the_caller_holds(shop, serve):
    caller = Caller("ci", permissions=frozenset({"search", "write"}), projects=None)
    [project] = Served(serve(shop.root).gate, caller).call("list_projects")["projects"]
    assert project["permissions"] == ["search"]


def test_health_check_gives_status_and_version_but_no_host_path(shop, serve, tmp_path):
    answer = serve(shop.root).call("health_check")
    assert (answer["status"], answer["version"]) == ("ok", repogate.__version__)
    assert all(word in answer.text for word in (repogate.__version__, "audit", "git"))
    assert str(tmp_path) not in f"{answer.text} {answer.data}"


def test_without_git_health_is_degraded_and_a_plain_folder_is_still_read(machine, serve, tmp_path):
    notes = Repo(tmp_path / "notes", init=False)
    notes.write("a.txt", "alpha\n")
    machine.env["PATH"] = str(tmp_path / "empty")
    served = serve(notes.root)
    assert served.call("health_check")["status"] == "degraded"
    assert served.call("read_file", path="a.txt")["content"] == "alpha"


def test_get_project_orients_in_one_call(shop, serve):
    shop.write("new.txt", "text\n")
    text = serve(shop.root, description="The storefront").call("get_project").text
    wanted = ["The storefront", "main", "1 untracked", "Open the shop", "feature/coupons", ".py", "src/"]
    assert [word for word in [*wanted, "README.md", "AGENTS.md"] if word not in text] == []


@pytest.mark.parametrize(
    ("permission", "shown", "withheld"),
    [
        ("read", "README.md", ["main", "Open the shop", "coupons"]),
        ("git", "Open the shop", ["README.md", "src", ".py"]),
    ],
)
def test_get_project_goes_only_as_far_as_permissions_do(shop, serve, permission, shown, withheld):
    answer = serve(shop.root, permissions=[permission]).call("get_project")
    assert shown in answer.text
    assert [word for word in withheld if word in f"{answer.text} {answer.data}"] == []


def test_get_project_names_nothing_that_is_denied(shop, serve):
    shop.commit("More", {"customers/README.md": "text\n", ".ssh/config": "text\n"})
    answer = serve(shop.root, deny=["customers/**", "AGENTS.md"]).call("get_project")
    assert "README.md" in answer.text
    assert [word for word in ("customers", ".ssh", "AGENTS") if word in f"{answer.text} {answer.data}"] == []


@pytest.mark.parametrize("init", [True, False], ids=["no commit", "no repository"])
def test_get_project_works_without_history(tmp_path, serve, init):
    fresh = Repo(tmp_path / "fresh", init=init)
    served = serve(fresh.root)
    assert not served.call("get_project").is_error
    fresh.write("README.md", "text\n")
    assert "README.md" in served.call("get_project").text


def test_get_project_is_at_most_3000_characters_however_large_the_project(repo, serve):
    long = "x" * 200
    files = {
        f"{long}{number}/{name}": "text\n" for number in range(60) for name in ("README.md", "AGENTS.md")
    }
    repo.commit("Start", files | {f"README.{long}{number}": "text\n" for number in range(20)})
    for number in range(12):
        repo.commit("long subject " * 200)
        repo.git("branch", f"{long}{number}")
    answer = serve(repo.root).call("get_project")
    assert not answer.is_error
    assert len(answer.text) <= 3000
