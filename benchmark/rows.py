"""What is measured. A row draws one job at random, and says how each contender is asked to do it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from benchmark.checks import Check, finds, holds
from benchmark.clients import START, TOOL_LIST, Call, Client
from benchmark.contenders import (
    CLI,
    CODING,
    EMPTY,
    EMPTY_OVER,
    FFF,
    FILESYSTEM,
    GIT,
    GIT_SERVER,
    OURS,
    OURS_OVER,
    RIPGREP,
)
from benchmark.corpus import Corpus, Unsuited

PAGE = 50
IDENTIFIER = r"[A-Za-z]{2,}_\w{6,30}"
SERVERS = (OURS, EMPTY, FILESYSTEM, GIT_SERVER, CODING)


@dataclass(frozen=True)
class Job:
    calls: Mapping[str, Call]
    check: Check
    prepare: Callable[[], object] | None = None  # Changes the clone before each contender's turn.
    all_pages: bool = True
    # For a call whose arguments come from an earlier one, which is not timed.
    lead_in: Mapping[str, Callable[[Client], Call]] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    name: str
    draw: Callable[[Corpus], Job]
    weight: float = 1  # Multiplies the number of rounds.
    fixed: bool = False  # There is nothing to draw, so every call is a repeated one.
    cold: bool = False  # Each call goes to a server that has just started.
    once: bool = False  # The call changes files, so it cannot be repeated.


def tool(name: str, /, **arguments: object) -> Call:
    return Call(name, arguments)


def words(*argv: str) -> Call:
    return Call(words=argv)


def everyone(method: str, *names: str) -> Callable[[Corpus], Job]:
    return lambda corpus: Job(dict.fromkeys(names, Call(method)), holds([]))


def from_terminal(
    draw: Callable[[Corpus], Job], peer: str, peer_call: Call | None = None
) -> Callable[[Corpus], Job]:
    """The same job through `repogate call`, beside one peer."""

    def redraw(corpus: Corpus) -> Job:
        job = draw(corpus)
        return Job({CLI: job.calls[OURS], peer: peer_call or job.calls[peer]}, job.check)

    return redraw


def about(name: str, fact: Callable[[Corpus], str]) -> Callable[[Corpus], Job]:
    return lambda corpus: Job({OURS: tool(name), EMPTY: tool("empty")}, holds([fact(corpus)]))


def project(corpus: Corpus) -> Job:
    facts = [*corpus.git("branch", "--show-current"), corpus.git("rev-parse", "HEAD")[0][:7]]
    return Job({OURS: tool("get_project")}, holds(facts))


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


def search(corpus: Corpus, query: str, regex: bool = False, matches: range = range(1, PAGE + 1)) -> Job:
    flags = ("--regexp", query) if regex else ("--fixed-strings", "--regexp", query)
    truth = corpus.ripgrep(*flags)
    if len(truth) not in matches:
        raise Unsuited
    calls = {
        OURS: tool("search_code", query=query, regex=regex),
        RIPGREP: words(*flags),
        FFF: tool("grep", query=query, mode="regex" if regex else "plain", pageSize=PAGE),
        CODING: tool("search_text", query=query, regex=regex, max_results=PAGE),
    }
    return Job(calls, finds(truth, PAGE), all_pages=len(truth) <= PAGE)


def rare_identifier(corpus: Corpus) -> Job:
    return search(corpus, corpus.word(IDENTIFIER))


def common_word(corpus: Corpus) -> Job:
    fewest = max(2 * PAGE, len(corpus.files) // 5)
    return search(corpus, corpus.word("[a-z]{4,8}"), matches=range(fewest, 500_000))


def regex_with_literal(corpus: Corpus) -> Job:
    return search(corpus, corpus.word(IDENTIFIER) + r"\w*\(", regex=True)


def regex_without_literal(corpus: Corpus) -> Job:
    """Each letter of an identifier becomes a class of five."""
    letters = "abcdefghijklmnopqrstuvwxyzabcd"
    classes = {ord(letter): f"[{letters[at : at + 5]}]" for at, letter in enumerate(letters[:26])}
    return search(corpus, corpus.word(IDENTIFIER).translate(classes), regex=True)


def first_search(corpus: Corpus) -> Job:
    job = rare_identifier(corpus)
    return Job({name: job.calls[name] for name in (OURS, RIPGREP)}, job.check)


def search_at_commit(corpus: Corpus) -> Job:
    ref, query = corpus.pick(corpus.commits), corpus.word(IDENTIFIER)
    grep = ("grep", "-nIiF", "-e", query, ref)
    truth = corpus.git(*grep)
    if not 0 < len(truth) <= PAGE:
        raise Unsuited
    return Job({OURS: tool("search_code", query=query, ref=ref), GIT: words(*grep)}, finds(truth, PAGE))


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


ROWS = [
    Row("start to first reply", everyone(START, *SERVERS, FFF), weight=0.3, cold=True),
    Row("tools/list", everyone(TOOL_LIST, *SERVERS), fixed=True),
    Row("list_projects", about("list_projects", lambda corpus: corpus.root.name), weight=10, fixed=True),
    Row("health_check", about("health_check", lambda corpus: "ok"), weight=10, fixed=True),
    Row("get_project", project, fixed=True),
    Row("list_files: one folder", list_folder),
    Row("list_files: by glob", list_by_glob, weight=0.5),
    Row("read_file", read, weight=20),
    *(Row(f"read_file: over {each}", partial(read_over, transport=each), weight=20) for each in OURS_OVER),
    Row("read_file: at a commit", read_at_commit, weight=3),
    Row("read_files: five", read_five, weight=3),
    Row("search_code: first after start", first_search, weight=0.5, cold=True),
    Row("search_code: rare identifier", rare_identifier),
    Row("search_code: common word, first page", common_word, weight=0.5),
    Row("search_code: regex with a literal", regex_with_literal, weight=0.5),
    Row("search_code: regex with none", regex_without_literal, weight=0.5),
    Row("search_code: at a commit", search_at_commit, weight=0.5),
    Row("git_status: after an edit", status),
    Row("git_log: 20 from a commit", log, weight=3),
    Row("git_log: 20 from HEAD", partial(log, from_head=True), fixed=True),
    Row("list_changed_files: 10 commits", changed_files),
    Row("get_diff: one commit", diff_of_one, weight=3),
    Row("get_diff: 10 commits", diff_of_ten),
    Row("get_diff: HEAD~10 to the tree", diff_to_tree, fixed=True),
    Row("git_blame", blame),
    Row("`repogate call` read_file", from_terminal(read, EMPTY, Call(START)), weight=0.5, cold=True),
    Row("`repogate call` search_code", from_terminal(rare_identifier, RIPGREP), weight=0.3, cold=True),
]
