"""Paths that may be read but not written: the host runs them unasked, or git would not show the change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property

from repogate.errors import Code, Refusal
from repogate.snapshot.survey import Surveyor
from repogate.snapshot.worktree import Worktree
from repogate.workspace.globs import Globs
from repogate.workspace.nodes import Kind
from repogate.workspace.paths import is_within, lineage, show, split
from repogate.workspace.policy import denial, fold

_RUN_UNASKED = (
    "{.husky,.lefthook,.codex,.mcp.json,claude_desktop_config.json,pyvenv.cfg}",
    ".pre-commit-config.{yaml,yml}",
    "{,.}lefthook{,-local}.{yml,yaml,toml,json}",
    "**/.vscode/{tasks,settings,launch,mcp}.json",
    "**/.claude/{settings*.json,hooks}",
    "**/.cursor/{mcp,hooks}.json",
    "**/.gemini/settings.json",
)
_HOLDERS = (".vscode", ".claude", ".cursor", ".gemini")


@cache
def _globs(globs: tuple[str, ...]) -> Globs:
    return Globs([fold(glob) for glob in globs])


class Protection:
    """Good for one change: it remembers what it has seen of the tree."""

    def __init__(self, worktree: Worktree, unprotect: Sequence[str]) -> None:
        self._worktree = worktree
        self._named = _globs(_RUN_UNASKED).selects
        self._unprotected = _globs(tuple(unprotect)).selects
        self._is_dependency_folder = cache(worktree.is_dependency_folder)

    def check(self, path: str, kind: Kind = Kind.FILE) -> None:
        if self.is_denied(path, kind):
            raise denial(path)
        if self._unprotected(fold(path)):
            return
        if self.in_dependency_folder(path, kind):
            raise protected(path, "it is in a dependency folder, where git would not show the change")
        if self._runs_unasked(fold(path), kind):
            raise protected(path, "git, an editor or a client acts on it unasked")
        if split(fold(path))[1] == ".gitignore" and (folder := self._secret_dependencies(split(path)[0])):
            raise protected(path, f"ignoring {show(folder)} would show the denied files in it to commands")

    def _secret_dependencies(self, above: str) -> str | None:
        """A folder with denied files that an ignore rule would turn into a dependency folder."""
        survey = Surveyor(self._worktree).survey()
        for folder, is_ignored in survey.verdicts:
            inner = survey.at(folder)
            has_secrets = inner and not is_ignored and (inner.denied_files or inner.denied_folders)
            if has_secrets and is_within(folder, above) and self._worktree.would_hold_dependencies(folder):
                return folder
        return None

    def is_denied(self, path: str, kind: Kind) -> bool:
        policy = self._worktree.policy
        return policy.denies_folder(path) or (kind is not Kind.FOLDER and policy.denies(path))

    def in_dependency_folder(self, path: str, kind: Kind) -> bool:
        return any(map(self._is_dependency_folder, lineage(split(path)[0] if kind is Kind.FILE else path)))

    def _runs_unasked(self, path: str, kind: Kind) -> bool:
        # A link on the way to a protected name would choose what that name means.
        if kind is Kind.LINK and (
            split(path)[1] in _HOLDERS or any(is_within(place, path) for place, _ in self._places)
        ):
            return True
        aliases = (name + path[len(place) :] for place, name in self._places if is_within(path, place))
        return self._named(path) or any(map(self._named, aliases))

    @cached_property
    def _places(self) -> list[tuple[str, str]]:
        """Paths that stand for a protected name, each with that name."""
        places = [(fold(path), ".husky") for path in self._worktree.hooks_and_config()]
        pending, seen = list(self._links()), set()
        while pending:
            link, name = pending.pop()
            is_hook = any(is_within(fold(link), place) and self._named(meant) for place, meant in places)
            if link not in seen and (is_hook or self._named(name) or split(name)[1] in _HOLDERS):
                seen.add(link)
                with suppress(Refusal):  # It leads outside.
                    target, name = self._worktree.resolve(link), ".husky" if is_hook else name
                    places.append((fold(target), name + "/" * (not target)))
                    pending += [(each, name + fold(each[len(target) :])) for each in self._links_in(target)]
        return places

    def _links(self) -> Iterator[tuple[str, str]]:
        listing = self._worktree.listing()
        links = list(listing.links)
        for path in (*listing.ignored, *listing.denied):
            name = fold(path := path.removesuffix("/"))
            if "." in name and (self._named(name) or split(name)[1] in _HOLDERS):
                links.append(path)
        return ((link, fold(link)) for link in links)

    def _links_in(self, folder: str) -> list[str]:
        is_folder = folder and self._worktree.is_folder(folder)
        return self._worktree.listing(folder, include_ignored=True).links if is_folder else []


def protected(path: str, reason: str) -> Refusal:
    return Refusal(
        Code.PATH_DENIED,
        f"{show(path)} is write-protected: {reason}. Ask the operator to change it, or to list it in unprotect.",
    )
