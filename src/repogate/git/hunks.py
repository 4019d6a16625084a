"""Git's own line diff, run on bytes that we hand it.

Git opens nothing of the project for this, so a patch holds only what the workspace and the policy let by.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from repogate.git.repository import Git


def diff_texts(git: Git, pairs: Sequence[tuple[bytes, bytes]], context_lines: int) -> list[bytes]:
    """The hunks between each old and new text, from one run of git."""
    hunks = [b""] * len(pairs)
    differing = [(number, pair) for number, pair in enumerate(pairs) if pair[0] != pair[1]]
    if not differing:
        return hunks
    with tempfile.TemporaryDirectory(dir=git.scratch) as folder:
        for index, side in enumerate("ab"):
            Path(folder, side).mkdir()
            for number, pair in differing:
                Path(folder, side, str(number)).write_bytes(pair[index])
        options = ["--no-index", "--text", "--no-renames", "--no-prefix", f"--unified={context_lines}"]
        output = git.launcher.at(git.empty, Path(folder)).run("diff", *options, "a", "b", accept=(1,))
    # Every line of a hunk has a prefix, so none can pass for this header.
    for section in (b"\n" + output.removesuffix(b"\n")).split(b"\ndiff --git a/")[1:]:
        hunks[int(section[: section.index(b" ")])] = section[section.index(b"\n@@ ") + 1 :] + b"\n"
    return hunks
