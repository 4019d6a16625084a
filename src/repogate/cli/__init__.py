"""What a person types."""

import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("repogate does not run on native Windows. Install and run it inside WSL (wsl --install).")
    from repogate.cli.app import run

    run()
