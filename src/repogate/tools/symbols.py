"""find_symbol."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice

from repogate.access import Permission
from repogate.errors import Code, Refusal
from repogate.search.scan import Scan
from repogate.search.symbols.holders import Holder, likeliest_first
from repogate.search.symbols.languages import Definition, is_known_code
from repogate.search.symbols.name import Name
from repogate.search.symbols.source import parse, source_of
from repogate.snapshot.base import Snapshot
from repogate.tools.cursors import bad_cursor, cursor_number
from repogate.tools.excerpt import numbered
from repogate.tools.listing import left_out
from repogate.tools.search import candidates
from repogate.tools.tool import Arguments, Call, Page, ProjectPath, Ref, tool
from repogate.tools.wording import clipped, counted, some_of
from repogate.workspace.paths import show

_FIRST_PAGE_CHARS = 2700
_FIRST_PAGE_LINES = 80
_LONGEST_BODY = 1500
_LONGEST_NAME = 500
_LONGEST_USE = 160
_BYTES_PARSED_A_PAGE = 2 << 20
_LESSER_KINDS = ("declaration", "heading")
_HEADINGS = {True: "// Uses:", False: "// Whole-word matches, in files that were not parsed:"}


@dataclass(slots=True)
class Symbol:
    path: ProjectPath
    name: str
    kind: str
    start_line: int
    end_line: int
    signature: str
    body: str | None = None

    def render(self) -> str:
        place = f"{show(self.path)}:{self.start_line}-{self.end_line} {self.kind} {show(self.name)}"
        if self.body:
            return f"{place}\n{numbered(self.body.split(chr(10)), self.start_line)}"
        return f"{place}: {show(self.signature)}"


@dataclass(slots=True)
class Use:
    path: ProjectPath
    line: int
    text: str
    parsed: bool  # If not, the line may as well be a definition.

    def render(self, previous: "Symbol | Use | None") -> str:
        last = previous if isinstance(previous, Use) else None
        heading = [] if last and last.parsed == self.parsed else [_HEADINGS[self.parsed]]
        file = [] if last and last.path == self.path else [show(self.path)]
        return "\n".join([*heading, *file, f"{self.line}\t{self.text}"])


@dataclass(kw_only=True)
class Symbols(Page):
    definitions: list[Symbol] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    ref: str | None

    def render(self) -> str:
        header = [f"// at {self.ref}"] if self.ref else []
        uses = map(Use.render, self.uses, [None, *self.uses])
        return "\n".join([*header, *(each.render() for each in self.definitions), *uses])


class FindSymbol(Arguments):
    name: str
    path: str = ""
    ref: Ref = None
    cursor: str | None = None


@tool(Permission.SEARCH)
def find_symbol(call: Call, args: FindSymbol) -> Symbols:
    """Where a name or Class.method is defined, then its uses."""
    name = name_from(args.name)
    first_file, shown = _read_cursor(args.cursor)
    snapshot = call.snapshot(args.ref)
    _, listing = snapshot.files_at(args.path, include_ignored=False)
    scan = Scan(snapshot, name.matcher)
    holders = likeliest_first(snapshot, scan.hits(*candidates(call, snapshot, listing, name.matcher)), name)
    batch = _Batch(call, snapshot, name, holders[first_file:], brief=not first_file)
    result = Symbols(ref=snapshot.ref)
    room = (call.budget if args.cursor else min(call.budget, _FIRST_PAGE_CHARS)) - 50
    last: Symbol | Use | None = None
    with closing(batch.uses()) as uses:
        for item in islice(chain[Symbol | Use](batch.symbols(room), uses), shown, None):
            room -= len(item.render(last) if isinstance(item, Use) else item.render()) + 1
            if last and room < 0:
                result.continue_at(f"{first_file}.{shown}", call, ref=snapshot.ref)
                break
            if isinstance(item, Use):
                result.uses.append(item)
            else:
                result.definitions.append(item)
            last, shown = item, shown + 1
    unseen = len(holders[first_file:]) - len(batch.holders)
    if unseen and not result.next_cursor:
        result.continue_at(f"{first_file + len(batch.holders)}.0", call, ref=snapshot.ref)
    if not holders:
        result.notes.append("No match. Names are whole and case-sensitive; search_code finds parts.")
    elif not args.cursor and not batch.has_the_name:
        where = "" if batch.parsed_all and not unseen else " in the files that were parsed"
        result.notes.append(
            f"These define the last part of the name; none was found under that owner{where}."
            if result.definitions
            else f"No definition found{where}."
        )
        if batch.damaged:
            result.notes.append(
                f"The parser met syntax errors, which may hide one, in {some_of(batch.damaged, 100)}."
            )
    elif not last and not result.next_cursor:
        result.notes.append("Nothing further.")
    if result.next_cursor:
        later = f", {unseen} of them not parsed yet, so more definitions may follow" if unseen else ""
        lines = counted(sum(each.lines for each in holders), "line")
        result.notes.append(f"In all, {lines} in {counted(len(holders), 'file')}{later}.")
    else:
        result.notes += left_out(listing, scan.unreadable)
    if snapshot.ref is None:
        call.project.index.tend()
    return result


def name_from(written: str) -> Name:
    if not written.strip() or len(written) > _LONGEST_NAME:
        raise Refusal(Code.INVALID_ARGUMENT, "The name is blank or too long. Give one such as Cart.total.")
    return Name(written)


def _read_cursor(cursor: str | None) -> tuple[int, int]:
    """The first file of a batch, and how many of the batch's items have been shown."""
    file, dot, shown = (cursor or "0.0").partition(".")
    if not dot:
        raise bad_cursor()
    return cursor_number(file), cursor_number(shown)


class _Batch:
    """As many of the files as one call should parse: a common name is in thousands."""

    def __init__(
        self, call: Call, snapshot: Snapshot, name: Name, holders: list[Holder], *, brief: bool
    ) -> None:
        """With `brief`, only until there is a definition and a first page of uses, and no likely file is left."""
        self._snapshot, self._name = snapshot, name
        self.holders: list[Holder] = []
        self.damaged: list[str] = []
        self._parsed: set[str] = set()
        self._found: list[tuple[str, Definition, bytes]] = []
        namesakes: list[tuple[str, Definition, bytes]] = []
        last_part = Name(name.word)
        size = lines = 0
        is_defined = False
        with closing(snapshot.read_each(each.path for each in holders)) as files:
            for holder, (path, content) in zip(holders, files, strict=True):
                if brief and any(holder.doubts()) and is_defined and lines > _FIRST_PAGE_LINES:
                    break
                lines += holder.lines
                self.holders.append(holder)
                if not (source := content and source_of(path, content, snapshot)):
                    continue
                if parsed := parse(call.site.parser, path, source):
                    self._parsed.add(path)
                    self.damaged += [show(path)] * bool(parsed.error_line)
                    meant = name.among(parsed.definitions, path, source)
                    is_defined |= any(each.kind != "declaration" for each in meant)
                    self._found += [(path, each, source) for each in meant]
                    namesakes += [
                        (path, each, source) for each in last_part.among(parsed.definitions, path, source)
                    ]
                if (size := size + len(source)) >= _BYTES_PARSED_A_PAGE:
                    break
        self._defining = {(path, each.name_line) for path, each, _ in self._found + namesakes}
        self.has_the_name = bool(self._found)
        self.parsed_all = len(self._parsed) == len(self.holders)
        # What comes before the last dot may be a module, a variable or a subclass.
        if brief and not self._found:
            self._found = namesakes
        self._found.sort(
            key=lambda found: (found[1].kind in _LESSER_KINDS, found[1].kind == "constant", found[0])
        )

    def symbols(self, room: int) -> Iterator[Symbol]:
        """An only definition that is short comes with its text, which saves a call."""
        only_one = sum(each.kind not in _LESSER_KINDS for _, each, _ in self._found) == 1
        for path, each, source in self._found:
            symbol = Symbol(
                path, ".".join(each.names), each.kind, each.start_line, each.end_line, each.signature
            )
            if only_one and each.kind not in _LESSER_KINDS:
                lines = source.split(b"\n", each.end_line)[each.start_line - 1 : each.end_line]
                symbol.body = b"\n".join(lines).decode("utf-8", "ignore")
                if len(symbol.render()) > min(room, _LONGEST_BODY):
                    symbol.body = None
            yield symbol

    def uses(self) -> Generator[Use]:
        """Code comes before prose, and the first definition's file before the others."""
        home = self._found[0][0] if self._found else None
        ordered = sorted(
            self.holders,
            key=lambda each: (
                each.path not in self._parsed,
                not is_known_code(each.path),
                each.lacks_owner,
                each.path != home,
                each.path,
            ),
        )
        paths = [each.path for each in ordered]
        with closing(Scan(self._snapshot, self._name.matcher).hits(paths)) as hits:
            for hit in hits:
                if (hit.path, hit.line) not in self._defining:
                    yield Use(hit.path, hit.line, around(self._name, hit.text), hit.path in self._parsed)


def around(name: Name, line: str) -> str:
    """The line without its indent; of a long one, the part with the name."""
    line = line.strip()
    start = max(0, line.find(name.word) - _LONGEST_USE // 2) if len(line) > _LONGEST_USE else 0
    return "…" * bool(start) + clipped(line[start:], _LONGEST_USE)
