"""Measure repogate beside its peers. Exits 1 if repogate gave a wrong answer."""

import argparse
import os
import platform
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import platformdirs

from benchmark import peers, report
from benchmark.command_rows import command_rows
from benchmark.contenders import HTTP_CLIENTS, REPOGATES, STDIO, Contenders, private_env
from benchmark.corpus import Corpus
from benchmark.edit_rows import EDIT_ROWS
from benchmark.measure import measure
from benchmark.rows import ROWS

PROGRAMS = ("git", "rg", "node", "npm")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("corpora", nargs="+", type=Path, metavar="REPOSITORY", help="cloned, and left as it is")
    cache = platformdirs.user_cache_path("repogate-bench")
    add("--peers", type=Path, default=cache, metavar="DIR", help="where the peers are, or get installed")
    add("--only", type=re.compile, default="", metavar="PATTERN", help="the rows whose name this regex finds")
    add("--rounds", type=int, default=10, help="jobs per row (10); quick rows run more, slow ones fewer")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="draws an earlier run's jobs again")
    add("--transport", choices=(STDIO, *HTTP_CLIENTS), default=STDIO, help="of repogate and the empty call")
    add("--tests", type=shlex.split, default=[], metavar="COMMAND", help="runs the repository's tests")
    add("--install", default="", metavar="SCRIPT", help="run by the shell in the clone, before the tests")
    options = parser.parse_args()
    rows = [*ROWS, *EDIT_ROWS, *command_rows(options.tests, options.install)]
    options.rows = [row for row in rows if options.only.search(row.name)]
    if not options.rows:
        parser.error(f"--only matches none of: {'; '.join(row.name for row in rows)}")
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
    cores = f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f}"
    return f"{cores}, Python {platform.python_version()}, {versions}"


def run_corpus(source: Path, scratch: Path, options: argparse.Namespace) -> bool:
    """Print its tables, and return whether every answer of repogate's was right."""
    env = private_env(scratch / "home")
    corpus = Corpus(source, scratch / "clone" / source.name, env)
    head = corpus.git("rev-parse", "--short", "HEAD")[0]
    print(f"\n### {source.name} at {head}, {len(corpus.files):,} files\n\n{report.TIMES}")
    right = True
    contenders = Contenders(corpus.root, options.peers.resolve(), env, options.tests, options.transport)
    with closing(contenders):
        for row in options.rows:
            # Seeded by row, so that --only draws what the whole run drew.
            corpus.random.seed(f"{options.seed} {row.name}")
            records = measure(row, corpus, contenders, options.rounds)
            if records:
                print(report.times(row.name, records), flush=True)
            for name, record in records.items():
                for fault in record.faults.values():
                    print(f"{row.name}: {name}: {fault}", file=sys.stderr)
                    right &= name not in REPOGATES
    print(f"\n{report.memory(contenders.memory)}")
    return right


def main() -> int:
    options = parse_options()
    peers.install_missing(options.peers.resolve())
    print(
        f"Seed {options.seed}, {options.rounds} rounds, {options.transport}. {describe_machine()}.",
        flush=True,
    )
    right = True
    for source in options.corpora:
        with tempfile.TemporaryDirectory(prefix="repogate-bench-") as scratch:
            right &= run_corpus(source.resolve(), Path(scratch).resolve(), options)
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
