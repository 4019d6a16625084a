"""Status, history and diffs, checked against git."""

from functools import partial

from benchmark.checks import Check, holds
from benchmark.contenders import (
    CODING,
    GIT,
    GIT_SERVER,
    OURS,
)
from benchmark.corpus import Corpus, Unsuited
from benchmark.jobs import EVERY_KIND, Job, Row, tool, words


def status(corpus: Corpus) -> Job:
    path = corpus.source()

    def edit() -> None:
        with (corpus.root / path).open("a") as file:
            file.write("\n")

    calls = {
        OURS: tool("git_status"),
        GIT: words("status", "--short", "--branch"),
        GIT_SERVER: tool("git_status", repo_path=str(corpus.root)),
        CODING: tool("git_status"),
    }
    return Job(calls, holds([path]), prepare=edit)


def log(corpus: Corpus, from_head: bool = False) -> Job:
    if not corpus.commits:
        raise Unsuited
    ref = "HEAD" if from_head else corpus.pick(corpus.commits)
    calls = {
        OURS: tool("git_log", ref=ref),
        GIT: words("log", "-20", "--format=%h %as %an %s", ref),
        CODING: tool("git_log", ref=ref, max_count=20),
    }
    if from_head:  # It cannot start anywhere else.
        calls[GIT_SERVER] = tool("git_log", repo_path=str(corpus.root), max_count=20)
    return Job(calls, holds(sha[:7] for sha in corpus.git("rev-list", "-20", ref)), all_pages=False)


def changed_files(corpus: Corpus) -> Job:
    base, head = corpus.pick(corpus.series)
    calls = {
        OURS: tool("list_changed_files", base=base, head=head),
        GIT: words("diff", "--raw", "--numstat", f"{base}...{head}"),
    }
    return Job(calls, holds(corpus.git("diff", "--name-only", base, head)))


def changed_lines(corpus: Corpus, base: str, head: str) -> Check:
    patch = corpus.git("diff", base, head)
    changed = [line[1:] for line in patch if line.startswith(("+", "-")) and line[:3] not in ("+++", "---")]
    if not changed or sum(map(len, patch)) > 200_000:  # coding-tools-mcp cuts a longer one short.
        raise Unsuited
    return holds(changed)


def diff_of_one(corpus: Corpus) -> Job:
    sha = corpus.pick(corpus.commits)
    calls = {
        OURS: tool("get_diff", commit=sha),
        GIT: words("show", sha),
        GIT_SERVER: tool("git_show", repo_path=str(corpus.root), revision=sha),
        CODING: tool("git_show", rev=sha),
    }
    return Job(calls, changed_lines(corpus, f"{sha}~", sha))


def diff_of_ten(corpus: Corpus) -> Job:
    base, head = corpus.pick(corpus.series)
    calls = {
        OURS: tool("get_diff", base=base, head=head),
        GIT: words("diff", f"{base}...{head}"),
        CODING: tool("git_show", rev=f"{base}..{head}"),
    }
    return Job(calls, changed_lines(corpus, base, head))


def diff_to_tree(corpus: Corpus) -> Job:
    """The only kind of range that mcp-server-git takes."""
    if not corpus.series:
        raise Unsuited
    calls = {
        OURS: tool("get_diff", base="HEAD~10", head="WORKTREE"),
        GIT: words("diff", "HEAD~10"),
        GIT_SERVER: tool("git_diff", repo_path=str(corpus.root), target="HEAD~10"),
    }
    return Job(calls, changed_lines(corpus, "HEAD~10", "HEAD"))


def blame(corpus: Corpus) -> Job:
    path = corpus.source()
    calls = {
        OURS: tool("git_blame", path=path),
        GIT: words("blame", "--root", "--", path),
        CODING: tool("git_blame", path=path, max_lines=1000),
    }
    return Job(calls, holds({line[:7] for line in corpus.git("blame", "--root", "-s", "--", path)}))


GIT_ROWS = [
    Row("git_status: after an edit", status, kinds=EVERY_KIND),
    Row("git_log: 20 from a commit", log, weight=3),
    Row("git_log: 20 from HEAD", partial(log, from_head=True), fixed=True),
    Row("list_changed_files: 10 commits", changed_files),
    Row("get_diff: one commit", diff_of_one, weight=3),
    Row("get_diff: 10 commits", diff_of_ten),
    Row("get_diff: HEAD~10 to the tree", diff_to_tree, weight=0.3, fixed=True),
    Row("git_blame", blame),
]
