"""search_code."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import takewhile

from pydantic import Field, NonNegativeInt, PositiveInt

from repogate.access import Permission
from repogate.search.matcher import Matcher
from repogate.search.scan import Hit, Scan
from repogate.snapshot.base import Listing, Snapshot
from repogate.tools.cursors import bad_cursor, cursor_number
from repogate.tools.listing import NONE_SELECTED, left_out
from repogate.tools.tool import Arguments, Call, GlobList, Page, ProjectPath, Ref, tool
from repogate.workspace.globs import Globs
from repogate.workspace.paths import portable, show, unescape
from repogate.workspace.text import Part, Parts

_MOST_RESULTS = 1000
_MOST_CONTEXT_LINES = 50
_LOOKS_LIKE_A_REGEX = re.compile(r"\\[bdsw.(\[]|\.[*+?]|\w\|\w|\A\^|.\$\Z|\[\^?\w-\w|\(\?")


@dataclass(slots=True)
class Match:
    path: ProjectPath
    line: int
    text: str
    before: list[str]
    after: list[str]


@dataclass(kw_only=True)
class Matches(Page):
    matches: list[Match]
    files_only: bool
    ref: str | None

    def render(self) -> str:
        header = [f"// at {self.ref}"] if self.ref else []
        if self.files_only:
            return "\n".join(header + [show(match.path) for match in self.matches])
        files: dict[str, dict[int, str]] = {}
        for match in self.matches:
            lines = files.setdefault(match.path, {})
            for number, text in _context(match):
                lines.setdefault(number, f"{number}-\t{text}")
            lines[match.line] = f"{match.line}\t{match.text}"
        return "\n".join(header + [text for path, lines in files.items() for text in _group(path, lines)])


def _context(match: Match | Hit) -> Iterator[tuple[int, str]]:
    yield from enumerate(match.before, match.line - len(match.before))
    yield from enumerate(match.after, match.line + 1)


def _group(path: str, lines: dict[int, str]) -> list[str]:
    return [show(path), *(lines[number] for number in sorted(lines))]


class SearchCode(Arguments):
    query: str = Field(min_length=1)
    regex: bool = Field(False, description="RE2 syntax")
    case_sensitive: bool = False
    path: str = ""
    globs: GlobList = []
    ref: Ref = None
    context_lines: NonNegativeInt = 0
    files_only: bool = False
    include_ignored: bool = False
    max_results: PositiveInt = Field(50, description=f"Default 50, at most {_MOST_RESULTS}")
    cursor: str | None = None


@tool(Permission.SEARCH)
def search_code(call: Call, args: SearchCode) -> Matches:
    """Find matching lines in files that git does not ignore. Literal and case-insensitive by default."""
    matcher = Matcher(args.query, regex=args.regex, case_sensitive=args.case_sensitive)
    snapshot = call.snapshot(args.ref)
    start, listing = snapshot.files_at(args.path, include_ignored=args.include_ignored)
    resume = _read_cursor(args.cursor)
    selects = Globs(args.globs, start).selects if args.globs else None
    wanted, parts = candidates(call, snapshot, listing, matcher, resume[0])
    scan = Scan(snapshot, matcher, min(args.context_lines, _MOST_CONTEXT_LINES))
    result = Matches(matches=[], files_only=args.files_only, ref=snapshot.ref)
    room, last = call.budget - 50, None
    with closing(scan.hits(filter(selects, wanted), parts, first_only=args.files_only)) as hits:
        for hit in hits:
            if (hit.path, hit.line) < resume:
                continue
            if not result.matches:
                _fit_context(hit, room - 2 * len(show(hit.path)), args.files_only)
            room -= _cost(hit, last, args.files_only)
            if last and (room < len(hit.path) or len(result.matches) == min(args.max_results, _MOST_RESULTS)):
                result.continue_at(f"{hit.line}:{portable(hit.path)}", call, ref=snapshot.ref)
                break
            result.matches.append(Match(hit.path, hit.line, hit.text, hit.before, hit.after))
            last = hit
    if not result.matches:
        none_selected = selects and not any(map(selects, listing.paths))
        result.notes.append(NONE_SELECTED if none_selected else _no_match(args))
    if snapshot.ref is None:
        call.project.index.tend()
    # Every page has the same listing, so only the last counts what that left out.
    result.notes += left_out(Listing() if result.next_cursor else listing, scan.unreadable)
    return result


def candidates(
    call: Call, snapshot: Snapshot, listing: Listing, matcher: Matcher, start: str = ""
) -> tuple[Iterator[str], Parts]:
    """The listed files that may match, from `start` on; and, once one is reached, which parts of it may."""
    paths, project, parts = listing.paths, call.project, dict[str, list[Part]]()
    narrowed = None
    if snapshot.ref is None and len(paths) >= call.site.settings.index.min_files:
        indexed = project.worktree.listing().paths
        # The index knows only what git does not ignore.
        if paths is indexed or indexed[(at := bisect_left(indexed, paths[0])) : at + len(paths)] == paths:
            narrowed = project.index.candidates(matcher.needs, max(start, paths[0]))
    if narrowed is None:
        links = set(listing.links)
        return (path for path in paths[bisect_left(paths, start) :] if path not in links), parts

    def noting_parts() -> Iterator[str]:
        for path, its_parts in takewhile(lambda candidate: candidate[0] <= paths[-1], narrowed):
            if its_parts:
                parts[path] = its_parts
            yield path

    return noting_parts(), parts


def _read_cursor(cursor: str | None) -> tuple[str, int]:
    line, colon, path = (cursor or "0:").partition(":")
    if not colon:
        raise bad_cursor()
    return unescape(path), cursor_number(line)


def _cost(hit: Hit, last: Hit | None, files_only: bool) -> int:
    shown = last.line + len(last.after) if last and last.path == hit.path else 0
    lines = [] if files_only else [(hit.line, hit.text), *_context(hit)]
    heading = 0 if shown else len(show(hit.path)) + 1
    return heading + sum(len(text) + len(str(number)) + 3 for number, text in lines if number > shown)


def _fit_context(hit: Hit, room: int, files_only: bool) -> None:
    """A page holds at least one match, however much context was asked for."""
    while (hit.before or hit.after) and _cost(hit, None, files_only) > room:
        hit.before, hit.after = hit.before[1:], hit.after[:-1]


def _no_match(args: SearchCode) -> str:
    if not args.regex and _LOOKS_LIKE_A_REGEX.search(args.query):
        return "No match. The query was taken literally; if it is a pattern, pass regex=true."
    return "No match."
