import re
import runpy
from pathlib import Path

import pytest

from repogate.config.file import parse_settings

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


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
