"""Searching and its index, checked against ripgrep."""

from dataclasses import replace
from functools import partial
from time import perf_counter, sleep

from benchmark.checks import defines, finds
from benchmark.clients import START, Answer, Call, Client
from benchmark.contenders import (
    CODING,
    FFF,
    FRESH,
    GIT,
    OURS,
    RIPGREP,
    fresh_home,
)
from benchmark.corpus import Corpus, Unsuited
from benchmark.jobs import EVERY_KIND, Job, Row, in_turn, tool, words

PAGE = 50
IDENTIFIER = r"[A-Za-z]{2,}_\w{6,30}"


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


def first_search(corpus: Corpus, server: str) -> Job:
    job = rare_identifier(corpus)
    return Job({server: job.calls[OURS], RIPGREP: job.calls[RIPGREP]}, job.check)


def index_build(corpus: Corpus) -> Job:
    """An index counts once a search through it is right."""

    def in_background(client: Client, search: Call) -> Answer:
        client.ask(search)
        start = perf_counter()
        while "building" in (health := client.ask(tool("health_check")).text):
            client.peak()  # The worker's is gone once it ends.
            sleep(0.05)
        seconds = perf_counter() - start
        if " ready" not in health:
            return Answer(seconds, health, failed=True)
        cache = fresh_home(corpus.root) / "cache"
        disk = sum(file.stat().st_size for file in cache.rglob("*") if file.is_file())
        return replace(client.ask(search), seconds=seconds, disk_bytes=disk)

    def at_start(client: Client, search: Call) -> Answer:
        return replace(client.ask(search), seconds=client.ask(Call(START)).seconds)

    job = rare_identifier(corpus)
    calls = {FRESH: job.calls[OURS], FFF: job.calls[FFF]}
    return Job(calls, job.check, asks={FRESH: in_background, FFF: at_start})


def search_at_commit(corpus: Corpus) -> Job:
    ref, query = corpus.pick(corpus.commits), corpus.word(IDENTIFIER)
    grep = ("grep", "-nIiF", "-e", query, ref)
    truth = corpus.git(*grep)
    if not 0 < len(truth) <= PAGE:
        raise Unsuited
    return Job({OURS: tool("search_code", query=query, ref=ref), GIT: words(*grep)}, finds(truth, PAGE))


def definition_and_uses(corpus: Corpus) -> Job:
    """ripgrep gives only the lines; coding-tools-mcp also reads the file that holds the body."""
    function = corpus.function()
    flags = ("--case-sensitive", "--word-regexp", function.name)
    truth = corpus.ripgrep(*flags)
    if not 1 < len(truth) <= PAGE:
        raise Unsuited
    calls = {
        OURS: tool("find_symbol", name=function.name),
        RIPGREP: words(*flags),
        CODING: in_turn(
            tool("search_text", query=rf"\b{function.name}\b", regex=True, case_sensitive=True),
            tool("read_file", path=function.path),
        ),
    }
    return Job(calls, defines(function.path, function.line, truth))


_warm = partial(Row, indexed=True, kinds=EVERY_KIND)
SEARCH_ROWS = [
    Row(
        "search_code: first, no index", partial(first_search, server=FRESH), 0.3, cold=True, kinds=EVERY_KIND
    ),
    Row("index: build", index_build, weight=0.1, cold=True, kinds=EVERY_KIND),
    _warm("search_code: first after a restart", partial(first_search, server=OURS), weight=0.3, cold=True),
    _warm("search_code: rare identifier", rare_identifier, weight=2),
    _warm("search_code: common word, first page", common_word, weight=0.5),
    _warm("search_code: regex with a literal", regex_with_literal, weight=0.8),
    _warm("search_code: regex with none", regex_without_literal, weight=0.3),
    Row("search_code: at a commit", search_at_commit, weight=0.4),
    _warm("find_symbol", definition_and_uses, weight=0.7),
]
