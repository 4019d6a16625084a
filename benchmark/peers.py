"""Installs the peers, each at a fixed version. ripgrep, git and Node come from PATH."""

import subprocess
import sys
import venv
from pathlib import Path

NPM = {"@ff-labs/fff-node": "0.11.0", "@modelcontextprotocol/server-filesystem": "2026.8.31"}
PYPI = {"mcp-server-git": "2026.10.19", "coding-tools-mcp": "0.5.0"}
BESIDE = {"mcp-server-git": ["gitpython==3.1.62"]}  # GitPython 3.3 refuses a git older than 2.52.


def python_program(folder: Path, name: str) -> Path:
    """Each has an environment of its own, so that neither constrains the other's dependencies."""
    return folder / name / "bin" / name


def install_missing(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not all((folder / "node_modules" / name).exists() for name in NPM):
        packages = [f"{name}@{version}" for name, version in NPM.items()]
        npm: list[str | Path] = ["npm", "install", "--ignore-scripts", "--save-exact", "--prefix", folder]
        subprocess.run([*npm, *packages], stdout=sys.stderr, check=True)
    for name, version in PYPI.items():
        if not python_program(folder, name).exists():
            venv.create(folder / name, with_pip=True, symlinks=True)
            pip: list[str | Path] = [folder / name / "bin/pip", "install", "--quiet"]
            subprocess.run([*pip, f"{name}=={version}", *BESIDE.get(name, [])], stdout=sys.stderr, check=True)
