"""No file can hang or crash the server through the parser."""

import os
import shutil
import signal
import sys
from contextlib import closing

import pytest

from repogate.deadline import Deadline, Stopped
from repogate.search.symbols import Parser
from repogate.search.symbols import parser as parsing
from repogate.search.symbols.source import LARGEST_PARSED

# The first overruns a buffer in the Python grammar. The second exhausts memory, the third time.
INDENTED = "".join(" " * depth + "if pay:\n" for depth in range(600)) + " " * 600 + '"a"\n'
AMBIGUOUS = "pay<" * 10_000
UNCLOSED = "pay\n" + 'r#"' * 20_000 + "/*" * 20_000


@pytest.fixture
def parser():
    with closing(Parser()) as opened:
        yield opened


@pytest.fixture
def workers(monkeypatch):
    """Those that have been started."""
    started, start = [], parsing.start_worker
    monkeypatch.setattr(parsing, "start_worker", lambda module: started.append(start(module)) or started[-1])
    return started


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", INDENTED),
        ("a.java", AMBIGUOUS),
        ("a.rs", UNCLOSED),
        ("a.py", "def pay(): ...\n" + "#" * LARGEST_PARSED),
    ],
    ids=["crash", "memory", "hang", "size"],
)
def test_a_file_that_defeats_the_parser_falls_back_to_whole_words(repo, serve, path, source):
    repo.write(path, source)
    repo.write("z.py", "def pay(): ...\n")
    served = serve(repo.root)
    answer = served.call("find_symbol", name="pay")
    assert [each["path"] for each in answer["definitions"]] == ["z.py"]
    assert (answer["uses"][0]["path"], answer["uses"][0]["parsed"]) == (path, False)
    assert served.call("read_file", path=path, outline=True).code == "TOO_LARGE"
    assert "whole-word" in served.call("read_file", path=path, symbol="pay").text
    assert served.call("read_file", path=path)["start_line"] == 1


@pytest.mark.parametrize("python", ["false", "/no/such/python"])
def test_a_parser_that_cannot_start_is_an_error_and_plain_reading_goes_on(repo, serve, monkeypatch, python):
    repo.write("a.py", "def pay(): ...\n" + "# more\n" * 1000)
    served = serve(repo.root, server={"reply_chars": 2000})
    with monkeypatch.context() as broken:
        broken.setattr(sys, "executable", shutil.which(python) or python)
        for answer in (
            served.call("find_symbol", name="pay"),
            served.call("read_file", path="a.py", symbol="pay"),
            served.call("read_file", path="a.py", outline=True),
        ):
            assert answer.text.startswith("INTERNAL: The parser did not start")
        page = served.call("read_file", path="a.py")
        assert page["content"].startswith("def pay")
        assert "No outline. The parser did not start" in page.text
        assert "Cut at" not in page.text
    assert served.call("find_symbol", name="pay")["definitions"]


def test_nesting_deeper_than_the_stack_is_parsed(parser):
    found = parser.definitions("a.js", b"function f() {" * 1100 + b"}" * 1100)
    assert [each.depth for each in found] == list(range(1100))
    assert len(found[-1].names) < 10


def test_a_deadline_ends_the_parse_and_the_next_file_is_served(parser):
    with pytest.raises(Stopped), Deadline().within(0.2):
        parser.definitions("a.rs", UNCLOSED.encode())
    assert parser.definitions("a.java", b"class A {}")[0].names == ["A"]


def test_nothing_is_parsed_on_the_event_loop(repo, serve, workers):
    repo.write("a.py", "def pay(): ...\n")
    served = serve(repo.root)
    assert served.gate.call_at_once(served.caller, "read_file", {"path": "a.py"})
    assert served.gate.call_at_once(served.caller, "read_file", {"path": "a.py", "outline": True}) is None
    assert not workers


def test_a_worker_is_kept_and_one_that_was_killed_is_replaced(parser, workers):
    assert parser.definitions("a.py", b"a = 1")
    assert parser.definitions("a.py", b"b = 1")
    [worker] = workers
    os.kill(worker._process.pid, signal.SIGKILL)
    worker.wait()
    assert parser.definitions("a.py", b"c = 1")[0].names == ["c"]


def test_answers_are_kept_by_content_and_the_oldest_make_room(parser, monkeypatch):
    monkeypatch.setattr(parsing, "_MOST_CACHED_DEFINITIONS", 4)
    first = parser.definitions("a.py", b"a = 1")
    assert parser.definitions("b.py", b"a = 1") is first
    parser.definitions("a.py", b"b = 1\nc = 1")
    assert parser.definitions("a.py", b"a = 1") is not first
