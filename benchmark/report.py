"""A corpus's figures as Markdown."""

from statistics import median

from benchmark.contenders import CLI, HTTP, REPOGATES
from benchmark.results import CorpusResult, Record, RowResult


def line(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def heading(*cells: str) -> str:
    return f"{line(*cells)}\n|{'---|' * len(cells)}"


TIMES = heading(
    "row", "ms (n)", "repeated", "HTTP (n)", "`call` (n)", "characters", "peer: ms, **ratio**, characters"
)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.2g}"


def times(name: str, row: RowResult) -> str:
    if row.error:
        return line(name, "**failed**", *[""] * 5)
    ours = row.ours
    peers = [(peer, record) for peer, record in row.records.items() if peer not in REPOGATES]
    peers.sort(key=lambda each: each[1].ms if each[1].counted else float("inf"))
    repeated = figure(1000 * median(each.seconds for each in ours.repeated.values())) if ours.repeated else ""
    further = [row.records.get(interface, Record()) for interface in (HTTP, CLI)]
    return line(
        name,
        _time(ours) if ours.new else _wrong(ours),
        repeated,
        *("" if record is ours else _time(record) for record in further),
        size(ours),
        "<br>".join(_beside(ours, *each) for each in peers),
    )


def memory(corpus: CorpusResult) -> str:
    peaks: dict[str, int] = {}
    for row in corpus.rows.values():
        for name, record in row.records.items():
            if record.peak.alone and " over " not in name and name not in REPOGATES[1:]:
                peaks[name] = max(record.peak.alone, peaks.get(name, 0))
    listed = ", ".join(f"{name} {figure(peaks[name] / 1e6)}" for name in sorted(peaks, key=peaks.__getitem__))
    return f"Peak resident MB, without children: {listed}."


def size(record: Record) -> str:
    if not (record.counted and (characters := record.median("characters"))):
        return ""
    calls = record.median("calls")
    return f"{characters:,.0f}" + (f" in {calls:g} calls" if calls > 1 else "")


def _time(record: Record) -> str:
    return (f"{figure(record.ms)} ({len(record.counted)})" if record.counted else "") + _wrong(record)


def _wrong(record: Record) -> str:
    return f" ({len(record.faults)} wrong)" if record.faults else ""


def _beside(ours: Record, peer: str, theirs: Record) -> str:
    if (ratio := ours.ratio(theirs)) is None:
        return peer + _wrong(theirs)
    parts = [figure(theirs.ms), f"**{figure(ratio)}**", size(theirs)]
    return f"{peer}: {', '.join(filter(None, parts))}{_wrong(theirs)}"
