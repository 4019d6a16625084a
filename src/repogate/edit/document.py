"""A file's text, edited by splicing bytes: nothing outside an edit is encoded again."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple

from repogate.deadline import checkpoint
from repogate.edit.lines import differences
from repogate.encoding import encoding_of
from repogate.errors import Code, Refusal
from repogate.workspace.paths import show
from repogate.workspace.text import is_binary

_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Span(NamedTuple):
    start: int
    end: int
    text: str


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def too_large_to_edit(path: str, most_bytes: int) -> Refusal:
    return Refusal(
        Code.TOO_LARGE,
        f"{show(path)} is, or would be, over {most_bytes:,} bytes (limits.file_bytes). Tell the operator.",
    )


@dataclass(frozen=True)
class Document:
    path: str
    mark: bytes
    body: bytes
    codec: str
    is_literal: bool = False  # A CR is then part of its line, and is matched and written as given.

    @classmethod
    def of(cls, path: str, data: bytes, configured: str | None) -> "Document":
        if is_binary(data):
            raise Refusal(Code.BINARY_FILE, f"{show(path)} is binary, not text. It can be moved or deleted.")
        mark = next((mark for mark in _MARKED if data.startswith(mark)), b"")
        return cls(path, mark, data[len(mark) :], _MARKED.get(mark) or encoding_of(data, configured))

    @property
    def data(self) -> bytes:
        return self.mark + self.body

    @cached_property
    def text(self) -> str:
        """What spans count in: as a reply shows it, with LF endings."""
        return self._raw if self.is_literal else with_lf(self._raw)

    @property
    def has_crlf(self) -> bool:
        return "\r\n" in self._raw

    def literal(self) -> "Document":
        """As git sees it, where a UTF-8 byte order mark is part of the first line."""
        whole = replace(self, mark=b"", body=self.data) if self.codec == "utf-8" else self
        return replace(whole, is_literal=True)

    def line_of(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def replaced(self, spans: Sequence[Span]) -> "Document":
        """The spans are in order, and do not overlap."""
        parts, expected, raw_done, bytes_done = list[bytes](), list[str](), 0, 0
        for span in chain.from_iterable(map(self._narrowed, spans)):
            start, end = self._raw_position(span.start), self._raw_position(span.end)
            needs_crlf = "\n" in span.text and self._ends_in_crlf(span.start)
            new = with_lf(span.text).replace("\n", "\r\n") if needs_crlf else span.text
            first = bytes_done + len(self._raw[raw_done:start].encode(self.codec, self._errors))
            parts += [self.body[bytes_done:first], self._encode(new)]
            expected += [self._raw[raw_done:start], new]
            raw_done, bytes_done = end, first + len(self._raw[start:end].encode(self.codec, self._errors))
        result = replace(self, body=b"".join([*parts, self.body[bytes_done:]]))
        if result._raw != "".join([*expected, self._raw[raw_done:]]):
            raise self._damaged()
        return result

    @property
    def _errors(self) -> str:
        return "surrogatepass" if self.codec.startswith(("utf-16", "utf-32")) else "surrogateescape"

    @cached_property
    def _raw(self) -> str:
        try:
            return self.body.decode(self.codec, self._errors)
        except UnicodeDecodeError:
            raise self._damaged() from None

    @cached_property
    def _crlfs(self) -> list[int]:
        """Where `text` has an LF for a CRLF."""
        found = () if self.is_literal else re.finditer("\r\n", self._raw)
        return [each.start() - count for count, each in enumerate(found)]

    def _raw_position(self, position: int) -> int:
        return position + bisect_left(self._crlfs, position)

    def _ends_in_crlf(self, position: int) -> bool:
        """The line's ending; for a last line that has none, that of the line before."""
        if not self._crlfs:
            return False
        end = self.text.find("\n", position)
        end = self.text.rfind("\n") if end < 0 else end
        return self._raw[self._raw_position(end)] == "\r"

    def _narrowed(self, span: Span) -> Iterator[Span]:
        """Less the lines that it only repeats, which so keep their own bytes and endings."""
        checkpoint()
        old, new = self.text[span.start : span.end].split("\n"), span.text.split("\n")
        starts = list(accumulate((len(line) + 1 for line in old), initial=span.start))
        for old_first, old_end, first, end in differences(old, new):
            start, stop, lines = starts[old_first], starts[old_end], new[first:end]
            if lines and stop > start:
                yield Span(start, stop - 1, "\n".join(lines))
            elif old_end == len(old):  # The last line has no newline after it, so take the one before.
                yield Span(start - 1, stop - 1, "".join(f"\n{line}" for line in lines))
            else:
                yield Span(start, stop, "".join(f"{line}\n" for line in lines))

    def _encode(self, text: str) -> bytes:
        try:
            return text.encode(self.codec)
        except UnicodeEncodeError as error:
            character = text[error.start]
            raise Refusal(
                Code.INVALID_ARGUMENT,
                f"{show(self.path)} is in {self.codec}, which cannot hold {show(character)} "
                f"(U+{ord(character):04X}). Use an escape or another character.",
            ) from None

    def _damaged(self) -> Refusal:
        return Refusal(
            Code.WRITE_FAILED,
            f"{show(self.path)} is not valid {self.codec}, so an edit could damage it. Tell the operator.",
        )
