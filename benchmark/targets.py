"""Each target, beside what was measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

from benchmark.contenders import (
    BARE,
    CLI,
    CODING,
    EMPTY,
    EMPTY_OVER,
    FFF,
    FILESYSTEM,
    GIT,
    GIT_SERVER,
    MCP_PEERS,
    PROGRAM_PEERS,
    RIPGREP,
    TERMINAL,
)
from benchmark.corpus import HISTORY, LARGE, SMALL
from benchmark.growth import BASE, GROWTH_ROWS, MORE_FILES, MORE_HISTORY
from benchmark.report import figure, heading, line, size
from benchmark.results import Record, Results, RowResult

RARE, COMMON = "search_code: rare identifier", "search_code: common word, first page"
LITERAL, NO_LITERAL = "search_code: regex with a literal", "search_code: regex with none"
STATUS, TRIVIAL = "git_status: after an edit", "run_command: a trivial one"
BUILD, START = "index: build", "start to first reply"
EVERYDAY = (
    STATUS,
    "git_log: 20 from a commit",
    "get_diff: 10 commits",
    "git_blame",
    "list_files: by glob",
    RARE,
    TRIVIAL,
)


class Unknown(Exception):
    """Why a target cannot be judged."""


@dataclass(frozen=True)
class Outcome:
    measured: str
    beside: str
    ratio: float | None
    target: str
    is_met: bool


def at_most(most: float, measured: str, beside: str, ratio: float) -> Outcome:
    return Outcome(measured, beside, ratio, f"ratio ≤ {most:g}", ratio <= most)


def ms(value: float) -> str:
    return f"{figure(value)} ms"


class Judge:
    def __init__(self, results: Results) -> None:
        self.results = results

    def row(self, kind: str, name: str) -> RowResult:
        corpus = self.results.corpora.get(kind)
        if not (corpus and (row := corpus.rows.get(name))):
            raise Unknown("not measured")
        if not row.is_right:
            raise Unknown("**missed**: the row failed" if row.error else "**missed**: a wrong answer")
        return row

    def record(self, kind: str, name: str, contender: str) -> Record:
        if not (record := self.row(kind, name).records.get(contender, Record())).counted:
            raise Unknown(f"no figure for {contender}")
        return record

    def race(
        self, kind: str, name: str, peers: Sequence[str], most: float, geometric: bool = False
    ) -> Outcome:
        row = self.row(kind, name)
        if not (best := row.against(peers, geometric=geometric)):
            raise Unknown("no figure for a peer")
        ratio, peer = best
        return at_most(most, ms(row.ours.ms), f"{peer} {ms(row.records[peer].ms)}", ratio)

    def everyday_mean(self) -> Outcome:
        mean = geometric_mean(self.race(HISTORY, name, MCP_PEERS, 1).ratio or 0 for name in EVERYDAY)
        return at_most(0.5, "", "", mean)

    def index(self, unit: str, most: float, of: Callable[[Record], float], *names: str) -> Outcome:
        """The highest over these rows."""
        ours = max(of(self.row(LARGE, name).ours) for name in names)
        rows = [self.row(LARGE, name).records.get(FFF, Record()) for name in names]
        theirs = max((of(record) for record in rows if record.counted), default=0)
        beside, ratio = (f"fff {figure(theirs)} {unit}", ours / theirs) if theirs else ("", None)
        return Outcome(f"{figure(ours)} {unit}", beside, ratio, f"≤ {most:g} {unit}", ours <= most)

    def added_to_command(self) -> Outcome:
        added = self.row(LARGE, TRIVIAL).ours.ms - self.record(LARGE, TRIVIAL, TERMINAL).ms
        status = self.record(LARGE, STATUS, GIT).ms
        return at_most(0.2, ms(added), f"git status {ms(status)}", added / status)

    def start(self, of_call: bool) -> Outcome:
        floor = self.record(HISTORY, START, EMPTY).ms
        ours = (self.record(HISTORY, "read_file", CLI) if of_call else self.row(HISTORY, START).ours).ms
        most = (floor + 200) / (2 if of_call else 1)
        rule = "half of that" if of_call else "it plus 200"
        return Outcome(
            ms(ours), f"empty server {ms(floor)}", ours / floor, f"≤ {ms(most)}, {rule}", ours <= most
        )

    def growth(self, before: tuple[str, str], after: tuple[str, str]) -> Outcome:
        """The ratio is that of time or of memory, whichever grew more."""
        less, more = self.row(*before).ours, self.row(*after).ours
        shown = [f"{ms(each.ms)}, {figure(each.peak.with_children / 1e6)} MB" for each in (more, less)]
        ratio = max(more.ms / less.ms, more.peak.with_children / less.peak.with_children)
        return at_most(10, shown[0], f"a tenth: {shown[1]}", ratio)

    def characters(self, kind: str, name: str, most: int | None, *peers: str) -> Outcome:
        """Beside the sum of these peers' replies."""
        ours, records = self.row(kind, name).ours, [self.record(kind, name, peer) for peer in peers]
        length, theirs = ours.median("characters"), sum(record.median("characters") for record in records)
        beside = " + ".join(f"{peer} {size(record)}" for peer, record in zip(peers, records, strict=True))
        is_met = ours.median("calls") == 1 and length <= (most or length)
        measured = size(ours) + " in 1 call" * (ours.median("calls") == 1)
        return Outcome(
            measured, beside, length / theirs, "1 call" + (f", ≤ {most:,}" if most else ""), is_met
        )


Target = tuple[str, Callable[[], Outcome]]


def _time_targets(judge: Judge) -> Iterator[Target]:
    linux, index = partial(partial, judge.race, LARGE), partial(partial, judge.index)
    yield "Linux: rare identifier, geometric mean", linux(RARE, [RIPGREP], 0.01, True)
    yield "Linux: rare identifier, geometric mean", linux(RARE, [FFF], 0.2, True)
    yield "Linux: common word, first page", linux(COMMON, PROGRAM_PEERS + MCP_PEERS, 0.5)
    yield "Linux: regex with a literal", linux(LITERAL, [RIPGREP], 0.05)
    yield "Linux: regex with none", linux(NO_LITERAL, [RIPGREP], 3)
    yield "Linux: first search, no index", linux("search_code: first, no index", [RIPGREP], 2.5)
    yield "Linux index: build in the background", index("s", 20, lambda each: each.ms / 1000, BUILD)
    yield "Linux index: size on disk", index("MB", 120, lambda each: each.median("disk_bytes") / 1e6, BUILD)
    searching = index("MB", 250, lambda each: each.peak.alone / 1e6, RARE, COMMON, LITERAL, NO_LITERAL)
    yield "Linux index: peak resident, searching", searching
    building = index("MB", 250, lambda each: each.peak.with_children / 1e6, BUILD)
    yield "Linux index: peak resident, building, with the worker", building
    restart = index("s", 1.5, lambda each: each.ms / 1000, "search_code: first after a restart")
    yield "Linux index: first search after a restart", restart
    yield "Linux: status after an edit", linux(STATUS, [GIT], 0.25)
    yield "Linux: time added to a trivial command", judge.added_to_command
    git = partial(partial, judge.race, HISTORY)
    for name in EVERYDAY:
        yield f"git: {name}", git(name, MCP_PEERS, 1)
    yield "git: geometric mean of those seven", judge.everyday_mean
    yield "git: read_file", git("read_file", [EMPTY], 2)
    for transport, floor in EMPTY_OVER.items():
        yield f"git: read_file over {transport}", git(f"read_file: over {transport}", [floor], 1.5)
    yield "git: edit one line (four syncs)", git("edit_files: one line", [BARE], 8)
    yield "Start to first reply: `serve`", partial(judge.start, of_call=False)
    yield "Start to exit: `repogate call read_file`", partial(judge.start, of_call=True)
    for kind in (MORE_FILES, MORE_HISTORY):
        for name in GROWTH_ROWS[kind]:
            yield f"{kind.capitalize()}: {name}", partial(judge.growth, (BASE, name), (kind, name))
    outputs = [(SMALL, f"run_command: {megabytes} MB of output") for megabytes in (10, 100)]
    yield "Ten times the output: run_command, 100 MB", partial(judge.growth, *outputs)


def _character_targets(judge: Judge) -> Iterator[Target]:
    reply = partial(partial, judge.characters)
    yield "`tools/list`, read-only", reply(HISTORY, "tools/list: read-only", 9_000, FILESYSTEM, GIT_SERVER)
    yield "`tools/list`, everything on", reply(HISTORY, "tools/list: everything on", 16_000, CODING)
    yield "git: getting one's bearings", reply(HISTORY, "get_project", 3_000, CODING)
    yield "git: a function's definition and its uses", reply(HISTORY, "find_symbol", 3_000, CODING)
    failing = reply(SMALL, "run_command: an 8 s test run that fails", None, CODING)
    yield "An 8 s test run, to the failure summary", failing
    yield "git: an edit across five files", reply(HISTORY, "edit_files: five files", None, FILESYSTEM)


def _line(name: str, outcome: Callable[[], Outcome]) -> str:
    try:
        found = outcome()
    except Unknown as reason:
        return line(name, "", "", "", "", reason)
    ratio = "" if found.ratio is None else figure(found.ratio)
    return line(
        name, found.measured, found.beside, ratio, found.target, "met" if found.is_met else "**missed**"
    )


def targets(results: Results) -> str:
    judge = Judge(results)
    tables = {"time and memory": _time_targets(judge), "characters": _character_targets(judge)}
    lines = {title: [_line(*target) for target in table] for title, table in tables.items()}
    every = [text for table in lines.values() for text in table]
    met = sum(text.endswith("| met |") for text in every)
    columns = ("repogate", "beside", "ratio", "target", "result")
    parts = ["\n".join([heading(title, *columns), *table]) for title, table in lines.items()]
    return "\n\n".join([f"{met} of {len(every)} targets are met.", *parts])
