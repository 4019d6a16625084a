"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The config file.")]
Repos = Annotated[
    list[Path] | None,
    typer.Option("--repo", metavar="DIR", help="Serve this folder. May be repeated."),
]
AllowWrite = Annotated[
    bool,
    typer.Option("--allow-write", help="Allow edits in folders that the config does not name."),
]
ReadOnly = Annotated[
    bool,
    typer.Option("--read-only", help="Take write, run and sync from every project."),
]
