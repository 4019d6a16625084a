"""Draws docs/exchange.svg from real calls on a small project. It needs the sandbox."""

import json
import os
import subprocess
import tempfile
from contextlib import closing
from html import escape
from pathlib import Path

from repogate.access import LOCAL
from repogate.cli.wiring import Selection, open_gate

PICTURE = Path(__file__).parent.parent / "docs/exchange.svg"
FILES = {
    "cart.py": "def total(items):\n    return sum(price for price, count in items)\n",
    "check.py": "from cart import total\n\nassert total([(5, 2)]) == 10, 'counts are ignored'\nprint('1 passed')\n",
    ".env": "PASSWORD=secret\n",
}
CONFIG = """[projects.shop]
root = "~/shop"
permissions = ["read", "search", "git", "write", "run"]
commands.test.argv = ["/usr/bin/python3", "-B", "check.py"]
"""
CALLS = [
    ("run_command", {"command": "test"}),
    ("find_symbol", {"name": "total"}),
    ("edit_files", {"edits": [{"path": "cart.py", "old_text": "(price", "new_text": "(price * count"}]}),
    ("run_command", {"command": "test"}),
    ("read_file", {"path": ".env"}),
]
COLOURS = {"> ": "#79c0ff", "//": "#8b949e", "+": "#7ee787", "-": "#ffa198", "PATH_DENIED": "#e3b341"}
WIDTH, LINE_HEIGHT, MARGIN = 860, 18, 20


def exchange(home: Path) -> list[str]:
    (home / "shop").mkdir()
    for name, text in FILES.items():
        (home / "shop" / name).write_text(text)
    subprocess.run(["git", "init", "--quiet"], cwd=home / "shop", check=True)
    (home / "config.toml").write_text(CONFIG)
    folders = {f"XDG_{kind}_HOME": str(home / kind) for kind in ("CONFIG", "STATE", "CACHE")}
    env = {"HOME": str(home), "PATH": os.environ["PATH"], **folders}
    lines = []
    with closing(open_gate(Selection(config=home / "config.toml"), env, echo_audit=False)) as gate:
        for tool, arguments in CALLS:
            lines += [
                f"> {tool} {json.dumps(arguments)}",
                *gate.call(LOCAL, tool, arguments).text.split("\n"),
                "",
            ]
    return lines[:-1]


def draw(lines: list[str]) -> str:
    height = LINE_HEIGHT * len(lines) + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        'font-family="ui-monospace, Menlo, Consolas, monospace" font-size="13">',
        '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
    ]
    for number, line in enumerate(lines, 1):
        colour = next((colour for start, colour in COLOURS.items() if line.startswith(start)), "#e6edf3")
        text = escape(line.expandtabs(4), quote=False).replace(" ", "\N{NO-BREAK SPACE}")
        parts.append(
            f'<text x="{MARGIN}" y="{MARGIN + number * LINE_HEIGHT - 5}" fill="{colour}">{text}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        PICTURE.write_text(draw(exchange(Path(folder))), "utf-8")
