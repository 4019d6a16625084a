"""What a person types."""

import atexit
import gc
import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("repogate does not run on native Windows. Install and run it inside WSL (wsl --install).")
    # Imports and listings make many objects that last, and the collector would go through them again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from repogate.cli.app import run
    from repogate.process.inherited import reset_inherited

    reset_inherited()
    run()
