"""Fetches from the pinned URL. The repository's own config has no say."""

import base64
import os
import re
import threading
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from fnmatch import fnmatchcase

from repogate.config.remote import REF_NAME, SyncSettings
from repogate.deadline import Deadline, Stopped, checkpoint, seconds_left
from repogate.errors import Code, Refusal
from repogate.git.launcher import Launcher
from repogate.git.repository import Repository
from repogate.git.writable import is_ancestor, writable
from repogate.workspace.paths import show

_OPERATOR_VARIABLES = (
    "https_proxy",
    "HTTPS_PROXY",
    "no_proxy",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "GIT_SSL_CAINFO",
)
_CAUSES = {
    rb"couldn't find remote ref": "The remote has no such ref. Check its name.",
    rb"certificate|CA cert|SSL|TLS": "The remote's certificate is not trusted. The operator can set sync.ca_file.",
    rb"could not read Username|Authentication failed|error: 40[13]": (
        "The remote refuses access. The operator can name a variable that holds a valid token in sync.token_env."
    ),
    rb"error: 30\d": "The remote redirects, which is not followed. The operator must correct sync.url.",
    rb"not found|error: 404": "The remote has no such repository. The operator can check sync.url.",
    rb"resolve host|connect": "The remote cannot be reached. Try later, or ask the operator to check sync.url.",
}


@dataclass(frozen=True)
class Fetched:
    ref: str  # Where it now stands here.
    sha: str
    previous: str | None
    was_rewritten: bool


def source_and_target(sync: SyncSettings, requested: str | None) -> tuple[str, str]:
    name = (requested or sync.branch).removeprefix("refs/")
    if name in (sync.branch, f"heads/{sync.branch}", f"{sync.remote}/{sync.branch}"):
        return f"refs/heads/{sync.branch}", f"refs/remotes/{sync.remote}/{sync.branch}"
    if REF_NAME.fullmatch(name) and any(fnmatchcase(name, each.removeprefix("refs/")) for each in sync.refs):
        return name, f"refs/repogate/{name}"
    allowed = ", ".join([sync.branch, *sync.refs])
    raise Refusal(
        Code.SYNC_REFUSED, f"{show(name[:100])} may not be fetched. Allowed: {allowed} (sync.refs)."
    )


def _cause(errors: bytes) -> str:
    """Git quotes the URL, whose words say nothing about the failure."""
    errors = re.sub(rb"https://\S+", b"", errors)
    causes = (text for sign, text in _CAUSES.items() if re.search(sign, errors))
    return next(causes, "git fetch failed. The operator can try it in a terminal.")


class Fetcher:
    """A fetch that outlasts its call goes on, and the next call for that ref joins it."""

    def __init__(self, sync: SyncSettings, env: Mapping[str, str]) -> None:
        self.sync = sync
        self._env = env
        self._lock = threading.Lock()
        self._under_way: dict[str, tuple[Future[Fetched], Deadline]] = {}

    def fetch(self, repository: Repository, requested: str | None) -> Fetched:
        source, target = source_and_target(self.sync, requested)
        with self._lock:
            known = self._under_way.get(target)
            # A success that nobody collected may be stale by now. A failure has yet to be told.
            if known is None or (known[0].done() and not known[0].exception()):
                known = self._under_way[target] = Future(), Deadline().within(self.sync.timeout_seconds)
                threading.Thread(
                    target=self._run, args=(repository, source, target, *known), name="fetch"
                ).start()
        while not wait([known[0]], 0.05).done:
            if seconds_left() < 0.25:
                raise Refusal(Code.TIMEOUT, "The fetch is slow, and goes on. Call again to wait for it.")
            checkpoint()
        with self._lock:
            if self._under_way.get(target) is known:
                del self._under_way[target]
        return known[0].result()

    def close(self) -> None:
        with self._lock:
            for _, deadline in self._under_way.values():
                deadline.cancel()
            wait([future for future, _ in self._under_way.values()])

    def _run(
        self, repository: Repository, source: str, target: str, future: Future[Fetched], deadline: Deadline
    ) -> None:
        try:
            with deadline:
                future.set_result(self._fetch(repository, source, target))
        except Stopped:
            seconds = f"{self.sync.timeout_seconds:g} s (sync.timeout_seconds)"
            future.set_exception(
                Refusal(Code.TIMEOUT, f"The remote did not finish within {seconds}. Try later.")
            )
        except Exception as error:
            future.set_exception(error)

    def _fetch(self, repository: Repository, source: str, target: str) -> Fetched:
        previous = repository.find_commit(target)
        with writable(repository) as (git, _):
            # Into our own FETCH_HEAD: a fetch that is killed then leaves no lock, and follows no symbolic ref.
            options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--refmap="]
            with self._connected(git).start("fetch", *options, "--", self.sync.url, source) as child:
                child.send(b"", last=True)
                if child.wait():
                    raise Refusal(Code.GIT_ERROR, _cause(child.errors))
            with Deadline():
                sha = git.run("rev-parse", "--verify", "FETCH_HEAD^{commit}").decode().strip()
                git.run("update-ref", "--no-deref", "-m", "repogate: fetch", target, sha)
        return Fetched(target, sha, previous, bool(previous and not is_ancestor(repository, previous, sha)))

    def _connected(self, git: Launcher) -> Launcher:
        """By the environment, so that the token is in no argument list and no file."""
        sync, config = self.sync, {"http.followRedirects": "false"}
        variables = {name: self._env[name] for name in _OPERATOR_VARIABLES if name in self._env}
        variables["HOME"] = os.devnull  # With none, curl looks up the account's home for its .netrc.
        if sync.ca_file:
            variables["GIT_SSL_CAINFO"] = str(sync.ca_file)
        if sync.token_env:
            if not (token := self._env.get(sync.token_env, "").strip()):
                raise Refusal(
                    Code.SYNC_REFUSED, f"{sync.token_env} (sync.token_env) is not set. Tell the operator."
                )
            credentials = base64.b64encode(f"{sync.token_user}:{token}".encode()).decode()
            config[f"http.{sync.url}.extraHeader"] = f"Authorization: Basic {credentials}"
        for number, (key, value) in enumerate(config.items()):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        # The dumb protocol could be sent on to other hosts by alternates; with redirects off it is not.
        return git.using(**variables, GIT_CONFIG_COUNT=str(len(config)), GIT_ALLOW_PROTOCOL="https")
