"""Which paths of a project have changed, from inotify.

Nothing waits or debounces: the kernel's queue is drained when someone asks, so a write that finished before
the question is in the answer. In any doubt the answer is that everything may have changed.
"""

import errno
import os
import sys
import threading
import weakref
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from repogate.workspace.mounts import Mounts
from repogate.workspace.paths import join

# MODIFY, ATTRIB and CLOSE_WRITE (for a mapped file); MOVED_FROM, MOVED_TO, CREATE and DELETE.
_TOUCHED, _MOVED = 0x2 | 0x4 | 0x8, 0x40 | 0x80 | 0x100 | 0x200
_UNMOUNTED, _OVERFLOWED, _DROPPED, _IS_FOLDER = 0x2000, 0x4000, 0x8000, 0x40000000
_MOST_REMEMBERED = 50_000


@dataclass(eq=False)
class Events:
    touched: set[str] = field(default_factory=set)  # Contents or attributes of a file.
    moved: set[str] = field(default_factory=set)  # Created, deleted or renamed; or a folder's attributes.
    is_lost: bool = False  # Anything else may have changed too.


class Watcher:
    def __init__(self, root: str, mounts: Mounts, *, can_see_all: bool) -> None:
        self._root = root
        self._mounts = mounts
        self._lock = threading.Lock()
        self._feeds: weakref.WeakKeyDictionary[Feed, Events] = weakref.WeakKeyDictionary()
        self._folders: dict[int, set[str]] = {}  # A folder that was moved has had several names.
        self._ground: object = None
        self._inotify: Any = None
        self._needs_start = can_see_all and sys.platform == "linux"

    @property
    def is_live(self) -> bool:
        return self._needs_start or self._inotify is not None

    def watch(self, folder: str, descriptor: int) -> None:
        """Call this before reading the folder."""
        with self._lock:
            if self._inotify is None:
                return
            try:
                handle = self._inotify.add_watch(f"/proc/self/fd/{descriptor}", _TOUCHED | _MOVED)
                self._folders.setdefault(handle, set()).add(folder)
            except OSError as error:
                if error.errno != errno.EACCES:  # Else nobody can list it either.
                    self._stop()  # Out of watches. Give ours back to the operator's editor.

    def subscribe(self) -> "Feed":
        with self._lock:
            self._drain()
            self._feeds[feed := Feed(self)] = Events()
            return feed

    def take(self, feed: "Feed") -> Events:
        with self._lock:
            self._drain()
            events, self._feeds[feed] = self._feeds[feed], Events()
            events.is_lost |= self._inotify is None
            return events

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        if self._inotify is not None:
            self._inotify.close()
        self._inotify, self._needs_start, self._folders = None, False, {}

    def _drain(self) -> None:
        if self._needs_start:
            self._needs_start = False
            from inotify_simple import INotify

            with suppress(OSError):
                self._inotify = INotify(nonblocking=True) if self._mounts.is_local else None
        if self._inotify is None:
            return
        news = Events()
        # No event says that a folder above the root was renamed, or that something was mounted.
        ground = _identity(self._root), self._mounts.current()
        news.is_lost = ground != self._ground or not self._mounts.is_local
        self._ground = ground
        for handle, mask, _, name in self._inotify.read(timeout=0):
            folders = (
                self._folders.pop(handle, set()) if mask & _DROPPED else self._folders.get(handle, set())
            )
            paths = (join(folder, name) if name else folder for folder in folders)
            (news.moved if mask & (_MOVED | _IS_FOLDER | _DROPPED) else news.touched).update(paths)
            news.is_lost |= bool(mask & (_OVERFLOWED | _UNMOUNTED))
        if news.touched or news.moved or news.is_lost:
            for feed, events in list(self._feeds.items()):
                events.touched |= news.touched
                events.moved |= news.moved
                events.is_lost |= news.is_lost or "" in news.moved
                if len(events.touched) + len(events.moved) > _MOST_REMEMBERED:
                    self._feeds[feed] = Events(is_lost=True)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Feed:
    """One reader's place in the events."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def take(self) -> Events:
        return self._watcher.take(self)
