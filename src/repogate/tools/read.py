"""read_file and read_files."""

import re
from contextlib import closing
from dataclasses import dataclass, field, replace

from pydantic import Field, NonNegativeInt, PositiveInt

from repogate.access import Permission
from repogate.errors import Code, Refusal
from repogate.git.lfs import parse_pointer
from repogate.search.scan import Scan
from repogate.search.symbols.languages import has_grammar
from repogate.search.symbols.name import Name
from repogate.search.symbols.source import LARGEST_PARSED, Parsed, parse, source_of
from repogate.snapshot.base import Snapshot
from repogate.tools.cursors import bad_cursor, cursor_number
from repogate.tools.excerpt import numbered, take_excerpt
from repogate.tools.outline import Entry, choose, entries, error_notes, lies_in, overview, why_unparsed
from repogate.tools.symbols import Use, around, name_from
from repogate.tools.tool import Arguments, Call, Page, ProjectPath, Ref, Result, tool
from repogate.tools.wording import clipped, counted
from repogate.workspace.paths import portable, show
from repogate.workspace.text import Content, digest_of, short_hash

_LARGEST_IMAGE = 3 << 20
_IMAGE = re.compile(
    rb"(?s)(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)"
)
_HEADER_CHARS = 120
_LEAST_USEFUL_ROOM = 600
_MOST_BYTES_BESIDE_A_SYMBOL = 200


@dataclass(kw_only=True)
class FileText(Result):
    path: ProjectPath
    content: str = ""
    start_line: int = 0
    end_line: int = 0
    total_lines: int = 0
    encoding: str | None = None
    hash: str
    ref: str | None
    outline: list[Entry] = field(default_factory=list)
    matches: list[Use] = field(default_factory=list)

    def render(self) -> str:
        if self.start_line and self.total_lines:
            extent = f"lines {self.start_line}-{self.end_line} of {self.total_lines}"
            lines = [numbered(self.content.split("\n"), self.start_line)]
        else:
            extent, lines = counted(self.total_lines, "line") if self.total_lines else "empty", []
        facts = [extent, f"hash {self.hash}", *[self.encoding or ""] * (self.encoding != "utf-8")]
        header = f"// {show(self.path)}{f' at {self.ref}' if self.ref else ''}: {', '.join(facts)}"
        if self.outline:
            lines += ["// Outline:", *(entry.render() for entry in self.outline)]
        return "\n".join([header, *lines, *(f"{use.line}\t{use.text}" for use in self.matches)])


@dataclass(kw_only=True)
class Picture(FileText):
    media_type: str
    data: bytes = field(repr=False)

    def render(self) -> str:
        return f"// {show(self.path)}: {self.media_type}, {len(self.data):,} bytes, hash {self.hash}"

    def image(self) -> tuple[str, bytes]:
        return self.media_type, self.data


class ReadFile(Arguments):
    path: str
    start_line: PositiveInt = 1
    end_line: PositiveInt | None = None
    column: NonNegativeInt = Field(0, description="From a Next call")
    ref: Ref = None
    symbol: str | None = Field(None, description="Only this name or Class.method")
    outline: bool = Field(False, description="List definitions")


@tool(Permission.READ)
def read_file(call: Call, args: ReadFile) -> FileText:
    """Read a file as numbered lines, or view an image."""
    snapshot = call.snapshot(args.ref)
    path = snapshot.locate_file(args.path)
    with snapshot.read(path) as content:
        if picture := _picture(path, content, snapshot.ref):
            return picture
        if content.rest and content.size <= LARGEST_PARSED and has_grammar(path):
            content = content._replace(rest=list(content.rest))  # It may be gone through again.
        file = _OpenFile(call, snapshot, path, content)
        line = args.start_line if "start_line" in args.model_fields_set else None
        if args.outline:
            return file.outline(args, line)
        if args.symbol:
            return file.symbol(name_from(args.symbol), line)
        if (args.start_line, args.end_line, args.column) == (1, None, 0):
            return file.first_page()
        return file.lines(call.budget, args.start_line, args.end_line, args.column)


@dataclass
class _OpenFile:
    call: Call
    snapshot: Snapshot
    path: str
    content: Content

    def lines(self, room: int, first: int = 1, last: int | None = None, column: int = 0) -> FileText:
        text, resume = _text(self.snapshot, self.path, self.content, room, first, last, column)
        if resume:
            text.notes += [f"Line {resume[0]} goes on."] * bool(resume[1])
            place = {"start_line": resume[0], "end_line": last, "column": resume[1] or None}
            text.next_call = self.call.again(ref=text.ref, **place, symbol=None, outline=None)
        return text

    def first_page(self) -> FileText:
        """If there are more, the outline tells which of them to read."""
        room = self.call.budget
        text = self.lines(room)
        if not text.next_call or room < 2 * _LEAST_USEFUL_ROOM:
            return text
        try:
            parsed = self._parsed()
        except Refusal as refusal:
            text.notes.append(f"No outline. {refusal.message}")
            return text
        if not parsed or not (definitions := parsed.definitions):
            return text
        outline = overview(definitions, room // 3)
        text = self.lines(room - sum(len(entry.render()) + 1 for entry in outline) - len("// Outline: "))
        text.outline = outline
        if len(outline) < len(definitions):
            text.notes.append(f"The outline has {len(outline)} of {len(definitions)}; outline=true has more.")
        text.notes += error_notes(parsed)
        return text

    def outline(self, args: ReadFile, line: int | None) -> FileText:
        text = self._facts()
        if not (parsed := self._parsed()):
            raise Refusal(
                Code.TOO_LARGE if has_grammar(self.path) else Code.INVALID_ARGUMENT,
                f"{why_unparsed(self.path, self.content.size)}, so it has no outline. Read it by lines.",
            )
        if args.symbol:
            chosen, text.notes = choose(self.path, parsed, name_from(args.symbol), line)
            wanted = [each for each in parsed.definitions if lies_in(each, chosen)]
        else:
            lines = range(args.start_line, (args.end_line or text.total_lines) + 1)
            wanted = [each for each in parsed.definitions if each.start_line in lines]
        # Any number of definitions can share a line, so `column` counts those that were shown.
        wanted = wanted[args.column :]
        text.outline = entries(wanted, self._room(), signatures=True)
        if len(text.outline) < len(wanted):
            text.next_call = self.call.again(ref=text.ref, column=args.column + len(text.outline))
        text.notes += ["No definitions."] * (not wanted) + error_notes(parsed)
        return text

    def symbol(self, name: Name, line: int | None) -> FileText:
        if not (parsed := self._parsed()):
            return self._whole_words(name, line or 1)
        chosen, notes = choose(self.path, parsed, name, line)
        # In a minified file, the rest of the line is left out.
        skipped = chosen.start_column * (chosen.start_column > _MOST_BYTES_BESIDE_A_SYMBOL)
        text = self.lines(self.call.budget, chosen.comment_line, chosen.end_line, skipped)
        shown, size = text.content.encode(), chosen.end_column - skipped
        is_cut = chosen.comment_line == chosen.end_line and len(shown) > size + _MOST_BYTES_BESIDE_A_SYMBOL
        if is_cut:
            text = replace(text, content=shown[:size].decode("utf-8", "ignore"), notes=[], next_call=None)
        text.notes += [f"This is a part of line {chosen.start_line}."] * bool(skipped or is_cut) + notes
        return text

    def _whole_words(self, name: Name, first: int) -> FileText:
        text, room = self._facts(), self._room()
        with closing(Scan(self.snapshot, name.matcher).hits([self.path])) as hits:
            for hit in (hit for hit in hits if hit.line >= first):
                use = Use(self.path, hit.line, around(name, hit.text), parsed=False)
                if (room := room - len(f"{use.line}\t{use.text}\n")) < 0 and text.matches:
                    text.next_call = self.call.again(ref=text.ref, start_line=hit.line)
                    break
                text.matches.append(use)
        reason = why_unparsed(self.path, self.content.size)
        if not text.matches:
            raise Refusal(Code.NO_MATCH, f"{reason}, and has no whole-word match. Try search_code.")
        text.notes.append(f"These are whole-word matches: {reason}.")
        return text

    def _parsed(self) -> Parsed | None:
        source = source_of(self.path, self.content, self.snapshot)
        return None if source is None else parse(self.call.site.parser, self.path, source)

    def _facts(self) -> FileText:
        """The header, without any lines."""
        text, _ = _text(self.snapshot, self.path, self.content, 0, 1, 1, 0)
        return replace(text, content="", start_line=0, end_line=0)

    def _room(self) -> int:
        return self.call.budget - len(show(self.path)) - _HEADER_CHARS


def _picture(path: str, content: Content, ref: str | None) -> Picture | None:
    kind = _IMAGE.match(content.head)
    if not kind or content.size > _LARGEST_IMAGE or 0 not in content.head:
        return None
    data = content.whole()
    return Picture(
        path=path,
        hash=short_hash(digest_of([data])),
        ref=ref,
        media_type=f"image/{kind.lastgroup}",
        data=data,
    )


def _text(
    snapshot: Snapshot, path: str, content: Content, room: int, first: int, last: int | None, column: int
) -> tuple[FileText, tuple[int, int] | None]:
    if pointer := parse_pointer(content.head):
        raise Refusal(
            Code.BINARY_FILE,
            f"{show(path)} is a Git LFS pointer to a file of {pointer[1]:,} bytes, which is stored elsewhere.",
        )
    room = max(50, room - len(show(path)) - _HEADER_CHARS)
    excerpt = take_excerpt(path, content, snapshot, room, first, last, column)
    text = FileText(
        path=path,
        content="\n".join(excerpt.lines),
        start_line=excerpt.start_line,
        end_line=excerpt.end_line,
        total_lines=excerpt.total_lines,
        encoding=excerpt.encoding,
        hash=excerpt.hash,
        ref=snapshot.ref,
    )
    return text, excerpt.resume


@dataclass
class Failure:
    path: str
    error: str

    def render(self) -> str:
        return f"// {self.error}"


@dataclass(kw_only=True)
class Files(Page):
    files: list[FileText]
    failures: list[Failure]

    def render(self) -> str:
        parts: list[FileText | Failure] = [*self.files, *self.failures]
        return "\n".join(part.render() for part in parts)


class ReadFiles(Arguments):
    paths: list[str] = Field(min_length=1)
    ref: Ref = None
    cursor: str | None = None


@tool(Permission.READ)
def read_files(call: Call, args: ReadFiles) -> Files:
    """Read several files in one call. One that fails does not fail the rest."""
    snapshot = call.snapshot(args.ref)
    result, room = Files(files=[], failures=[]), call.budget
    paths = list(dict.fromkeys(args.paths))
    first_start, done = _read_cursor(args.cursor)
    requests = [path for index, path in enumerate(paths) if not done >> index & 1]

    def add(requested: str, *, whole: bool) -> tuple[int, int] | None:
        """Where the file goes on, if it does not fit. With `whole`, nothing of such a file is added."""
        nonlocal room
        start = first_start if requested == requests[0] else (1, 0)
        part: FileText | Failure
        try:
            path = snapshot.locate_file(requested)
            with snapshot.read(path) as content:
                if whole and content.size > 4 * room:
                    return start
                part, resume = _text(snapshot, path, content, room, start[0], None, start[1])
        except Refusal as refusal:
            name = clipped(portable(requested), 200)
            named = str(refusal) if show(name) in str(refusal) else f"{refusal} ({show(name)})"
            part, resume = Failure(name, named), None
        size = len(part.render()) + 1
        if whole and (resume or size > room):
            return start
        room -= size
        if isinstance(part, FileText):
            result.files.append(part)
        else:
            result.failures.append(part)
        return resume

    # Whole files first, so that a large one cannot crowd out the small ones after it.
    left = [path for path in requests if room < _HEADER_CHARS or add(path, whole=True)]
    resume = first_start if left[:1] == requests[:1] else (1, 0)
    while left and (room >= _LEAST_USEFUL_ROOM or room == call.budget):
        if found := add(left[0], whole=False):
            resume = found
            break
        left, resume = left[1:], (1, 0)
    if left:
        done = sum(1 << index for index, path in enumerate(paths) if path not in left)
        result.notes.append(f"{len(left)} of the files did not fit whole.")
        result.continue_at(f"{resume[0]}.{resume[1]}.{done:x}", call, ref=snapshot.ref)
    return result


def _read_cursor(cursor: str | None) -> tuple[tuple[int, int], int]:
    """Where the first file that is left goes on, and a bit for each that is done."""
    if not (found := re.fullmatch(r"([1-9]\d*)\.(\d+)\.([0-9a-f]+)", cursor or "1.0.0")):
        raise bad_cursor()
    return (cursor_number(found[1]), cursor_number(found[2])), int(found[3], 16)
