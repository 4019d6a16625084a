"""Reads a unified diff, or Codex's `*** Begin Patch` form, forgiving what models get wrong about either."""

import os
import re
from dataclasses import dataclass, field

from repogate.errors import Code, Refusal
from repogate.git.names import unquote
from repogate.workspace.paths import portable

_HUNK = re.compile(r"@@+ -(\d{1,12})(?:,(\d{1,12}))? \+\d+(?:,(\d{1,12}))? @@")
_CODEX_FILE = re.compile(r"\*\*\* (Add|Delete|Update) File: *(.*)")
_GIT_HEADER = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|index) (.*)"
)
# Git's usual pair, those of -R, and those of diff.mnemonicPrefix.
_PREFIXES = {("a/", "b/"), ("b/", "a/"), ("i/", "w/"), ("c/", "w/"), ("c/", "i/")}
_BACKUP = re.compile(r"^a/|(\.orig|\.bak|\.old|~)$")  # On the old name alone, these mean no rename.
_HUNK_LINE = re.compile(r"[-+]| +\S")
_CHANGED_LINE = re.compile(r"\+|-[^- ]|-  ")  # Not a bullet or a rule.
_AFTER_HUNK = ("\0", "```", "diff ", "Index: ", "Only in ", "*** End")  # NUL stands for the patch's end.
_REGULAR_MODE = re.compile(r"100[0-7]{3}")


@dataclass
class Hunk:
    lines: list[str] = field(default_factory=list)  # Each with its sign.
    start: int | None = None  # The old file's line, from 1, if the patch says.
    anchors: list[str] = field(default_factory=list)  # Lines that come before it.
    at_end: bool = False
    unended: str = ""  # The signs of lines that are said to have no newline.

    def side(self, sign: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in (" ", sign)]


@dataclass
class FilePatch:
    old_path: str | None  # None: the file is new.
    new_path: str | None  # None: it is deleted.
    hunks: list[Hunk] = field(default_factory=list)
    is_copy: bool = False
    is_executable: bool | None = None


def _malformed(problem: str) -> Refusal:
    return Refusal(Code.INVALID_ARGUMENT, f"The patch {problem}.")


def parse_patch(text: str) -> list[FilePatch]:
    if text.count("\n") == text.count("\r\n"):  # The patch's own endings, not those of a file.
        text = text.replace("\r\n", "\n")
    lines = text.removeprefix("\ufeff").removesuffix("\n").split("\n")
    first = next((line for line in lines if line.startswith(("*** ", "--- ", "diff --git "))), "")
    is_codex = first.startswith("*** Begin Patch") or _CODEX_FILE.match(first)
    files = _parse_codex(lines) if is_codex else _Unified(lines).files()
    if not files:
        raise _malformed(
            "names no file. Send a unified diff with --- and +++ lines, or the *** Begin Patch form"
        )
    for hunk in (hunk for file in files if file.old_path is None for hunk in file.hunks):
        hunk.lines = ["+" if line == " " else line for line in hunk.lines]  # A new file has no context.
    return files


def _parse_codex(lines: list[str]) -> list[FilePatch]:
    files: list[FilePatch] = []
    is_open = False  # Prose may lie round a block, and another block may follow.
    for number, line in enumerate(lines, 1):
        if found := _CODEX_FILE.match(line):
            is_open = True
            action, path = found[1], found[2].strip()
            old_path, new_path = None if action == "Add" else path, None if action == "Delete" else path
            files.append(FilePatch(old_path, new_path, [Hunk()]))
        elif line.rstrip() == "*** End Patch":
            is_open = False
        elif not is_open:
            continue
        elif line.startswith("*** Move to:"):
            files[-1].new_path = line.partition(":")[2].strip()
        elif line.rstrip() == "*** End of File":
            files[-1].hunks[-1].at_end = True
        elif line.startswith("@@"):
            hunks = files[-1].hunks
            if hunks[-1].lines:
                hunks.append(Hunk())
            if not _HUNK.match(line) and (anchor := line.strip("@ ")):
                hunks[-1].anchors.append(anchor)
        elif not _take_line(files[-1].hunks[-1], line):
            raise _stray(number)
    if is_open:
        raise _malformed("has no *** End Patch line, so it may be cut short. Send it whole")
    for file in files:
        file.hunks = [hunk for hunk in map(_without_padding, file.hunks) if hunk.lines]
    return files


def _take_line(hunk: Hunk, line: str) -> bool:
    if line.startswith("\\") and hunk.lines:
        hunk.unended += hunk.lines[-1][:1]
    elif line[:1] in ("", " ", "+", "-") or line == "\r":
        hunk.lines.append(" \r" if line == "\r" else line)
    else:
        return False
    return True


def _without_padding(hunk: Hunk) -> Hunk:
    """A bare empty line is context that lost its space, unless it only trails the hunk."""
    while hunk.lines and not hunk.lines[-1]:
        hunk.lines.pop()
    hunk.lines = [line or " " for line in hunk.lines]
    return hunk


def _stray(number: int) -> Refusal:
    return _malformed(f"has a line ({number}) in a hunk that starts with none of space, + and -. Give it one")


class _Unified:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._at = 0

    def files(self) -> list[FilePatch]:
        files: list[FilePatch] = []
        while self._at < len(self._lines):
            line = self._lines[self._at]
            if self._starts_file(self._at):
                files.append(self._header())
            elif line.startswith("@@") and files:
                files[-1].hunks.append(hunk := self._hunk())
                if files[-1].old_path and hunk.start is None and not hunk.side("-"):
                    raise _malformed("has a hunk with neither line numbers nor context. Give it context")
            elif line.startswith(("Binary files ", "GIT binary patch")):
                raise Refusal(Code.BINARY_FILE, "The patch changes a binary file. Leave that file out.")
            elif line.startswith("@@"):
                raise _malformed("has a hunk before any file name. Put --- a/PATH and +++ b/PATH above it")
            elif line == "-- ":  # A mail's signature, and maybe the next mail.
                self._at += 1
                while self._at < len(self._lines) and not self._starts_file(self._at):
                    self._at += 1
            elif files and line.startswith(("+", "-")) and files[-1].hunks:
                raise _stray(self._at)  # To go on would apply half a hunk.
            elif files and line.startswith(("+", "-")):
                raise _malformed(
                    f"has changed lines with no @@ line above them (line {self._at + 1}). Add one"
                )
            elif files and line.startswith("```"):  # Prose may follow the fence.
                fence = self._at
                while self._at < len(self._lines) and not self._resumes(self._at):
                    if (_HUNK_LINE if self._at == fence + 1 else _CHANGED_LINE).match(self._line(self._at)):
                        raise _stray(fence + 1)  # The fence is a line of the file, and the hunk goes on.
                    self._at += 1
            else:
                self._at += 1
        return files

    def _line(self, at: int) -> str:
        return self._lines[at] if at < len(self._lines) else "\0"

    def _starts_file(self, at: int) -> bool:
        return self._line(at).startswith("diff --git ") or self._names_sides(at)

    def _resumes(self, at: int) -> bool:
        return self._starts_file(at) or self._line(at).startswith("@@")

    def _names_sides(self, at: int) -> bool:
        return self._line(at).startswith("--- ") and self._line(at + 1).startswith("+++ ")

    def _header(self) -> FilePatch:
        facts: dict[str, str] = {}
        old: str | None = None
        new: str | None = None
        if (line := self._line(self._at)).startswith("diff --git "):
            # Unless the file is renamed, its two names are equally long.
            names = line.removeprefix("diff --git ")
            old, new = _name(names[: len(names) // 2]), _name(names[len(names) // 2 + 1 :])
            self._at += 1
            facts = self._git_facts()
        if self._names_sides(self._at):
            before, after = (_name(self._line(self._at + side)[4:]) for side in (0, 1))
            if old and new and not (before and after):  # Git's own line has both prefixes.
                facts.setdefault("deleted file mode" if before else "new file mode", "100644")
            else:
                old, new = before, after
            self._at += 2
        if ((old or "a/")[:2], (new or "b/")[:2]) in _PREFIXES:
            old, new = old and old[2:], new and new[2:]
        if source := facts.get("rename from") or facts.get("copy from"):
            old, new = _name(source), _name(facts.get("rename to") or facts.get("copy to") or source)
        elif old and new and _BACKUP.sub("", old) == new:
            old = new
        elif old and new in (f"{old}.new", f"b/{old}"):
            new = old
        modes = [value for key, value in facts.items() if key.endswith("mode")]
        modes += facts.get("index", "").split()[1:]
        if not all(map(_REGULAR_MODE.fullmatch, modes)):
            raise Refusal(
                Code.PATH_DENIED, "The patch changes a symlink or a submodule. Leave that part out."
            )
        old, new = None if "new file mode" in facts else old, None if "deleted file mode" in facts else new
        if not (old or new):
            raise _malformed(f"has no file name at line {self._at}. Write --- a/PATH and +++ b/PATH")
        mode = facts.get("new mode") or facts.get("new file mode")
        return FilePatch(old, new, [], "copy from" in facts, bool(int(mode, 8) & 0o100) if mode else None)

    def _git_facts(self) -> dict[str, str]:
        """The lines that follow `diff --git`, by their first words."""
        facts = {}
        while True:
            line = self._line(self._at)
            if found := _GIT_HEADER.match(line):
                facts[found[1]] = found[2].strip()
            elif "similarity index" not in line[:20]:
                return facts
            self._at += 1

    def _hunk(self) -> Hunk:
        found = _HUNK.match(self._lines[self._at])
        hunk = Hunk(start=int(found[1]) if found else None)
        self._at += 1
        end = found and self._counted_end(int(found[2] or 1), int(found[3] or 1))
        if end:
            for line in self._lines[self._at : end]:
                _take_line(hunk, line or " ")  # The counts say that an empty line is context.
            self._at = end
        else:
            while not self._ends_hunk(self._at):
                _take_line(hunk, self._lines[self._at])
                self._at += 1
        _without_padding(hunk)
        is_short = found and len(hunk.side("+")) < int(found[3] or 1)
        if is_short and not (self._resumes(self._at) or self._line(self._at).startswith(_AFTER_HUNK)):
            raise _stray(self._at + 1)
        return hunk

    def _ends_hunk(self, at: int) -> bool:
        line = self._line(at)
        starts_file = self._names_sides(at) and self._line(at + 2).startswith("@@")
        return starts_file or (line[:1] not in ("", " ", "+", "-", "\\") and line != "\r")

    def _counted_end(self, old: int, new: int) -> int | None:
        """Where the hunk ends, if its counts are right. Only they can tell a removed `-- x` from a header."""
        at = self._at
        while old > 0 or new > 0 or self._line(at).startswith("\\"):
            sign = self._line(at)[:1] or " "
            if sign not in " +-\\":
                return None
            old, new, at = old - (sign in " -"), new - (sign in " +"), at + 1
        after = next(each for each in range(at, len(self._lines) + 1) if self._line(each))
        is_signature = self._line(after) == "-- " and self._line(after + 1)[:1].isdigit()
        return at if old == new == 0 and (self._ends_hunk(after) or is_signature) else None


def _name(written: str) -> str | None:
    name = written.removesuffix("\r").partition("\t")[0]
    if name.strip() == "/dev/null":
        return None
    return portable(unquote(os.fsencode(name))) if name.startswith('"') else name
