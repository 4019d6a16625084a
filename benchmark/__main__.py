"""Measure repogate beside its peers. Exits 1 if repogate gave a wrong answer, or a row failed."""

import argparse
import os
import platform
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import closing
from pathlib import Path
from time import perf_counter

import platformdirs

from benchmark import growth, page, peers, report
from benchmark.contenders import FRESH, OURS, Contenders, private_env
from benchmark.corpus import Corpus
from benchmark.jobs import Row
from benchmark.measure import measure
from benchmark.results import CorpusResult, Results, RowResult
from benchmark.rows import all_rows
from benchmark.targets import targets

PROGRAMS = ("git", "rg", "node", "npm")
SECONDS_A_ROUND = 30


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("corpora", nargs="*", type=Path, metavar="REPOSITORY", help="cloned, and left as it is")
    cache = platformdirs.user_cache_path("repogate-bench")
    add(
        "--write",
        type=Path,
        metavar="PAGE",
        help="save the results, and rewrite this page's tables and chart",
    )
    add("--results", type=Path, metavar="FILE", help="where --write keeps them; by default, beside the peers")
    add("--peers", type=Path, default=cache, metavar="DIR", help="where the peers are, or get installed")
    add("--only", type=re.compile, default="", metavar="PATTERN", help="the rows whose name this regex finds")
    add(
        "--growth",
        action="store_true",
        help="also run on generated repositories, as a whole --write run does",
    )
    add("--rounds", type=int, default=10, help="jobs per row (10); quick rows run more, slow ones fewer")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="draws an earlier run's jobs again")
    add("--tests", type=shlex.split, default=[], metavar="COMMAND", help="runs the repository's tests")
    add("--install", default="", metavar="SCRIPT", help="run by the shell in the clone, before the tests")
    options = parser.parse_args()
    rows = all_rows(options.tests, options.install)
    options.rows = [row for row in rows if options.only.search(row.name)]
    options.results = options.results or options.peers / "results.json"
    options.growth |= bool(options.write and options.corpora and not options.only.pattern)
    if not options.rows:
        parser.error(f"--only matches none of: {'; '.join(row.name for row in rows)}")
    if not (options.corpora or options.growth or (options.write and options.results.exists())):
        parser.error("name a repository")
    if options.write and (marks := page.missing_marks(options.write)):
        parser.error(f"{options.write} lacks the marks {', '.join(marks)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if strays := [str(folder) for folder in options.corpora if not (folder / ".git").exists()]:
        parser.error(f"not the top of a git repository: {', '.join(strays)}")
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        parser.error(f"not on PATH: {', '.join(missing)}")
    return options


def describe_machine() -> str:
    def version(program: str) -> str:
        banner = subprocess.check_output([program, "--version"], text=True)
        return str(re.findall(r"\d+\.\d+\.\d+", banner)[0])

    versions = ", ".join(f"{program} {version(program)}" for program in ("git", "rg", "node"))
    model = [*re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()), platform.machine()][0]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{os.cpu_count()} cores ({model}), {memory:.0f} GiB; Python {platform.python_version()}, {versions}"
    )


class Overdue(Exception):
    """A contender hangs."""


def _give_up(*_: object) -> None:
    raise Overdue


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.results = Results.load(options.results) if options.write else Results()
        self.is_right = True

    def corpus(self, source: Path | None, generated: str = "") -> None:
        with tempfile.TemporaryDirectory(prefix="repogate-bench-") as name:
            scratch = Path(name).resolve()
            env = private_env(scratch / "home")
            if source is None:
                growth.generate(source := scratch / "generated", generated, self.options.seed, env)
            with (
                closing(Corpus(source, scratch / "clone" / source.name, env)) as corpus,
                closing(Contenders(corpus, self.options.peers.resolve(), self.options.tests)) as contenders,
            ):
                self._rows(corpus, contenders, generated)

    def _rows(self, corpus: Corpus, contenders: Contenders, generated: str) -> None:
        name, head = generated or corpus.root.name, corpus.git("rev-parse", "--short", "HEAD")[0]
        saved = self.results.corpora.setdefault(generated or corpus.kind, CorpusResult())
        if saved.name != name:
            saved.rows.clear()
        saved.name, saved.about = name, f"At {head}, {len(corpus.files):,} files."
        print(f"\n### {name}\n\n{saved.about}\n\n{report.TIMES}")
        for row in self.options.rows:
            if not (row.name in growth.GROWTH_ROWS[generated] if generated else corpus.kind in row.kinds):
                continue
            result = self._row(row, corpus, contenders, is_alone=bool(generated))
            saved.rows.pop(row.name, None)
            if result.records or result.error:
                saved.rows[row.name] = result
                print(report.times(row.name, result), flush=True)
            for contender, record in result.records.items():
                for fault in record.faults.values():
                    print(f"{row.name}: {contender}: {fault}", file=sys.stderr)
            self.is_right &= result.is_right
            if self.options.write:
                self.results.save(self.options.results)
        print(f"\n{report.memory(saved)}")

    def _row(self, row: Row, corpus: Corpus, contenders: Contenders, is_alone: bool) -> RowResult:
        # Seeded by row, so that --only draws what the whole run drew.
        corpus.random.seed(f"{self.options.seed} {row.name}")
        result, start = RowResult(seed=self.options.seed, load=os.getloadavg()[0]), perf_counter()
        among = (OURS, FRESH) if is_alone else tuple(contenders.starters)
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(0 if self.options.tests else SECONDS_A_ROUND * max(10, self.options.rounds))
        try:
            result.records = measure(row, corpus, contenders, self.options.rounds, among)
        except Exception as error:  # The other rows are still worth having.
            traceback.print_exc()
            result.error = repr(error)
            contenders.close()
            corpus.settle()
        signal.alarm(0)
        result.seconds = perf_counter() - start
        return result


def main() -> int:
    options, start = parse_options(), perf_counter()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that servers and clones are cleared away.
    run = Run(options)
    if options.corpora or options.growth:
        peers.install_missing(options.peers.resolve())
        run.results.machine = describe_machine()
        print(f"Seed {options.seed}, {options.rounds} rounds. {run.results.machine}.", flush=True)
    for source in options.corpora:
        run.corpus(source.resolve())
    for kind in growth.SIZES if options.growth else ():
        run.corpus(None, kind)
    if options.write:
        page.write(options.write, run.results)
        print(f"\n{targets(run.results)}\n\nRaw results: {options.results}")
    print(f"\nThe run took {perf_counter() - start:.0f} s.")
    return 0 if run.is_right else 1


if __name__ == "__main__":
    sys.exit(main())
