"""Keeps what a walk found in each folder until an event puts it in doubt."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from repogate.workspace.paths import is_within, lineage, split
from repogate.workspace.watch import Feed, Watcher

# Beyond these, walking everything again is cheaper than sorting out what still holds.
_MOST_FOLDERS_MOVED, _MOST_PATHS_MOVED = 100, 5000
T = TypeVar("T")


class FolderCache(Generic[T]):
    """What a walk worked out for each folder and all below it. Hold `lock` from `refresh` to the walk's end."""

    def __init__(
        self, watcher: Watcher, still_holds: Callable[[T, str, bool], bool] = lambda *_: False
    ) -> None:
        """`still_holds` is given a folder's value, a path in it that had an event, and whether that was a move."""
        self.lock = threading.RLock()
        self.found: dict[str, T] = {}
        self._watcher = watcher
        self._still_holds = still_holds
        self._feed: Feed | None = None
        self._walked: set[str] = set()
        self._distrusted: set[str] = set()

    def put(self, folder: str, value: T) -> T:
        self.found[folder] = value
        self._walked.update(lineage(folder))
        return value

    def forget(self, folder: str) -> None:
        """A folder, and those that hold it."""
        for step in ("", *lineage(folder)):
            self.found.pop(step, None)

    def distrust(self, folder: str) -> None:
        """Its value lasts for this walk only, as no event would say that it has changed."""
        self._distrusted.add(folder)

    def refresh(self) -> None:
        while self._distrusted:
            self.forget(self._distrusted.pop())
        self._feed = self._feed or self._watcher.subscribe()
        events = self._feed.take()
        gone = events.moved & self._walked
        if events.is_lost or len(gone) > _MOST_FOLDERS_MOVED or len(events.moved) > _MOST_PATHS_MOVED:
            self.found, self._walked = {}, set()
            return
        for path in events.moved | events.touched:
            known = self.found.get(folder := split(path)[0])
            if path in gone or (
                known is not None and not self._still_holds(known, path, path in events.moved)
            ):
                self.forget(folder)
        for folder in gone:
            for each in [each for each in self._walked if is_within(each, folder)]:
                self._walked.remove(each)
                self.found.pop(each, None)
