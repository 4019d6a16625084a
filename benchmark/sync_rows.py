"""Taking one new commit from a remote, beside git itself."""

from functools import partial

from benchmark.contenders import GIT, OURS
from benchmark.corpus import BRANCH, Corpus
from benchmark.jobs import Job, Row, tool, words

TRACKING = f"refs/remotes/origin/{BRANCH}"


def sync(corpus: Corpus, name: str, git: tuple[str, ...], moves: str) -> Job:
    remote = corpus.upstream
    settings = ("-c", f"http.sslCAInfo={remote.ca_file}", "-c", "maintenance.auto=false")
    calls = {OURS: tool(name), GIT: words(*settings, *git, remote.url, f"+{BRANCH}:{TRACKING}")}

    def check(reply: str) -> str:
        return "" if corpus.git("rev-parse", moves) == [remote.head()] else f"left {moves} behind"

    return Job(calls, check, prepare=remote.advance)


def _row(name: str, git: tuple[str, ...], moves: str) -> Row:
    return Row(f"{name}: one commit", partial(sync, name=name, git=git, moves=moves), weight=0.5, once=True)


SYNC_ROWS = [
    _row("git_fetch", ("fetch", "--no-tags"), TRACKING),
    _row("git_sync_fast_forward", ("pull", "--no-tags", "--ff-only"), "HEAD"),
]
