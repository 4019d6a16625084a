"""The hunks of changed files, as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from repogate.encoding import WIDE_BOMS, encoding_of
from repogate.errors import Code, Refusal
from repogate.git.changes import Change, stored_with_lf
from repogate.git.hunks import diff_texts
from repogate.git.repository import Git
from repogate.tools.comparison import Comparison
from repogate.workspace.keys import Masker
from repogate.workspace.paths import portable
from repogate.workspace.text import is_binary

Omission = Literal["budget", "binary", "denied", "too_large"]
_FILES_PER_BATCH = 40
_BYTES_PER_BATCH = 16 << 20
_CHARS_PER_LINE = 35


@dataclass
class Patch:
    change: Change
    hunks: str = ""
    omitted: Omission | None = None

    def header(self) -> str:
        """What makes the hunks a patch that `git apply` takes."""
        change = self.change
        old, new = _quote("a/", change.old_path or change.path), _quote("b/", change.path)
        lines = [f"diff --git {old} {new}"]
        if change.new.mode and not change.old.mode:
            lines.append(f"new file mode {change.new.mode:o}")
        elif change.old.mode and not change.new.mode:
            lines.append(f"deleted file mode {change.old.mode:o}")
        elif change.old.mode != change.new.mode:
            lines += [f"old mode {change.old.mode:o}", f"new mode {change.new.mode:o}"]
        if change.old_path:
            lines.append(f"similarity index {change.similarity}%")
            lines += [f"rename from {_quote('', change.old_path)}", f"rename to {_quote('', change.path)}"]
        if self.hunks:
            lines.append(f"--- {old if change.old.mode else '/dev/null'}")
            lines.append(f"+++ {new if change.new.mode else '/dev/null'}")
        return "\n".join(lines) + "\n"


def _quote(prefix: str, path: str) -> str:
    if path.isprintable() and '"' not in path and "\\" not in path and portable(path) == path:
        return prefix + path
    data = path.encode("utf-8", "surrogateescape")
    plain = set(range(32, 127)) - set(b'"\\')
    return '"' + prefix + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'


@dataclass
class Patcher:
    git: Git
    comparison: Comparison
    context_lines: int
    most_bytes: int

    def patches(self, changes: Sequence[Change], room: int) -> Iterator[Patch]:
        """In order. One run of git serves about as many files as will fill `room`."""
        batch: list[tuple[Patch, bytes, bytes]] = []
        expected = size = 0
        for change in changes:
            batch.append(self._load(change))
            size += len(batch[-1][1]) + len(batch[-1][2])
            expected += (sum(change.counts or ()) + 2 * self.context_lines + 2) * _CHARS_PER_LINE
            if expected > room or size > _BYTES_PER_BATCH or len(batch) == _FILES_PER_BATCH:
                yield from self._diff(batch)
                batch, expected, size = [], 0, 0
        yield from self._diff(batch)

    def _load(self, change: Change) -> tuple[Patch, bytes, bytes]:
        comparison = self.comparison
        if comparison.is_denied(change):
            return Patch(change, omitted="denied"), b"", b""
        change = comparison.measured(change)
        if change.old.oid and change.old.oid == change.new.oid:
            return Patch(change), b"", b""
        try:
            old = comparison.read(change.old_path or change.path, change.old, self.most_bytes)
            new = comparison.read(change.path, change.new, self.most_bytes)
        except Refusal as refusal:
            if refusal.code not in (Code.PATH_DENIED, Code.NOT_FOUND, Code.INVALID_ARGUMENT):
                raise
            return Patch(change, omitted="denied"), b"", b""
        if old is None or new is None:
            return Patch(change, omitted="too_large"), b"", b""
        if is_binary(old) or is_binary(new):
            return Patch(change, omitted="binary"), b"", b""
        maybe_converted = not change.new.oid and b"\r\n" in new and b"\r\n" not in old
        if maybe_converted and stored_with_lf(comparison.repository, change.path, new):
            new = new.replace(b"\r\n", b"\n")
        old, new = _narrow(old), _narrow(new)
        if comparison.project.settings.mask_keys:
            old, new = Masker()(old), Masker()(new)
        return Patch(change), old, new

    def _diff(self, batch: list[tuple[Patch, bytes, bytes]]) -> Iterator[Patch]:
        diffs = diff_texts(self.git, [(old, new) for _, old, new in batch], self.context_lines)
        for (patch, old, new), hunks in zip(batch, diffs, strict=True):
            patch.hunks = hunks.decode() if hunks.isascii() else self._decode(hunks, old, new)
            if patch.change.counts is None and not patch.omitted:  # Git takes UTF-16 for binary.
                patch.change = replace(patch.change, counts=(hunks.count(b"\n+"), hunks.count(b"\n-")))
            yield patch

    def _decode(self, hunks: bytes, old: bytes, new: bytes) -> str:
        """A change may be one of encoding, so each line is read in its own side's."""
        before, after = (encoding_of(side, self.comparison.project.settings.encoding) for side in (old, new))
        before, after = before.removesuffix("-sig"), after.removesuffix("-sig")  # A BOM is part of the patch.
        lines = hunks.split(b"\n")
        return "\n".join(line.decode(before if line[:1] == b"-" else after, "replace") for line in lines)


def _narrow(data: bytes) -> bytes:
    """UTF-16 and UTF-32 as UTF-8, whose lines git can tell."""
    return data.decode(encoding_of(data), "replace").encode() if data.startswith(WIDE_BOMS) else data
