"""A file's definitions, as read_file lists them and chooses among them."""

from dataclasses import dataclass

from repogate.errors import Code, Refusal, did_you_mean
from repogate.search.symbols.languages import Definition, has_grammar
from repogate.search.symbols.name import Name
from repogate.search.symbols.source import LARGEST_PARSED, Parsed
from repogate.tools.wording import clipped, some_of
from repogate.workspace.paths import show

_DEEPEST_INDENT = 8
_MOST_CHOICES = 30


@dataclass(slots=True)
class Entry:
    name: str
    kind: str
    start_line: int
    end_line: int
    depth: int
    signature: str | None

    def render(self) -> str:
        label = self.signature or f"{self.kind} {self.name}"
        return f"{self.start_line}-{self.end_line}\t{' ' * min(self.depth, _DEEPEST_INDENT)}{show(label)}"


def entries(definitions: list[Definition], room: int, *, signatures: bool) -> list[Entry]:
    """As many as fit, and at least one."""
    kept: list[Entry] = []
    for each in definitions:
        name = ".".join(each.names[-1:] if each.depth else each.names)
        entry = Entry(
            name,
            each.kind,
            each.start_line,
            each.end_line,
            each.depth,
            each.signature if signatures else None,
        )
        if (room := room - len(entry.render()) - 1) < 0 and kept:
            break
        kept.append(entry)
    return kept


def overview(definitions: list[Definition], room: int) -> list[Entry]:
    """Names only. If they do not fit, lesser ones go first, so that the file's end is still on it."""
    major = [
        each for each in definitions if each.kind not in ("variable", "constant", "macro", "declaration")
    ]
    for chosen in (
        definitions,
        major,
        [each for each in major if each.depth < 2],
        [each for each in major if not each.depth],
    ):
        if len(kept := entries(chosen or definitions, room, signatures=False)) == len(chosen):
            break
    return kept


def why_unparsed(path: str, size: int) -> str:
    if not has_grammar(path):
        return f"{show(path)} is not in a language that is parsed"
    if size > LARGEST_PARSED:
        return f"{show(path)} is too large to parse (over {LARGEST_PARSED >> 20} MiB)"
    return f"{show(path)} could not be parsed"


def error_notes(parsed: Parsed) -> list[str]:
    note = f"The parser met a syntax error near line {parsed.error_line}, so definitions may be missing."
    return [note] * bool(parsed.error_line)


def choose(path: str, parsed: Parsed, name: Name, line: int | None) -> tuple[Definition, list[str]]:
    """The one that is meant, and notes. A line tells namesakes apart."""
    definitions = parsed.definitions
    named = name.among(definitions, path, parsed.source)
    if not named:
        spellings = {show(".".join(each.names[-count:])) for each in definitions[:3000] for count in (1, 2)}
        missing = f"{show(path)} does not define {clipped(show(name.written), 100)}."
        missing += did_you_mean(name.written, sorted(spellings))
        raise Refusal(
            Code.NO_MATCH, " ".join([missing, *error_notes(parsed), "Use outline=true, or find_symbol."])
        )
    meant = [each for each in named if line and each.comment_line <= line <= each.end_line] or named
    for lesser in ("declaration", "constant"):
        meant = [each for each in meant if each.kind != lesser] or meant
    first = _with_adjacent_namesakes(meant[0], definitions) if meant[1:] else meant[0]
    # A class and its constructors have one name, and the class shows them all.
    if any(each.end_line > first.end_line for each in meant):
        raise Refusal(
            Code.AMBIGUOUS_MATCH,
            f"{show(path)} has {len(named)} definitions of that name. Add the start_line of one:\n"
            + "\n".join(
                f"{each.start_line}-{each.end_line}\t{show('.'.join(each.names))}: {show(each.signature)}"
                for each in named[:_MOST_CHOICES]
            )
            + "\nfind_symbol lists the rest." * (len(named) > _MOST_CHOICES),
        )
    others = [str(each.start_line) for each in named if not lies_in(each, first)]
    return first, [f"The name is also declared at line {some_of(others, 100)}."] * bool(others)


def lies_in(inner: Definition, outer: Definition) -> bool:
    if outer.start_line == outer.end_line == inner.start_line:
        return outer.start_column <= inner.start_column <= inner.end_column <= outer.end_column
    return outer.start_line <= inner.start_line <= outer.end_line


def _with_adjacent_namesakes(first: Definition, definitions: list[Definition]) -> Definition:
    """Overloads, or a getter and its setter, are read as one."""
    for each in definitions[definitions.index(first) + 1 :]:
        if each.depth <= first.depth:
            if each.names != first.names:
                break
            first = first._replace(end_line=each.end_line, end_column=each.end_column)
    return first
