"""The parser's process. A text can crash a grammar or keep it busy for hours, and this is all that it ends.

A request is a line, `ROW SIZE`, and that many bytes. The answer is an empty line when the work begins, then a
line of JSON.
"""

import json
import resource
import signal
import sys
from contextlib import suppress
from functools import cache

from repogate.search.symbols.grammar import Grammar
from repogate.search.symbols.languages import LANGUAGES

_LEAST_CPU_SECONDS = 1
_CPU_SECONDS_PER_BYTE = 5e-6
_MOST_MEMORY = 1 << 30


def main() -> None:
    for limit, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, _MOST_MEMORY)):
        with suppress(ValueError, OSError):  # It is lower already, or the platform has none.
            resource.setrlimit(limit, (most, most))
    load = cache(Grammar)
    while request := sys.stdin.buffer.readline():
        row, size = map(int, request.split())
        text, grammar = sys.stdin.buffer.read(size), load(LANGUAGES[row])
        print(flush=True)
        # With no handler, the signal ends the process even in the midst of native code.
        signal.setitimer(signal.ITIMER_PROF, _LEAST_CPU_SECONDS + size * _CPU_SECONDS_PER_BYTE)
        answer = json.dumps(grammar.definitions(text))
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(answer, flush=True)


if __name__ == "__main__":
    main()
