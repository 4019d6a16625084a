"""The one place that starts git."""

import os
import secrets
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from repogate.errors import Code, Refusal
from repogate.process.child import Child
from repogate.process.pool import Pool
from repogate.workspace.keys import Masker

_SEALED = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "none",
}
_OPERATOR_VARIABLES = (
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)
_MISSING_OBJECT = (b"unable to read", b"bad object", b"could not read", b"missing", b"cannot read blob")
_QUESTIONS_PER_CHILD = 200  # Git keeps what it has parsed until it ends.


@dataclass(frozen=True)
class Launcher:
    program: str | None
    cwd: Path
    env: Mapping[str, str] = field(default_factory=lambda: _SEALED)

    def at(self, git_folder: Path, work_tree: Path) -> "Launcher":
        return replace(self.using(GIT_DIR=str(git_folder), GIT_WORK_TREE=str(work_tree)), cwd=work_tree)

    def using(self, **variables: str) -> "Launcher":
        return replace(self, env={**self.env, **variables})

    def as_operator(self, env: Mapping[str, str]) -> "Launcher":
        """Sees the operator's config. Only for `git config`, which starts no other program."""
        return replace(
            self, env={"LC_ALL": "C", **{name: env[name] for name in _OPERATOR_VARIABLES if name in env}}
        )

    def start(self, *args: str) -> Child:
        if self.program is None:
            raise Refusal(
                Code.GIT_ERROR, "git is not installed. The operator must install git 2.34 or later."
            )
        try:
            return Child([self.program, "--no-pager", *args], self.env, self.cwd)
        except OSError as error:
            raise Refusal(
                Code.GIT_ERROR, f"git did not start ({error.strerror}). Tell the operator."
            ) from None

    def run(self, *args: str, stdin: bytes = b"", accept: Sequence[int] = (0,)) -> bytes:
        with self.start(*args) as child:
            child.send(stdin, last=True)
            output = b"".join(child.chunks())
            _finish(child, args[0], accept)
            return output

    def fields(self, *args: str) -> Generator[bytes]:
        """NUL-ended fields as they come. Closing the iterator ends git."""
        with self.start(*args) as child:
            while field := child.read_until(b"\0"):
                yield field.removesuffix(b"\0")
            _finish(child, args[0], (0,))


class DiffTree:
    """A `git diff-tree --stdin` that stays, since starting git and opening its packs outweighs a small diff."""

    def __init__(self, git: Launcher, *options: str) -> None:
        git = git.using(GIT_INDEX_FILE=str(git.cwd / "none"))
        self._children = Pool(lambda: git.start("diff-tree", "--stdin", *options), _QUESTIONS_PER_CHILD)

    def ask(self, line: str) -> bytes:
        # Git echoes a line that names no object. No path or message can foresee this one.
        end = f"-{secrets.token_hex(16)}\n".encode()
        with self._children.borrow() as loan:
            loan.child.send(f"{line}\n".encode() + end)
            if not (output := loan.child.read_until(end)).endswith(end):
                _finish(loan.child, "diff", ())
            loan.is_in_step = True
            return output.removesuffix(end)

    def close(self) -> None:
        self._children.close()


def missing_object() -> Refusal:
    return Refusal(
        Code.GIT_ERROR,
        "The repository lacks an object that this needs: it is a partial clone or damaged, and nothing is "
        "fetched on demand. The operator can run git fetch --refetch or git fsck.",
    )


def _finish(child: Child, command: str, accept: Sequence[int]) -> None:
    if child.wait() in accept:
        return
    # What git wrote may hold host paths or the repository's words, so it is only classified.
    if any(sign in child.errors.lower() for sign in _MISSING_OBJECT):
        raise missing_object()
    raise Refusal(
        Code.GIT_ERROR, f"git {command} failed. The operator can look with git status and git fsck."
    )


def decode(data: bytes) -> str:
    """Names and messages that people wrote."""
    return Masker()(data).decode("utf-8", "replace")
