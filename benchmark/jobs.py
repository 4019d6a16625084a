"""A row draws one job at random, and the job says how each contender is asked to do it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from benchmark.checks import Check
from benchmark.clients import Answer, Call, Client
from benchmark.corpus import HISTORY, LARGE, SMALL, Corpus

EVERY_KIND = (SMALL, HISTORY, LARGE)


@dataclass(frozen=True)
class Job:
    calls: Mapping[str, Call]
    check: Check
    prepare: Callable[[], object] | None = None  # Changes the clone before each contender's turn.
    all_pages: bool = True
    # Gives repogate's call, where its arguments come from an earlier one, which is not timed.
    lead_in: Callable[[Client], Call] | None = None
    # For a contender that has to be asked until it is done.
    asks: Mapping[str, Callable[[Client, Call], Answer]] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    name: str
    draw: Callable[[Corpus], Job]
    weight: float = 1  # Multiplies the number of rounds.
    allowance: float = 1  # Multiplies the time that repeats and further interfaces may take.
    fixed: bool = False  # There is nothing to draw, so every call is a repeated one.
    cold: bool = False  # Each call goes to a server that has just started.
    once: bool = False  # The call changes files, so it cannot be repeated.
    indexed: bool = False  # It waits for `repogate index`.
    only_stdio: bool = False
    kinds: tuple[str, ...] = (SMALL, HISTORY)  # Of the corpora that it runs on.


def tool(name: str, /, **arguments: object) -> Call:
    return Call(name, arguments)


def words(*argv: str) -> Call:
    return Call(words=argv)


def in_turn(*calls: Call) -> Call:
    return replace(calls[0], then=calls[1:])
