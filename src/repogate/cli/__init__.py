"""What a person types."""

import sys

from repogate.process.memory import collect_rarely


def main() -> None:
    if sys.platform == "win32":
        sys.exit("repogate does not run on native Windows. Install and run it inside WSL (wsl --install).")
    collect_rarely()
    from repogate.cli.app import run
    from repogate.process.inherited import reset_inherited

    reset_inherited()
    run()
