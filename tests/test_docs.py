import re
import runpy
import shlex
from pathlib import Path

import pytest

from harness import Repo
from in_process import run_here
from repogate.config.file import parse_settings
from trees import WRITABLE

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
OUR_COMMAND = re.compile(r"^(?:repogate|scripts/run) (.*)", re.MULTILINE)


def blocks(language):
    pattern = rf"^```{language}\n(.*?)^```"
    return [
        block for page in PAGES for block in re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL)
    ]


def test_the_tool_reference_is_current():
    script = runpy.run_path(str(CHECKOUT / "scripts/tool_reference.py"))
    assert script["PAGE"].read_text() == script["reference"]()


def test_every_test_that_the_security_page_names_exists():
    named = set(re.findall(r"`(test_\w+)`", (CHECKOUT / "docs/security.md").read_text()))
    written = {
        name for file in CHECKOUT.glob("tests/**/*.py") for name in re.findall(r"def (\w+)", file.read_text())
    }
    assert named
    assert named - written == set()


@pytest.mark.parametrize("example", [block for block in blocks("toml") if "[projects." in block])
def test_a_config_example_loads(example, tmp_path):
    assert parse_settings(example, tmp_path / "config.toml", tmp_path).projects


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("block", [block for block in blocks("sh") if OUR_COMMAND.search(block)])
def test_the_commands_in_an_example_succeed(block, machine, monkeypatch):
    shop = Repo(machine.home / "code/shop")
    shop.commit("Start", {"gate.py": "class Gate: ...\n", "Makefile": "test:\n\ttrue\n"})
    change_id = machine.serve(shop.root, permissions=WRITABLE).call("write_file", path="a", content="")[
        "change_id"
    ]
    # A server is checked as far as its socket, on a port that is free.
    monkeypatch.setattr("repogate.server.http.serve_http", lambda *_: None)
    for command in OUR_COMMAND.findall(block):
        words = shlex.split(re.sub(r"\b[0-9a-f]{10}\b", change_id, command), comments=True)
        words = [word.replace("~", str(machine.home)) for word in words] + ["--port", "0"] * (
            "serve" in words
        )
        outcome = run_here(machine, *words, typed="y\ny\n", cwd=shop.root)
        assert outcome.status == 0, (command, outcome)
