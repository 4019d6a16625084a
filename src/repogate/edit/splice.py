"""Finds the text that an edit replaces. It matches exactly, once, or not at all."""

from collections.abc import Iterator, Sequence
from itertools import islice

from repogate.deadline import checkpoint
from repogate.edit.closest import describe_miss
from repogate.edit.document import Document, Span, too_large_to_edit, with_lf
from repogate.errors import Code, Refusal
from repogate.workspace.paths import show

MOST_PLACES_NAMED = 10
_LEAST_TELLING_CHARS = 8


def occurrences(text: str, wanted: str, start: int = 0, stride: int = 1) -> Iterator[int]:
    while (start := text.find(wanted, start)) >= 0:
        checkpoint()
        yield start
        start += stride


def ambiguous(document: Document, what: str, places: Sequence[int], advice: str) -> Refusal:
    lines = ", ".join(str(document.line_of(place)) for place in places[:MOST_PLACES_NAMED])
    more = " and more" * (len(places) > MOST_PLACES_NAMED)
    return Refusal(
        Code.AMBIGUOUS_MATCH, f"{what} fits {show(document.path)} at lines {lines}{more}. {advice}"
    )


def splice(
    document: Document, old_text: str, new_text: str, *, every: bool, what: str, most_bytes: int
) -> Document:
    old, text = with_lf(old_text), document.text
    # A CRLF that only the new text has is meant; any other is the local ending by another spelling.
    new = with_lf(new_text) if document.has_crlf or old != old_text else new_text
    found = occurrences(text, old, stride=len(old) if every else 1)
    places = list(found if every else islice(found, MOST_PLACES_NAMED + 1))
    if not places:
        advice = describe_miss(text, old)
        if len(new) >= _LEAST_TELLING_CHARS and is_applied(document, old, new):
            line = document.line_of(text.find(new))
            advice = f"new_text is at line {line}; if that is your edit, it is already done. {advice}"
        raise Refusal(Code.NO_MATCH, f"{what} is not in {show(document.path)}. {advice}")
    if len(places) > 1 and not every:
        raise ambiguous(document, what, places, "Add the lines round it, or pass replace_all=true.")
    if len(text) + len(places) * (len(new) - len(old)) > most_bytes:  # Before it can fill the memory.
        raise too_large_to_edit(document.path, most_bytes)
    return document.replaced([Span(place, place + len(old), new) for place in places])


def is_applied(document: Document, old_text: str, new_text: str) -> bool:
    """Whether the new text is there, and the old is nowhere outside it."""
    old, new, text = with_lf(old_text), with_lf(new_text), document.text
    if not new.strip() or new not in text:
        return False
    offsets = list(occurrences(new, old))
    return all(
        any(text.startswith(new, place - offset) for offset in offsets if offset <= place)
        for place in occurrences(text, old)
    )


def rewrite(document: Document, content: str) -> Document:
    """All of a file's text, keeping its encoding, byte order mark and line endings."""
    content = content.removeprefix("\ufeff") if document.mark else content
    return document.replaced(
        [Span(0, len(document.text), with_lf(content) if document.has_crlf else content)]
    )
