"""Create .venv and install the pinned dependencies. Usage: make_venv.py CHECKOUT run|dev."""

import fcntl
import subprocess
import sys
import venv
from pathlib import Path


def main(checkout: Path, kind: str) -> int:
    folder = checkout / ".venv"
    folder.mkdir(exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        # Two clients may start the server for the first time at once.
        fcntl.flock(lock, fcntl.LOCK_EX)
        print("Setting up .venv (once)...", flush=True)
        python = folder / "bin" / "python"
        if not (python.exists() and (folder / "bin" / "pip").exists()):
            venv.create(folder, with_pip=True, symlinks=True)
        pip = [str(python), "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        target = ".[dev]" if kind == "dev" else "."
        status = subprocess.call(
            [*pip, "--constraint", "constraints.txt", "--editable", target], cwd=checkout
        )
        if status == 0:
            for ready in {"run", kind}:
                (folder / f".ready-{ready}").write_text(f"{checkout}\n")
        return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
