"""Which files are parsed, as what text, and with what result."""

from typing import NamedTuple

from repogate.search.symbols.languages import SYNTAX_ERROR, Definition, has_grammar
from repogate.search.symbols.parser import Parser
from repogate.snapshot.base import Snapshot
from repogate.workspace.text import Content, is_binary

LARGEST_PARSED = 2 << 20


class Parsed(NamedTuple):
    source: bytes
    definitions: list[Definition]
    error_line: int | None


def parse(parser: Parser, path: str, source: bytes) -> Parsed | None:
    """None if the text defeated the parser."""
    if (found := parser.definitions(path, source)) is None:
        return None
    if found and found[-1].kind == SYNTAX_ERROR:
        return Parsed(source, found[:-1], found[-1].start_line)
    return Parsed(source, found, None)


def source_of(path: str, content: Content, snapshot: Snapshot) -> bytes | None:
    """The text, if the file is one to parse."""
    if not has_grammar(path) or content.size > LARGEST_PARSED or is_binary(content.head):
        return None
    return b"".join(snapshot.text(content.blocks())).replace(b"\r\n", b"\n")
