"""Places a patch's hunks in a file: where the patch says, or else in the one place where they fit."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, groupby, islice, pairwise

from repogate.edit.closest import describe_miss
from repogate.edit.document import Document, Span
from repogate.edit.patch_parser import Hunk
from repogate.edit.splice import MOST_PLACES_NAMED, ambiguous, occurrences
from repogate.errors import Code, Refusal
from repogate.workspace.paths import show


def apply_hunks(document: Document, hunks: Sequence[Hunk]) -> Document:
    lines = [line for hunk in hunks for line in hunk.lines]
    if any(line.endswith("\r") or line[1:2] == "\ufeff" for line in lines):
        with suppress(Refusal):  # Git wrote it, from bytes like these.
            return _apply(document.literal(), hunks)
        hunks = [replace(hunk, lines=[_plain(line) for line in hunk.lines]) for hunk in hunks]
    return _apply(document, hunks)


def _plain(line: str) -> str:
    return line[0] + line[1:].removeprefix("\ufeff").removesuffix("\r")


def _apply(document: Document, hunks: Sequence[Hunk]) -> Document:
    lacks_newline = bool(document.text) and not document.text.endswith("\n")
    if lacks_newline:
        document = document.replaced([Span(len(document.text), len(document.text), "\n")])
    placer = _Placer(document)
    spans = [
        span for number, hunk in enumerate(hunks, 1) for span in _spans(hunk, placer.place(number, hunk))
    ]
    spans.sort(key=lambda span: span[:2])
    if any(one.end > other.start for one, other in pairwise(spans)):
        raise Refusal(
            Code.INVALID_ARGUMENT, f"Two hunks change the same lines of {show(document.path)}. Join them."
        )
    document = document.replaced(spans)
    if unended := "".join(hunk.unended for hunk in hunks):
        lacks_newline = unended.strip("-") != ""
    if lacks_newline and document.text.endswith("\n"):
        return document.replaced([Span(len(document.text) - 1, len(document.text), "")])
    return document


def _spans(hunk: Hunk, position: int) -> Iterator[Span]:
    for is_context, run in groupby(hunk.lines, lambda line: line[0] == " "):
        part, start = Hunk(list(run)), position
        position += sum(len(line) + 1 for line in part.side("-"))
        if not is_context:
            yield Span(start, position, "".join(line + "\n" for line in part.side("+")))


class _Placer:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._text = "\n" + document.text  # So that every line, the first too, follows a newline.
        self._starts = [0, *accumulate(len(line) + 1 for line in document.text.split("\n")[:-1])]
        self._done = 0
        self._drift = 0  # How far the hunk before lay from its stated line.

    def place(self, number: int, hunk: Hunk) -> int:
        old = "".join(line + "\n" for line in hunk.side("-"))
        position = self._find(f"Hunk {number}", hunk, "\n" + old)
        self._done = position + len(old)
        return position

    def _find(self, what: str, hunk: Hunk, wanted: str) -> int:
        document, text, has_lines = self._document, self._text, wanted != "\n"
        stated = None if hunk.start is None else max(0, hunk.start - has_lines)
        if (hunk.at_end or hunk.unended) and text.endswith(wanted):
            return len(text) - len(wanted)
        for line in () if stated is None else (stated + self._drift, stated):
            if 0 <= line < len(self._starts) and text.startswith(wanted, self._starts[line]):
                return self._starts[line]
        if not has_lines and not hunk.anchors:
            if stated is not None:
                raise Refusal(
                    Code.NO_MATCH,
                    f"{what} adds after line {stated}, but {show(document.path)} ends at line "
                    f"{len(self._starts) - 1}. Give it lines of context.",
                )
            return len(document.text)
        places = self._after_anchors(hunk.anchors, wanted) if hunk.anchors else []
        if not (has_lines or places):
            raise Refusal(
                Code.NO_MATCH,
                f"{what} follows an @@ line that is not in {show(document.path)}. Give it context.",
            )
        for start in (self._done, 0):
            places = places or list(islice(occurrences(text, wanted, start), MOST_PLACES_NAMED + 1))
        if not places:
            miss = describe_miss(document.text, wanted)
            raise Refusal(Code.NO_MATCH, f"{what} does not fit {show(document.path)}. {miss}")
        if len(places) > 1:
            raise ambiguous(document, what, places, "Give it more lines of context.")
        if stated is not None:
            self._drift = document.line_of(places[0]) - 1 - stated
        return places[0]

    def _after_anchors(self, anchors: list[str], wanted: str) -> list[int]:
        """The first fit after the anchors, from each place where the first of them stands."""
        places = set()
        whole_lines = [
            found.start()
            for found in re.finditer(rf"\n[ \t]*{re.escape(anchors[0])}[ \t]*(?=\n)", self._text)
        ]
        starts = whole_lines or list(occurrences(self._text, anchors[0]))
        for start in ([each for each in starts if each >= self._done] or starts)[: MOST_PLACES_NAMED + 1]:
            for anchor in anchors[1:]:
                start = self._text.find(anchor, start) if start >= 0 else -1
            if start >= 0:
                places.add(self._text.find(wanted, start + (wanted == "\n")))
        return sorted(places - {-1})
