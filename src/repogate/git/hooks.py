"""The files that the operator's own git runs or obeys unasked."""

import os
from contextlib import suppress
from pathlib import Path

from repogate.git.layout import Layout
from repogate.git.settings import GitSettings, expand


def hooks_and_config(layout: Layout | None, settings: GitSettings, home: Path) -> set[str]:
    """Host paths, both as they are named and with their links expanded."""
    places = list(settings.sources)
    if layout:
        named = [
            expand(path, layout.top, home)
            for key, path in settings.entries
            if key == "core.hookspath" and path
        ]
        for folder in (layout.common / "hooks", *named):
            places.append(folder)
            with suppress(OSError), os.scandir(folder) as hooks:
                places += (Path(hook.path) for hook in hooks if hook.is_symlink())
    return {form(place) for place in places for form in (os.path.normpath, os.path.realpath)}
