"""The write tools. Each contender starts from the same files, and is judged by what it leaves on disk."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from benchmark.clients import Call, Client
from benchmark.contenders import BARE, CODING, FILESYSTEM, OURS
from benchmark.corpus import Corpus, Unsuited
from benchmark.jobs import Job, Row, in_turn, tool

# Text by path; None where there is no file.
Files = Mapping[str, str | None]
ORDINARY_SIZES = range(2_000, 14_000)
CHANGE_ID = re.compile(r"Done: change_id (\w+)")


@dataclass(frozen=True)
class LineEdit:
    path: str
    text: str
    old: str
    new: str

    @property
    def result(self) -> str:
        return self.text.replace(self.old, self.new)


def line_edits(corpus: Corpus, count: int) -> list[LineEdit]:
    """One line in each of so many files. Every contender must be able to find it, so it occurs once."""
    edits: list[LineEdit] = []
    for path in corpus.random.sample(corpus.sources, len(corpus.sources)):
        data = (corpus.root / path).read_bytes()
        if len(data) in ORDINARY_SIZES and data.isascii() and b"\r" not in data and data.endswith(b"\n"):
            text = data.decode()
            lines = [line for line in text.split("\n") if len(line.strip()) > 20]
            if unique := [line for line in lines if text.count(line.strip()) == 1]:
                old = corpus.pick(unique)
                edits.append(LineEdit(path, text, old, old[::-1].strip()))
        if len(edits) == count:
            return edits
    raise Unsuited


def change(corpus: Corpus, before: Files, after: Files, calls: Mapping[str, Call]) -> Job:
    def restore() -> None:
        for path, text in before.items():
            if text is None:
                (corpus.root / path).unlink(missing_ok=True)
            else:
                (corpus.root / path).write_text(text)
        os.sync()  # Or the next contender to sync would pay for these writes too.

    def check(reply: str) -> str:
        found = {path: corpus.text(path) if (corpus.root / path).exists() else None for path in after}
        restore()
        return next((f"left {path} wrong" for path in after if found[path] != after[path]), "")

    return Job({**calls, BARE: Call(arguments=after)}, check, prepare=restore)


def change_lines(corpus: Corpus, edits: list[LineEdit], calls: Mapping[str, Call]) -> Job:
    return change(corpus, {e.path: e.text for e in edits}, {e.path: e.result for e in edits}, calls)


def envelope(*sections: str) -> Call:
    return tool("apply_patch", patch=f"*** Begin Patch\n{''.join(sections)}*** End Patch\n")


def as_patch(edits: list[LineEdit]) -> Call:
    return envelope(*(f"*** Update File: {e.path}\n@@\n-{e.old}\n+{e.new}\n" for e in edits))


def as_edits(edits: list[LineEdit]) -> Call:
    return tool("edit_files", edits=[{"path": e.path, "old_text": e.old, "new_text": e.new} for e in edits])


def write(corpus: Corpus) -> Job:
    [model] = line_edits(corpus, 1)
    path = f"{model.path}.copy"
    calls = {
        OURS: tool("write_file", path=path, content=model.text),
        FILESYSTEM: tool("write_file", path=str(corpus.root / path), content=model.text),
        CODING: tool("apply_changes", changes=[{"action": "create", "path": path, "content": model.text}]),
    }
    return change(corpus, {path: None}, {path: model.text}, calls)


def edit(corpus: Corpus, files: int) -> Job:
    edits = line_edits(corpus, files)
    calls = {OURS: as_edits(edits), CODING: as_patch(edits)}
    calls[FILESYSTEM] = in_turn(  # It takes one file a call.
        *(
            tool("edit_file", path=str(corpus.root / e.path), edits=[{"oldText": e.old, "newText": e.new}])
            for e in edits
        )
    )
    return change_lines(corpus, edits, calls)


def patch(corpus: Corpus, files: int) -> Job:
    edits = line_edits(corpus, files)
    return change_lines(corpus, edits, dict.fromkeys((OURS, CODING), as_patch(edits)))


def move(corpus: Corpus) -> Job:
    [file] = line_edits(corpus, 1)
    old, new = file.path, f"{file.path}.moved"
    calls = {
        OURS: tool("move_path", path=old, new_path=new),
        FILESYSTEM: tool("move_file", source=str(corpus.root / old), destination=str(corpus.root / new)),
    }
    return change(corpus, {old: file.text, new: None}, {old: None, new: file.text}, calls)


def delete(corpus: Corpus) -> Job:
    [file] = line_edits(corpus, 1)
    calls = {OURS: tool("delete_path", path=file.path), CODING: envelope(f"*** Delete File: {file.path}\n")}
    return change(corpus, {file.path: file.text}, {file.path: None}, calls)


def undo(corpus: Corpus) -> Job:
    edits = line_edits(corpus, 1)

    def edit_first(client: Client) -> Call:
        [change_id] = CHANGE_ID.findall(client.ask(as_edits(edits)).text)
        return tool("undo", change_id=change_id)

    original = {edits[0].path: edits[0].text}
    return replace(change(corpus, original, original, {OURS: tool("undo")}), lead_in=edit_first)


EDIT_ROWS = [
    Row("write_file: a new file", write, weight=1.5, once=True),
    Row("edit_files: one line", partial(edit, files=1), weight=3, once=True),
    Row("edit_files: five files", partial(edit, files=5), once=True),
    Row("edit_files: 100 files", partial(edit, files=100), weight=0.3, once=True),
    Row("apply_patch: one line", partial(patch, files=1), weight=1.5, once=True),
    Row("apply_patch: 100 files", partial(patch, files=100), weight=0.3, once=True),
    Row("move_path: a file", move, weight=1.5, once=True),
    Row("delete_path: a file", delete, weight=1.5, once=True),
    Row("undo: one line", undo, weight=1.5, once=True),
]
