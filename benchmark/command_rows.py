"""Commands: what the sandbox, the view and the audit add to a run."""

import re
import subprocess
from collections.abc import Callable, Sequence
from functools import partial

from benchmark.checks import holds
from benchmark.clients import Answer, Call, Client, together
from benchmark.contenders import CODING, OURS, TERMINAL
from benchmark.corpus import SMALL, Corpus, Unsuited
from benchmark.jobs import EVERY_KIND, Job, Row, tool, words

_TIME = re.compile(r"[\d.]+ ?m?s\b.*")
_JOB_ID = re.compile(r"// Job (\w+):")
_POLL = re.compile(r'poll with write_stdin\(command_id="([^"]+)"')
_TESTS = """import time, unittest
class Slow(unittest.TestCase):
    pass
for n in range(200):
    setattr(Slow, f"test_{{n}}", lambda self, n=n: (time.sleep(0.04), self.assertNotEqual(n, {failing}))[1])
"""


def _word(corpus: Corpus) -> str:
    return f"word{corpus.random.getrandbits(32)}"


def trivial(corpus: Corpus) -> Job:
    word = _word(corpus)
    calls = {
        OURS: tool("run_command", command="echo", args=[word]),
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
        {OURS: tool("run_command", command="tests"), TERMINAL: words(*argv)},
        holds([summary]),
        all_pages=False,
    )


def failing_suite(corpus: Corpus) -> Job:
    """200 tests that take 8 s, of which one fails."""
    failing = corpus.random.randrange(200)

    def poll(client: Client, call: Call) -> Answer:
        answers = [client.ask(call)]
        while running := _POLL.search(answers[-1].text):
            answers.append(client.ask(tool("write_stdin", command_id=running[1], chars="")))
        return together(answers)

    def until_over(client: Client, call: Call) -> Answer:
        """The pages that a finished run offers come before its summary, and are not needed."""
        answers = [client.ask(call)]
        while " running" in (headline := answers[-1].text.partition("\n")[0]):
            answers.append(client.ask(tool("get_job", job_id=_JOB_ID.findall(headline)[0], wait_seconds=40)))
        return together(answers)

    calls = {
        OURS: tool("run_command", command="unittest", args=["slow_tests"]),
        CODING: tool("exec_command", cmd="python3 -B -m unittest -v slow_tests"),
    }
    return Job(
        calls,
        holds([f"FAIL: test_{failing} ", "FAILED (failures=1)"]),
        prepare=lambda: (corpus.root / "slow_tests.py").write_text(_TESTS.format(failing=failing)),
        asks={OURS: until_over, CODING: poll},
    )


def _started(client: Client, **arguments: object) -> str:
    return str(_JOB_ID.findall(client.ask(tool("run_command", **arguments)).text)[0])


def output(corpus: Corpus, megabytes: int) -> Job:
    first = 10**8 + corpus.random.randrange(10**8)
    last = first + megabytes * 10**5  # Ten bytes a line.
    call = tool("run_command", command="seq", args=[str(first), str(last)])

    def after_self_test(client: Client) -> Call:
        _started(client, command="echo", args=["first"])
        return call

    return Job({OURS: call}, holds([f"\n{last}"]), all_pages=False, lead_in=after_self_test)


def about_a_job(corpus: Corpus, ask: Callable[[str], Call], says: str, **run: object) -> Job:
    ids: list[str] = []

    def start(client: Client) -> Call:
        ids.append(_started(client, **run))
        return ask(ids[-1])

    return Job({OURS: ask("")}, lambda reply: holds([ids[-1], says])(reply), all_pages=False, lead_in=start)


def get_job(corpus: Corpus) -> Job:
    word = _word(corpus)
    return about_a_job(corpus, lambda job: tool("get_job", job_id=job), word, command="echo", args=[word])


def list_jobs(corpus: Corpus) -> Job:
    return about_a_job(corpus, lambda job: tool("list_jobs"), "echo", command="echo", args=[_word(corpus)])


def cancel_job(corpus: Corpus) -> Job:
    return about_a_job(
        corpus, lambda job: tool("cancel_job", job_id=job), "cancelled", command="sleep", wait_seconds=0.1
    )


def command_rows(tests: Sequence[str], install: str) -> list[Row]:
    """To be run last, since they leave files in the clone."""
    alone = partial(Row, weight=0.1, cold=True, kinds=(SMALL,), only_stdio=True)
    return [
        Row("run_command: a trivial one", trivial, weight=2, kinds=EVERY_KIND),
        Row("get_job", get_job),
        Row("list_jobs", list_jobs),
        Row("cancel_job", cancel_job, weight=0.5, once=True),
        *(
            alone(f"run_command: {size} MB of output", partial(output, megabytes=size), weight=0.3)
            for size in (10, 100)
        ),
        alone("run_command: an 8 s test run that fails", failing_suite),
        Row(
            "run_command: the tests", partial(suite, argv=tests, install=install), fixed=True, only_stdio=True
        ),
    ]
