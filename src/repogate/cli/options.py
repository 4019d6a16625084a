"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

_PANEL = "Projects"
Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The config file.", rich_help_panel=_PANEL)
]
Repos = Annotated[
    list[Path] | None,
    typer.Option("--repo", metavar="DIR", help="Serve this folder. May be repeated.", rich_help_panel=_PANEL),
]
AllowWrite = Annotated[
    bool,
    typer.Option(
        "--allow-write", help="Allow edits in folders that the config does not name.", rich_help_panel=_PANEL
    ),
]
ReadOnly = Annotated[
    bool,
    typer.Option("--read-only", help="Take write, run and sync from every project.", rich_help_panel=_PANEL),
]
