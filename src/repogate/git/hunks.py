"""Git's own line diff, run on bytes that we hand it.

Git opens nothing of the project for this, so a patch holds only what the workspace and the policy let by.
"""

import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

from repogate.git.repository import Git

_KEPT_BYTES, _KEPT_PAIRS = 8 << 20, 4096
# The pages of one change ask for many of the same pairs. The key is their content, so none goes stale.
_known: dict[tuple[bytes, bytes, int], bytes] = {}


def diff_texts(git: Git, pairs: Sequence[tuple[bytes, bytes]], context_lines: int) -> list[bytes]:
    """The hunks between each old and new text, from at most one run of git."""
    keys = [(hashlib.sha256(old).digest(), hashlib.sha256(new).digest(), context_lines) for old, new in pairs]
    found = {key: hunks for key in keys if (hunks := _known.get(key)) is not None}
    if missing := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in found}:
        found.update(zip(missing, _run(git, list(missing.values()), context_lines), strict=True))
        _known.update(found)
        if len(_known) > _KEPT_PAIRS or sum(map(len, list(_known.values()))) > _KEPT_BYTES:
            _known.clear()
    return [found[key] for key in keys]


def _run(git: Git, pairs: Sequence[tuple[bytes, bytes]], context_lines: int) -> list[bytes]:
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
