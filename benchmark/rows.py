"""Every row, in the order of running: those that change the clone come after those that search it."""

from collections.abc import Sequence

from benchmark.command_rows import command_rows
from benchmark.edit_rows import EDIT_ROWS
from benchmark.git_rows import GIT_ROWS
from benchmark.jobs import Row
from benchmark.read_rows import READ_ROWS
from benchmark.search_rows import SEARCH_ROWS
from benchmark.sync_rows import SYNC_ROWS


def all_rows(tests: Sequence[str] = (), install: str = "") -> list[Row]:
    return [*READ_ROWS, *SEARCH_ROWS, *GIT_ROWS, *EDIT_ROWS, *SYNC_ROWS, *command_rows(tests, install)]
