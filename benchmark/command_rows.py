"""Commands: what the sandbox, the view and the audit add to a run."""

import re
import subprocess
from collections.abc import Sequence
from functools import partial

from benchmark.checks import holds
from benchmark.contenders import CODING, RUNNER, TERMINAL
from benchmark.corpus import Corpus, Unsuited
from benchmark.rows import Job, Row, tool, words

_TIME = re.compile(r"[\d.]+ ?m?s\b.*")


def trivial(corpus: Corpus) -> Job:
    word = f"word{corpus.random.getrandbits(32)}"
    calls = {
        RUNNER: tool("run_command", command="echo", args=[word]),
        CODING: tool("exec_command", cmd=f"echo {word}"),
        TERMINAL: words("echo", word),
    }
    return Job(calls, lambda reply: "" if word in reply.splitlines() else "lacks the word")


def suite(corpus: Corpus, argv: Sequence[str], install: str) -> Job:
    """Both must end as a first run in the terminal does, its time aside."""
    if not argv:
        raise Unsuited
    subprocess.run(install, shell=True, cwd=corpus.root, stdout=2, check=True)
    first = subprocess.run(argv, cwd=corpus.root, env=corpus.env, capture_output=True, text=True)
    if first.returncode:
        raise RuntimeError(f"--tests must pass in a terminal:\n{first.stdout[-2000:]}{first.stderr[-2000:]}")
    summary = _TIME.sub("", first.stdout.rstrip().rpartition("\n")[2])
    return Job(
        {RUNNER: tool("run_command", command="tests"), TERMINAL: words(*argv)},
        holds([summary]),
        all_pages=False,
    )


def command_rows(tests: Sequence[str], install: str) -> list[Row]:
    """To be run last, since they leave files in the clone."""
    return [
        Row("run_command: a trivial one", trivial, weight=5),
        Row("run_command: the tests", partial(suite, argv=tests, install=install), fixed=True),
    ]
