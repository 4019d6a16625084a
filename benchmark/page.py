"""Rewrites the marked parts of the performance page, and the chart beside it."""

import re
from pathlib import Path
from statistics import median

from benchmark import peers, report
from benchmark.chart import chart
from benchmark.corpus import HISTORY, LARGE, SMALL
from benchmark.results import CorpusResult, Results
from benchmark.rows import all_rows
from benchmark.targets import targets

PARTS = ("targets", "machine", "rows")


def _marked(part: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {part} -->\n).*?(?=<!-- /{part} -->)", re.DOTALL)


def missing_marks(page: Path) -> list[str]:
    text = page.read_text() if page.is_file() else ""
    return [f"<!-- {part} -->" for part in PARTS if not _marked(part).search(text)]


def _in_order(corpus: CorpusResult) -> CorpusResult:
    rows = {row.name: corpus.rows[row.name] for row in all_rows() if row.name in corpus.rows}
    return corpus.model_copy(update={"rows": rows})


def _table(corpus: CorpusResult) -> str:
    lines = "\n".join(report.times(name, row) for name, row in corpus.rows.items())
    return f"### {corpus.name}\n\n{corpus.about} {report.memory(corpus)}\n\n{report.TIMES}\n{lines}"


def _machine(results: Results) -> str:
    rows = [row for corpus in results.corpora.values() for row in corpus.rows.values()]
    seeds = ", ".join(map(str, sorted({row.seed for row in rows})))
    loads = [row.load for row in rows]
    versions = ", ".join(f"`{name}` {version}" for name, version in (peers.NPM | peers.PYPI).items())
    return (
        f"{results.machine}.\nSeed {seeds}. Load average, the benchmark's own included: median {median(loads):.1f},"
        f" at most {max(loads):.1f}.\nPeers: {versions}."
    )


def write(page: Path, results: Results) -> None:
    corpora = {
        kind: _in_order(results.corpora[kind]) for kind in (LARGE, HISTORY, SMALL) if kind in results.corpora
    }
    parts = [targets(results), _machine(results), "\n\n".join(map(_table, corpora.values()))]
    text = page.read_text()
    for name, part in zip(PARTS, parts, strict=True):
        before, after = _marked(name).split(text)
        text = f"{before}\n{part}\n\n{after}"
    page.write_text(text)
    page.with_suffix(".svg").write_text(chart(corpus for kind, corpus in corpora.items() if kind != SMALL))
