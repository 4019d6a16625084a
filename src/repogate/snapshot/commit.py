"""The files of one commit."""

import os
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, closing
from functools import lru_cache
from itertools import tee

from repogate.deadline import checkpoint
from repogate.errors import Code, Refusal
from repogate.git.objects import FOLDER_MODE, LINK_MODE, SUBMODULE_MODE, Item
from repogate.git.repository import Repository
from repogate.snapshot.base import DEEPEST_FOLDER, Listing, Snapshot
from repogate.workspace.paths import follow, join, lineage, show, split
from repogate.workspace.policy import denial, is_git_folder
from repogate.workspace.root import Workspace, spellings
from repogate.workspace.text import WHOLE, Content, Parts

_LONGEST_LINK = 4096
_MOST_CHARS, _CHARS_PER_ENTRY = 200_000_000, 50  # About two million files.


@lru_cache(maxsize=8)
def commit_snapshot(workspace: Workspace, repository: Repository, sha: str) -> "Commit":
    return Commit(workspace, repository, sha)


class Commit(Snapshot):
    def __init__(self, workspace: Workspace, repository: Repository, sha: str) -> None:
        self.policy = workspace.policy
        self.encoding = workspace.encoding
        self.mask_keys = workspace.mask_keys
        self.ref = sha
        self._objects = repository.objects
        self._listings: dict[str, Listing] = {}
        self._folders: dict[str, dict[str, Item] | None] = {}
        top = self._objects.describe(f"{sha}^{{tree}}")
        entries = self._objects.tree(top[0] if top else sha)
        for name in repository.prefix.split("/")[:-1]:
            entries = self._entries(entries.get(name)) or {}
        self._folders[""] = entries

    def item(self, path: str) -> Item | None:
        folder, name = split(path)
        return (self._folder(folder) or {}).get(name)

    def resolve(self, path: str) -> str:
        return follow(path, self._look_up)

    def is_folder(self, path: str) -> bool | None:
        if self._in_git_folder(path):
            raise denial(path)
        item = self.item(path) if path else Item(FOLDER_MODE, "")
        if item and item.mode == SUBMODULE_MODE:
            raise Refusal(
                Code.NOT_FOUND,
                f"{show(path)} is a submodule at commit {item.oid[:12]}, whose files this commit does not "
                "hold. Read them without a ref.",
            )
        return None if item is None else item.mode == FOLDER_MODE

    def denies(self, path: str) -> bool:
        return self.policy.denies(path) or self._in_git_folder(split(path)[0])

    def listing(self, folder: str = "", *, include_ignored: bool = False) -> Listing:
        if folder not in self._listings:
            listing = Listing()
            self._walk(folder, self._folder(folder) or {}, listing, _MOST_CHARS)
            listing.paths.sort()  # A crafted tree may be out of order.
            self._listings = {folder: listing}
            return listing
        return self._listings[folder]

    def read(self, path: str) -> AbstractContextManager[Content]:
        return self._objects.open(self._oid(path))

    def read_each(self, paths: Iterable[str], parts: Parts = WHOLE) -> Generator[tuple[str, Content | None]]:
        paths, ahead = tee(paths)
        with closing(self._objects.open_each(map(self._oid, ahead))) as contents:
            yield from zip(paths, contents, strict=True)

    def _oid(self, path: str) -> str:
        item = self.item(path)
        assert item
        return item.oid

    def _entries(self, item: Item | None) -> dict[str, Item] | None:
        return self._objects.tree(item.oid) if item and item.mode == FOLDER_MODE else None

    def _folder(self, path: str) -> dict[str, Item] | None:
        if path not in self._folders:
            entries = self._folders[""]
            for step in lineage(path):
                if step not in self._folders:
                    self._folders[step] = self._entries((entries or {}).get(split(step)[1]))
                if (entries := self._folders[step]) is None:
                    return None
        return self._folders[path]

    def _in_git_folder(self, folder: str) -> bool:
        return any(is_git_folder((self._folder(step) or {}).__contains__) for step in lineage(folder))

    def _look_up(self, folder: str, name: str) -> tuple[str, str | None]:
        for spelling in () if self.policy.denies_folder(folder) else spellings(name):
            if item := self.item(join(folder, spelling)):
                if item.mode != LINK_MODE:
                    return spelling, None
                with self._objects.open(item.oid) as content:
                    return spelling, os.fsdecode(content.head[:_LONGEST_LINK])
        return name, None

    def _walk(self, folder: str, entries: dict[str, Item], listing: Listing, room: int) -> int:
        """What is left of `room`, in characters of paths: a few trees that name each other make billions."""
        checkpoint()
        for name, item in entries.items():
            if (room := room - len(path := join(folder, name)) - _CHARS_PER_ENTRY) < 0:
                raise Refusal(Code.TOO_LARGE, "The commit has too many files to list. Give a path.")
            if item.mode == SUBMODULE_MODE or path.count("/") > DEEPEST_FOLDER:
                listing.skipped.append(path)
            elif item.mode == FOLDER_MODE:
                inner = None if self.policy.denies_folder(path) else self._objects.tree(item.oid)
                if inner is None or is_git_folder(inner.__contains__):
                    listing.denied.append(path)
                else:
                    room = self._walk(path, inner, listing, room)
            elif self.policy.denies(path):
                listing.denied.append(path)
            else:
                listing.paths.append(path)
                if item.mode == LINK_MODE:
                    listing.links.append(path)
        return room
