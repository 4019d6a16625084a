"""The config keys for commands and their sandbox."""

import posixpath
from typing import Annotated, Self

import re2
from pydantic import AfterValidator, Field, model_validator

from repogate.config.table import HostPath, Table

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh", "ash", "busybox", "env")
_QUIET = re2.Options()
_QUIET.log_errors = False


def _without_nul(word: str) -> str:
    if "\0" in word:
        raise ValueError("holds a NUL character; remove it")
    return word


Word = Annotated[str, AfterValidator(_without_nul)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class CommandSettings(Table):
    argv: tuple[Word, ...] = Field(min_length=1)
    description: str = ""
    args: str | None = None
    timeout_seconds: float = Field(600, gt=0)
    network: bool = False
    history: bool = False
    installs: bool = False
    trust_refs: bool = False
    setup: tuple[str, ...] = ()
    env: dict[Variable, Word] = Field(default_factory=dict)
    pass_env: tuple[Variable, ...] = ()

    def accepts(self, argument: str) -> bool:
        if self.args in (None, "any"):
            return self.args == "any"
        return re2.compile(self.args, _QUIET).fullmatch(argument) is not None

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        try:
            is_free = self.accepts("-c") and self.accepts("a b; $(c)")
        except re2.error:
            raise ValueError('has args that is neither "any" nor a regex in RE2 syntax; correct it') from None
        program, fixed = posixpath.basename(self.argv[0]), self.argv[1:]
        if not program:
            raise ValueError("has an argv that starts with no program; name one")
        # With nothing but options fixed, the first extra argument would choose what runs.
        is_open = self.args is not None and all(word.startswith("-") for word in fixed)
        if program in (*_SHELLS, "git") and (is_free or is_open):
            raise ValueError(
                f"gives {program} free arguments; name a script or subcommand in argv, and narrow args"
            )
        return self


class SandboxSettings(Table):
    enabled: bool = True
    overlay: bool = True
    read: tuple[HostPath, ...] = ()
    write: tuple[HostPath, ...] = ()
    expose: tuple[str, ...] = ()
