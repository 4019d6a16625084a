"""A project's index: found in the cache, kept current, and built again when too much has changed."""

import errno
import fcntl
import hashlib
import json
import logging
import os
import threading
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import chardet

from repogate.config.host import Host
from repogate.config.settings import ProjectSettings, Settings
from repogate.deadline import Deadline, Stopped, checkpoint
from repogate.errors import Code, Refusal
from repogate.host_paths import canonical
from repogate.process.worker import start_worker
from repogate.scratch import remove_tree
from repogate.search.index.coverage import Coverage
from repogate.search.index.segment import FORMAT, Damaged, Segment, can_narrow
from repogate.search.literals import Needs
from repogate.snapshot.worktree import Worktree
from repogate.workspace.text import Part

_SLACK_FILES, _SLACK_BYTES = 100, 4 << 20  # So much may come loose before it is indexed again.
_PAUSE_SECONDS, _PAUSE_AFTER_FAILURE = 2, 300
_READ_KEYS = {"root", "encoding", "mask_keys", "hard_links", "nested_mounts"}
_log = logging.getLogger("repogate")
Progress = Callable[[int, int], None]


class Index:
    """It has two files: `base`, and `recent` for what has changed since."""

    def __init__(self, worktree: Worktree, project: ProjectSettings, settings: Settings, host: Host) -> None:
        self._worktree = worktree
        self._project = project
        self._settings = settings
        self._host = host
        self._folder = host.cache / "index" / _name(project.root)
        self._kind = _kind_of(project, host)
        self._lock = threading.Lock()
        self._coverage: Coverage | None = None
        self._left_loose: set[str] = set()  # By the last build.
        self._tolerated = 0, 0  # Files and bytes that two builds in a row could not take.
        self._builder: tuple[threading.Thread, Deadline] | None = None
        self._next_build = 0.0
        self._is_closed = False
        self._problem: str | None = None
        self._remove_other_kinds()

    def candidates(self, needs: Needs, start: str) -> Iterator[tuple[str, list[Part]]] | None:
        """The working files from `start` on that may match, in order; None if any may."""
        if not (self._settings.index.enabled and can_narrow(needs)):
            return None
        checkpoint()
        with self._lock:
            if not (self._coverage and self._coverage.segments):  # Another process may have built it by now.
                self._coverage = Coverage(self._worktree, self._segments())
            if not (coverage := self._coverage).segments:
                return None
            coverage.refresh()
            try:
                return coverage.candidates(needs, start)
            except Damaged:
                self._coverage = Coverage(self._worktree, [])
                self._remove("base", "recent")
                return None

    def tend(self) -> None:
        """After a search: starts a build in the background if one is due."""
        if not self._settings.index.background or time.monotonic() < self._next_build:
            return
        with self._lock:
            if (
                self._coverage
                and self._is_due(self._coverage)
                and not (self._is_building() or self._is_closed)
            ):
                deadline = Deadline()
                thread = threading.Thread(target=self._build_quietly, args=[deadline], name="index")
                self._builder = thread, deadline
                thread.start()

    def build(self, progress: Progress = lambda *_: None, *, nice: int = 0) -> None:
        """Brings the files on disk up to date."""
        with self._exclusively():
            coverage = self._current()
            if coverage.loose or not coverage.segments:
                self._catch_up(coverage, progress, nice)
                coverage = self._current()
            self._make_room()
        with self._lock:
            self._coverage, self._problem = coverage, None
            stuck = [size for path, size in coverage.loose.items() if path in self._left_loose]
            self._tolerated, self._left_loose = (len(stuck), sum(stuck)), set(coverage.loose)

    def drop_if_damaged(self) -> None:
        self._segments(verify=True)

    def state(self) -> str:
        coverage = self._coverage
        if not self._settings.index.enabled:
            return "off"
        if self._is_building():
            return "building"
        if coverage and coverage.segments:
            megabytes = sum(segment.size for segment in coverage.segments) / 1e6
            return f"ready, {len(coverage.covered):,} files, {megabytes:.1f} MB, {len(coverage.loose):,} changed since"
        return self._problem or ("on disk" if self._file("base").exists() else "none yet")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True  # A search may still be under way.
        if self._builder:
            self._builder[1].cancel()
            self._builder[0].join()
        self._coverage = None

    def _is_building(self) -> bool:
        return bool(self._builder and self._builder[0].is_alive())

    def _is_due(self, coverage: Coverage) -> bool:
        if not coverage.segments:
            return True
        files = len(coverage.loose) - self._tolerated[0]
        size = sum(coverage.loose.values()) - self._tolerated[1]
        return files > _SLACK_FILES or size > _SLACK_BYTES

    def _build_quietly(self, deadline: Deadline) -> None:
        pause = _PAUSE_AFTER_FAILURE
        with suppress(Stopped), deadline:
            try:
                self.build(nice=10)
                pause = _PAUSE_SECONDS
            except Refusal as refusal:
                self._problem = refusal.message
        self._next_build = time.monotonic() + pause

    def _file(self, name: str) -> Path:
        return self._folder / f"{self._kind}.{name}"

    def _remove(self, *names: str) -> None:
        for name in names:
            with suppress(OSError):
                self._file(name).unlink()

    def _remove_other_kinds(self) -> None:
        with suppress(OSError):
            for other in self._folder.glob("*.*"):
                if other.stem != self._kind:
                    other.unlink(missing_ok=True)

    def _segments(self, *, verify: bool = False) -> list[Segment]:
        segments = []
        for name in ("base", "recent"):
            try:
                segment = Segment(self._file(name))
                if verify:
                    segment.verify()
                segments.append(segment)
                os.utime(self._folder)  # The index that was used longest ago goes first.
            except Damaged:
                self._remove(name)
            except OSError:
                pass
        if sum(segment.size for segment in segments) > self._settings.limits.index_bytes:
            self._remove("base", "recent")
            return []
        return segments

    def _current(self) -> Coverage:
        coverage = Coverage(self._worktree, self._segments())
        if coverage.segments:  # Else there is nothing to compare the files with.
            coverage.refresh()
        return coverage

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        """Another server may be building the same index, and then there is nothing left to do."""
        try:
            self._host.cache.mkdir(0o700, parents=True, exist_ok=True)
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with (self._folder / "lock").open("w") as lock:
                while True:
                    with suppress(BlockingIOError):
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    checkpoint()
                    time.sleep(0.1)
                yield
        except OSError as error:
            raise _not_built(str(error.strerror)) from None

    def _catch_up(self, coverage: Coverage, progress: Progress, nice: int) -> None:
        """Writes `recent` if few files have changed and it fits, and otherwise a new `base`."""
        room = self._settings.limits.index_bytes
        if coverage.segments and self._file("base").exists():
            base = coverage.segments[0]
            changed = sorted(
                {*coverage.loose, *(path for path, by in coverage.covered.items() if by is not base)}
            )
            is_few = 4 * len(changed) < len(coverage.paths)
            if is_few and self._write("recent", changed, room - base.size, progress, nice):
                return
        if not self._write("base", self._worktree.listing().paths, room, progress, nice):
            raise _not_built("it would be over limits.index_bytes")
        self._remove("recent")

    def _write(self, name: str, paths: list[str], room: int, progress: Progress, nice: int) -> bool:
        """False if it would take more bytes than `room`."""
        self._remove_other_kinds()
        self._remove("new")
        project = self._project.model_dump(mode="json", include=_READ_KEYS)
        order = {"project": project, "paths": paths, "file": str(self._file("new")), "nice": nice}
        try:
            with start_worker("repogate.search.index.worker") as child:
                child.send(json.dumps(order).encode() + b"\n")
                while line := child.read_until(b"\n"):
                    progress(int(line), len(paths))
                if (status := child.wait()) in (errno.ENOSPC, errno.EDQUOT):
                    raise _not_built("the disk is full")
                if status:
                    _log.error("The index worker failed: %s", child.errors.decode("utf-8", "replace"))
                    raise _not_built("its worker failed")
            if fits := self._file("new").stat().st_size <= room:
                self._file("new").replace(self._file(name))
            return fits
        finally:
            self._remove("new")

    def _make_room(self) -> None:
        """Keeps this index, and then the most recently used that fit."""
        room, indexes = self._settings.limits.index_bytes, []
        for folder in self._folder.parent.iterdir():
            with suppress(OSError):  # Another server may be removing it.
                size = sum(file.stat().st_size for file in folder.iterdir())
                indexes.append((folder == self._folder, folder.stat().st_mtime_ns, size, folder))
        for is_ours, _, size, folder in sorted(indexes, reverse=True):
            if (room := room - size) < 0 and not is_ours:
                remove_tree(folder)


def _kind_of(project: ProjectSettings, host: Host) -> str:
    """Under another policy an index would hold what is denied; under other tables, text that reads otherwise."""
    hidden = [path for path in map(canonical, host.private) if path.is_relative_to(project.root)]
    policy = project.deny, project.allow, project.hard_links, project.nested_mounts, project.mask_keys, hidden
    return _name([FORMAT, policy, project.encoding, unicodedata.unidata_version, chardet.__version__])


def _name(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def _not_built(cause: str) -> Refusal:
    return Refusal(Code.WRITE_FAILED, f"The index was not built: {cause}. Searches read every file instead.")
