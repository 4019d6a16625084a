"""The two ways to fail on purpose: a coded refusal for the model, a set-up error for the operator."""

import difflib
from collections.abc import Iterable
from enum import StrEnum


class Code(StrEnum):
    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    UNKNOWN_TOOL = "UNKNOWN_TOOL"
    PROJECT_NOT_FOUND = "PROJECT_NOT_FOUND"
    PERMISSION_DENIED = "PERMISSION_DENIED"
    PATH_OUTSIDE_PROJECT = "PATH_OUTSIDE_PROJECT"
    PATH_DENIED = "PATH_DENIED"
    NOT_FOUND = "NOT_FOUND"
    ALREADY_EXISTS = "ALREADY_EXISTS"
    BINARY_FILE = "BINARY_FILE"
    TOO_LARGE = "TOO_LARGE"
    INVALID_REF = "INVALID_REF"
    NOT_A_REPOSITORY = "NOT_A_REPOSITORY"
    GIT_ERROR = "GIT_ERROR"
    NO_MATCH = "NO_MATCH"
    AMBIGUOUS_MATCH = "AMBIGUOUS_MATCH"
    CONFLICT = "CONFLICT"
    WRITE_FAILED = "WRITE_FAILED"
    COMMAND_NOT_ALLOWED = "COMMAND_NOT_ALLOWED"
    COMMAND_FAILED = "COMMAND_FAILED"
    SANDBOX_UNAVAILABLE = "SANDBOX_UNAVAILABLE"
    SYNC_REFUSED = "SYNC_REFUSED"
    AUDIT_UNAVAILABLE = "AUDIT_UNAVAILABLE"
    BUSY = "BUSY"
    TIMEOUT = "TIMEOUT"
    INTERNAL = "INTERNAL"


class Refusal(Exception):
    """Says what happened and what to do instead. The model reads it: no host path, no exception text."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


class PartlyDone(Refusal):
    """The one failure of a write that cannot say that nothing was changed."""


class SetupError(Exception):
    """A wrong flag, config or state folder. Only the operator reads it."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with its leading space, that names the closest choice; or nothing."""
    spellings = {choice.lower(): choice for choice in choices}
    closest = difflib.get_close_matches(word[:100].lower(), list(spellings), n=1, cutoff=0.7)
    return f" Did you mean {spellings[closest[0]]}?" if closest else ""
