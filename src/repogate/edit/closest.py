"""Says where text that was not found comes closest, and how it differs. Never used to choose a place."""

import re

from repogate.edit.preview import line_diff
from repogate.workspace.keys import MASK, mask_text

_PASTED_NUMBER = re.compile(r"(?m)^ *\d+-?(?:\t|[:|→] ?)")
_ANCHORS, _PLACES_EACH = 5, 3
_LEAST_LIKENESS = 50
_MOST_LINES_SHOWN = 30
_MOST_CHARS_COMPARED = 5000


def describe_miss(text: str, wanted: str) -> str:
    if set(MASK.findall(wanted)) - set(MASK.findall(text)):
        return "A masked key stands for other text. Leave its line out, and edit the lines round it."
    text = mask_text(text)
    if wanted.replace("\\n", "\n") in text:
        return "It has a backslash and an n where the file has a line break. Escape it once only."
    stripped = _PASTED_NUMBER.sub("", wanted)
    has_numbers = len(_PASTED_NUMBER.findall(wanted)) >= len(wanted.strip("\n").split("\n"))
    lines, sought = text.split("\n"), (stripped if has_numbers else wanted).strip("\n").split("\n")
    start = _closest(lines, sought)
    if start is None:
        return "Nothing there is like it. Read the file again."
    passage = lines[start : start + len(sought)]
    squashed, squashed_passage = "".join("".join(sought).split()), "".join("".join(passage).split())
    if has_numbers:
        cause = "It starts with line numbers; leave them out."
    elif squashed in squashed_passage:
        cause = "Only indentation or other whitespace differs."
    elif squashed.casefold() in squashed_passage.casefold():
        cause = "Only letter case differs."
    else:
        cause = "Copy the text from the file."
    rows = line_diff([] if sought == passage else sought, passage, _MOST_LINES_SHOWN, start)
    shown = "\n".join(re.sub(r"\A-\d+", "-", row) for row in rows[:_MOST_LINES_SHOWN])
    if MASK.search(shown):
        cause += " Keys are masked below, so leave them out."
    return f"{cause} The closest passage is at line {start + 1} (- yours, + the file's):\n{shown}\n"


def _closest(lines: list[str], sought: list[str]) -> int | None:
    from rapidfuzz import fuzz, process

    def flat(part: list[str]) -> str:
        return " ".join(" ".join(part).split())[:_MOST_CHARS_COMPARED].casefold()

    def fits(part: str, line: str, **_: object) -> float:
        return (fuzz.partial_ratio if len(part) < len(line) else fuzz.ratio)(part, line)

    choices = [line.strip()[:300].casefold() for line in lines]
    anchors = sorted(enumerate(sought), key=lambda each: -len(each[1].strip()))[:_ANCHORS]
    # One line may be only part of a line of the file.
    scorer = fits if len(sought) == 1 and len(lines) < 100_000 else fuzz.ratio
    starts = {
        max(0, place - offset)
        for offset, line in anchors
        for _, _, place in process.extract(flat([line])[:300], choices, scorer=scorer, limit=_PLACES_EACH)
    }
    likeness = {
        start: scorer(flat(sought), flat(lines[start : start + len(sought)])) for start in sorted(starts)
    }
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best is not None and likeness[best] >= _LEAST_LIKENESS else None
