"""A file's definitions, as read_file lists them and chooses among them."""

from dataclasses import dataclass

from repogate.errors import Code, Refusal, did_you_mean
from repogate.search.symbols.languages import Definition, has_grammar
from repogate.search.symbols.name import Name
from repogate.search.symbols.source import LARGEST_PARSED
from repogate.tools.tool import clipped, some_of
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


def choose(path: str, definitions: list[Definition], name: Name, line: int) -> tuple[Definition, list[str]]:
    """The one that is meant, and notes. A line after the first tells namesakes apart."""
    named = [each for each in definitions if name.means(each)]
    if not named:
        spellings = {".".join(each.names[-count:]) for each in definitions[:3000] for count in (1, 2)}
        raise Refusal(
            Code.NO_MATCH,
            f"{show(path)} does not define {clipped(show(name.written), 100)}."
            f"{show(did_you_mean(name.written, sorted(spellings)))} Use outline=true, or find_symbol.",
        )
    meant = [each for each in named if each.start_line <= line <= each.end_line and line > 1] or named
    meant = [each for each in meant if each.kind != "declaration"] or meant
    first = meant[0]
    # A class and its constructors have one name, and the class shows them all.
    if any(each.end_line > first.end_line for each in meant):
        raise Refusal(
            Code.AMBIGUOUS_MATCH,
            f"{show(path)} has {len(named)} definitions of that name. Give the start_line and end_line of one:\n"
            + "\n".join(
                f"{each.start_line}-{each.end_line}\t{show('.'.join(each.names))}: {show(each.signature)}"
                for each in named[:_MOST_CHOICES]
            )
            + "\nfind_symbol lists the rest." * (len(named) > _MOST_CHOICES),
        )
    others = [
        str(each.start_line) for each in named if not first.start_line <= each.start_line <= first.end_line
    ]
    return first, [f"The name is also declared at line {some_of(others, 100)}."] * bool(others)
