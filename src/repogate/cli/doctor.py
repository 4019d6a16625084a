"""repogate doctor. What is slow to load is imported only once the command runs."""

import os
from contextlib import closing

import typer

from repogate.cli.options import AllowWrite, Config, ReadOnly, Repos
from repogate.cli.terminal import say_table
from repogate.cli.wiring import Selection, find_host, open_gate
from repogate.errors import SetupError


def doctor(
    config: Config = None, repo: Repos = None, allow_write: AllowWrite = False, read_only: ReadOnly = False
) -> None:
    """Check config, git, state, sandbox, index and commands. Exits 1 if a check fails."""
    from repogate.onboarding.checks import Check, run_checks

    try:
        gate = open_gate(Selection(config, tuple(repo or ()), allow_write, read_only), os.environ)
    except SetupError as error:
        checks = [Check("config", False, line) for line in str(error).splitlines()]
        if not (repo or os.path.lexists(find_host(os.environ, config).config_file)):
            checks.append(Check("config", False, "There is none. To make one: repogate init DIR"))
    else:
        with closing(gate):
            checks = list(run_checks(gate.site))
    say_table(
        ["", "Check", "Detail"],
        [["ok" if ok else "failed", subject, detail] for subject, ok, detail in checks],
        "",
    )
    raise typer.Exit(int(not all(check.is_ok for check in checks)))
