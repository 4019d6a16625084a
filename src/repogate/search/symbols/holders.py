"""The files that hold a name, in the order in which they are worth parsing."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from repogate.search.scan import Hit, Scan
from repogate.search.symbols.languages import is_known_code
from repogate.search.symbols.name import Name, words_of
from repogate.snapshot.base import Snapshot


@dataclass(slots=True)
class Holder:
    path: str
    rank: int  # A guess from its lines: the lower, the likelier that one is a definition.
    lines: int = 0
    lacks_owner: bool = False  # For `Cart.total`, it is not known to hold `Cart`.

    def doubts(self) -> tuple[bool, bool, int]:
        """That it defines the name; the gravest first."""
        return not is_known_code(self.path), self.lacks_owner, self.rank


def likeliest_first(snapshot: Snapshot, hits: Iterable[Hit], name: Name) -> list[Holder]:
    word = re.escape(name.word)
    keyword = r"\b(?:def|fn|func|function|class|interface|trait|type|define|module)\b"
    likely = rf"{keyword} *(?:\([^()]*\) *)?{word}\b|\b{word}(?: *\{{|\(.*\{{$)|^(?:\w.*)?\b{word} ?\("
    possible = rf"^[\w\s*&:<>\[\],}}]*\b{word}\b[^;]*[^;,]$|^\S.*\b{word}\b"
    variable = rf"^(?!(?:extern|import|use)\b)(?:\w[\w *&]*)?\b{word}(?:\[\w*\])* *[=;]"
    generic = rf"^\s*{word}<.*>\("
    signs = [re.compile(f"{likely}|{variable}|{generic}"), re.compile(possible)]
    holders: dict[str, Holder] = {}
    for hit in hits:
        holder = holders.setdefault(hit.path, Holder(hit.path, len(signs)))
        holder.lines += 1
        holder.rank = next((rank for rank in range(holder.rank) if signs[rank].search(hit.text)), holder.rank)
    if name.owner:
        for holder in holders.values():
            holder.lacks_owner = name.owner not in words_of(holder.path)
        for hit in Scan(snapshot, Name(name.owner).matcher).hits(holders, first_only=True):
            holders[hit.path].lacks_owner = False
    return sorted(holders.values(), key=Holder.doubts)
