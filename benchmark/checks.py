"""Whether a reply, in any contender's layout, holds what ripgrep or git says that it should."""

import re
from collections.abc import Callable, Iterable

# Returns what is wrong with a reply, or "".
Check = Callable[[str], str]

# PATH:NUMBER:text, perhaps after a commit; or NUMBER<TAB>text under a line that is the path.
HIT = re.compile(r"(\d+)\t|(?:[0-9a-f]{40}:)?([^:]+):(\d+):")
DEFINITION = re.compile(r"^([^:\n]+):(\d+)-(\d+) .*", re.MULTILINE)


def holds(facts: Iterable[str]) -> Check:
    wanted = list(facts)
    return lambda reply: next((f"lacks {fact[:80]!r}" for fact in wanted if fact not in reply), "")


def hits(lines: Iterable[str]) -> set[tuple[str, int]]:
    found = set()
    heading = ""
    for line in lines:
        if line.startswith("// "):
            continue
        if hit := HIT.match(line):
            found.add((hit[2] or heading, int(hit[1] or hit[3])))
        else:
            heading = line
    return found


def finds(truth: list[str], page: int) -> Check:
    """No false match, and every true one or a full page of them."""
    true = hits(truth)

    def check(reply: str) -> str:
        found = hits(reply.split("\n"))
        if false := found - true:
            return f"false match {min(false)}"
        return f"{len(found)} of {len(true)} matches" if len(found) < min(page, len(true)) else ""

    return check


def defines(path: str, line: int, truth: list[str]) -> Check:
    """Every line that holds a name, each as a use or within a definition. A plain search has only uses."""
    true = hits(truth)

    def check(reply: str) -> str:
        spans = DEFINITION.findall(reply)
        defined = {(file, at) for file, first, last in spans for at in range(int(first), int(last) + 1)}
        if spans and (path, line) not in defined:
            return f"lacks the definition at {path}:{line}"
        found = hits(DEFINITION.sub(r"\1", reply).split("\n"))
        if false := found - true - defined:
            return f"false match {min(false)}"
        return f"lacks {min(missed)}" if (missed := true - found - defined) else ""

    return check
