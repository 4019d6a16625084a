"""The figures as Markdown."""

from collections.abc import Iterable, Mapping
from statistics import median

from benchmark.clients import Answer, Memory
from benchmark.contenders import REPOGATES
from benchmark.measure import Record

Answers = Mapping[int, Answer]


def line(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def heading(*cells: str) -> str:
    return f"{line(*cells)}\n|{'---|' * len(cells)}"


TIMES = heading(
    "row", "n", "ms", "repeated", "characters", "peer: its ms, **our time ÷ its**, its characters"
)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 3 else f"{value:.2f}"


def times(name: str, records: Mapping[str, Record]) -> str:
    ours = next(records[name] for name in REPOGATES if name in records)
    counted = _counted(ours)
    peers = sorted(
        (_ms(_counted(record).values()), peer) for peer, record in records.items() if record is not ours
    )
    cells = [_beside(counted, peer, records[peer]) for _, peer in peers]
    new, repeated = (figure(_ms(part.values())) if part else "" for part in (ours.new, ours.repeated))
    return line(name + _wrong(ours), len(counted), new, repeated, _size(counted), "<br>".join(cells))


def memory(peaks: Mapping[str, Memory]) -> str:
    lines = [
        line(name, figure(peak.alone / 1e6), figure(peak.with_children / 1e6))
        for name, peak in sorted(peaks.items(), key=lambda item: item[1])
        if peak.alone
    ]
    return "\n".join([heading("server", "peak MB", "with its children"), *lines])


def _counted(record: Record) -> Answers:
    return record.new or record.repeated


def _ms(answers: Iterable[Answer]) -> float:
    return 1000 * median([answer.seconds for answer in answers] or [float("inf")])


def _size(answers: Answers) -> str:
    characters = median([len(answer.text) for answer in answers.values()] or [0])
    if not characters:
        return ""
    calls = median(answer.calls for answer in answers.values())
    return f"{characters:,.0f}" + (f" in {calls:g} calls" if calls > 1 else "")


def _wrong(record: Record) -> str:
    return f" ({len(record.faults)} wrong)" if record.faults else ""


def _beside(ours: Answers, peer: str, record: Record) -> str:
    theirs = _counted(record)
    # Jobs differ in size, so a ratio is taken only over those that both got right.
    both = ours.keys() & theirs.keys()
    if not both:
        return peer + _wrong(record)
    ratio = _ms(ours[number] for number in both) / _ms(theirs[number] for number in both)
    parts = [figure(_ms(theirs.values())), f"**{figure(ratio)}**", _size(theirs)]
    return f"{peer}: {', '.join(filter(None, parts))}{_wrong(record)}"
