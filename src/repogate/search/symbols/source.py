"""Which files are parsed, and as what text."""

from repogate.search.symbols.languages import has_grammar
from repogate.snapshot.base import Snapshot
from repogate.workspace.text import Content, is_binary

LARGEST_PARSED = 2 << 20


def source_of(path: str, content: Content, snapshot: Snapshot) -> bytes | None:
    """The text, if the file is one to parse."""
    if not has_grammar(path) or content.size > LARGEST_PARSED or is_binary(content.head):
        return None
    return b"".join(snapshot.text(content.blocks())).replace(b"\r\n", b"\n")
