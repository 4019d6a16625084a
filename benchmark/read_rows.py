"""Starting, getting one's bearings, listing and reading."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from benchmark.checks import holds
from benchmark.clients import START, TOOL_LIST, Call
from benchmark.contenders import (
    CODING,
    EMPTY,
    EMPTY_OVER,
    FFF,
    FILESYSTEM,
    GIT,
    GIT_SERVER,
    OURS,
    OURS_OVER,
    READ_ONLY,
)
from benchmark.corpus import BRANCH, Corpus, Unsuited
from benchmark.jobs import EVERY_KIND, Job, Row, in_turn, tool, words

SERVERS = (EMPTY, FILESYSTEM, GIT_SERVER, CODING)


def everyone(method: str, *names: str) -> Callable[[Corpus], Job]:
    return lambda corpus: Job(dict.fromkeys(names, Call(method)), holds([]))


def tool_list(*names: str) -> Callable[[Corpus], Job]:
    return lambda corpus: Job(dict.fromkeys(names, Call(TOOL_LIST)), holds(['"inputSchema"']))


def about(name: str, fact: Callable[[Corpus], str]) -> Callable[[Corpus], Job]:
    return lambda corpus: Job({OURS: tool(name), EMPTY: tool("empty")}, holds([fact(corpus)]))


def bearings(corpus: Corpus) -> Job:
    """The branch, the last commits and the layout."""
    largest = Counter(path.partition("/")[0] for path in corpus.files).most_common(1)[0][0]
    facts = [BRANCH, largest, *(sha[:7] for sha in corpus.git("rev-list", "-3", "HEAD"))]
    calls = {
        OURS: tool("get_project"),
        CODING: in_turn(tool("git_status"), tool("git_log", max_count=5), tool("list_dir")),
    }
    return Job(calls, holds(facts))


def list_folder(corpus: Corpus) -> Job:
    folder = PurePosixPath(corpus.source()).parent
    entries = corpus.git("ls-tree", f"HEAD:{'/'.join(folder.parts)}")
    # A submodule is not checked out in the clone; repogate counts it without naming it.
    names = [entry.partition("\t")[2] for entry in entries if not entry.startswith("160000")]
    calls = {
        OURS: tool("list_files", path=str(folder), max_depth=1),
        FILESYSTEM: tool("list_directory", path=str(corpus.root / folder)),
        CODING: tool("list_dir", path=str(folder), include_hidden=True, max_entries=10_000),
    }
    return Job(calls, holds(names))


def list_by_glob(corpus: Corpus) -> Job:
    path = PurePosixPath(corpus.source())
    glob = f"**/{path.stem[:4]}*{path.suffix}"
    paths = corpus.git("ls-files", f":(glob){glob}")
    if len(paths) > 200:
        raise Unsuited
    calls = {
        OURS: tool("list_files", globs=[glob]),
        FFF: tool("glob", query=glob, pageSize=200),
        FILESYSTEM: tool("search_files", path=str(corpus.root), pattern=glob),
        CODING: tool("list_files", patterns=[glob, glob.removeprefix("**/")], include_hidden=True),
    }
    return Job(calls, holds(PurePosixPath(path).name for path in paths))


def read(corpus: Corpus) -> Job:
    path = corpus.source()
    calls = {
        OURS: tool("read_file", path=path),
        EMPTY: tool("empty"),
        FILESYSTEM: tool("read_text_file", path=str(corpus.root / path)),
        CODING: tool("read_file", path=path),
    }
    return Job(calls, holds(corpus.git("show", f"HEAD:{path}")))


def read_over(corpus: Corpus, transport: str) -> Job:
    job = read(corpus)
    return Job({OURS_OVER[transport]: job.calls[OURS], EMPTY_OVER[transport]: job.calls[EMPTY]}, job.check)


def read_at_commit(corpus: Corpus) -> Job:
    path, ref = corpus.source(), corpus.pick(corpus.commits)
    if not corpus.git("ls-tree", ref, "--", path):
        raise Unsuited
    show = ("show", f"{ref}:{path}")
    return Job({OURS: tool("read_file", path=path, ref=ref), GIT: words(*show)}, holds(corpus.git(*show)))


def read_five(corpus: Corpus) -> Job:
    paths = sorted({corpus.source(500, 3_000) for _ in range(5)})
    if len(paths) < 5:
        raise Unsuited
    calls = {
        OURS: tool("read_files", paths=paths),
        FILESYSTEM: tool("read_multiple_files", paths=[str(corpus.root / path) for path in paths]),
    }
    return Job(calls, holds(corpus.git("show", *(f"HEAD:{path}" for path in paths))))


def read_function(corpus: Corpus) -> Job:
    """The peers can only send the whole file."""
    function = corpus.function()
    calls = {
        OURS: tool("read_file", path=function.path, symbol=function.name),
        FILESYSTEM: tool("read_text_file", path=str(corpus.root / function.path)),
        CODING: tool("read_file", path=function.path),
    }
    return Job(calls, holds(function.lines))


def outline(corpus: Corpus) -> Job:
    function = corpus.function()
    return Job({OURS: tool("read_file", path=function.path, outline=True)}, holds([function.name]))


READ_ROWS = [
    Row("start to first reply", everyone(START, OURS, *SERVERS), weight=0.5, cold=True),
    Row("tools/list: read-only", tool_list(READ_ONLY, FILESYSTEM, GIT_SERVER), fixed=True),
    Row("tools/list: everything on", tool_list(OURS, CODING), fixed=True),
    Row("list_projects", about("list_projects", lambda corpus: corpus.root.name), weight=10, fixed=True),
    Row("health_check", about("health_check", lambda corpus: "status: ok"), weight=5, fixed=True),
    Row("get_project", bearings, fixed=True, kinds=EVERY_KIND),
    Row("list_files: one folder", list_folder),
    Row("list_files: by glob", list_by_glob),
    Row("read_file", read, weight=20, allowance=5, kinds=EVERY_KIND),
    *(Row(f"read_file: over {each}", partial(read_over, transport=each), weight=20) for each in OURS_OVER),
    Row("read_file: at a commit", read_at_commit, weight=3),
    Row("read_file: one function", read_function, weight=2),
    Row("read_file: outline", outline),
    Row("read_files: five", read_five, weight=3),
]
