"""Which files the index speaks for as they are now. Every other file is always a candidate."""

import heapq
import stat
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from repogate.deadline import checkpoint
from repogate.errors import Refusal
from repogate.search.index.segment import Segment
from repogate.search.literals import Needs
from repogate.snapshot.base import is_among, span
from repogate.snapshot.worktree import Worktree
from repogate.workspace.nodes import stamp_of
from repogate.workspace.root import Trail
from repogate.workspace.text import Part


class Coverage:
    def __init__(self, worktree: Worktree, segments: Sequence[Segment]) -> None:
        self.segments = segments
        self.paths: list[str] = []
        self.covered: dict[str, Segment] = {}
        self.loose: dict[str, int] = {}  # With their sizes.
        self._worktree = worktree
        self._feed = worktree.workspace.watcher.subscribe()
        self._is_sound = False

    def refresh(self) -> None:
        events, was_sound = self._feed.take(), self._is_sound
        self._is_sound = False  # Until the events are dealt with: the call may be stopped at any point.
        paths = self._worktree.listing().paths
        if events.is_lost or not was_sound:
            self.covered, self.loose = {}, {}
            self._judge(paths)
        elif events.touched or events.moved or paths is not self.paths:
            doubtful = events.touched | events.moved
            for folder in events.moved:
                doubtful.update(paths[slice(*span(paths, folder))])
            if paths is not self.paths and paths != self.paths:
                doubtful |= _difference(self.paths, paths)
            if not self.covered.keys().isdisjoint(doubtful) or paths is not self.paths:
                self.covered = self.covered.copy()  # A search under way is still reading the old one.
            for path in doubtful:
                self.covered.pop(path, None)
                self.loose.pop(path, None)
            self._judge(sorted(path for path in doubtful if is_among(paths, path)))
        self.paths, self._is_sound = paths, True

    def candidates(self, needs: Needs, start: str) -> Iterator[tuple[str, list[Part]]]:
        """In order, as of the last refresh, whatever later ones do."""
        found = [_spoken_for(each, each.candidates(needs, start), self.covered) for each in self.segments]
        loose = [(path, list[Part]()) for path in sorted(self.loose) if path >= start]
        return heapq.merge(*found, loose) if loose or len(found) != 1 else found[0]

    def _judge(self, paths: Iterable[str]) -> None:
        with Trail(self._worktree.workspace) as disk:
            for count, path in enumerate(paths):
                if count % 256 == 0:
                    checkpoint()
                status = None
                with suppress(OSError, Refusal):
                    status = disk.status(path)
                if status and stat.S_ISLNK(status.st_mode):
                    continue
                stamp = stamp_of(status) if status else 0
                for segment in self.segments:
                    if segment.stamp(path) == stamp:
                        self.covered[path] = segment
                        break
                else:
                    self.loose[path] = status.st_size if status else 0


def _difference(old: list[str], new: list[str]) -> set[str]:
    """Of two sorted lists that mostly share their strings, by halving: equal stretches compare at once."""
    if old == new:
        return set()
    if min(len(old), len(new)) < 64:
        return set(old) ^ set(new)
    middle = len(old) // 2
    cut = bisect_left(new, old[middle])
    return _difference(old[:middle], new[:cut]) | _difference(old[middle:], new[cut:])


def _spoken_for(
    segment: Segment, found: Iterator[tuple[str, list[Part]]], covered: Mapping[str, Segment]
) -> Iterator[tuple[str, list[Part]]]:
    return (candidate for candidate in found if covered.get(candidate[0]) is segment)
