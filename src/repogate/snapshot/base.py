"""What listing, reading and searching need of a set of files."""

import difflib
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from repogate.errors import Code, Refusal
from repogate.workspace.paths import parse, show, split
from repogate.workspace.policy import Policy, denial, fold
from repogate.workspace.root import is_a_folder
from repogate.workspace.text import WHOLE, Content, Parts, Utf8Text

DEEPEST_FOLDER = 200


@dataclass
class Listing:
    """All that may be seen below a folder. A denied or ignored folder counts once, and is not entered."""

    paths: list[str] = field(default_factory=list)  # Files and links, in git's order.
    links: list[str] = field(default_factory=list)
    denied: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # A folder ends with a slash.
    skipped: list[str] = field(default_factory=list)  # Unreadable, vanished, mounted or special.

    def extend(self, other: "Listing") -> None:
        self.paths += other.paths
        self.links += other.links
        self.denied += other.denied
        self.ignored += other.ignored
        self.skipped += other.skipped


def is_among(paths: Sequence[str], path: str) -> bool:
    """For sorted paths."""
    at = bisect_left(paths, path)
    return path in paths[at : at + 1]


def span(paths: Sequence[str], folder: str) -> tuple[int, int]:
    """Where a folder's files lie in a sorted list: "0" is the character after "/"."""
    return (bisect_left(paths, folder + "/"), bisect_left(paths, folder + "0")) if folder else (0, len(paths))


class Snapshot(ABC):
    policy: Policy
    encoding: str | None
    mask_keys: bool
    ref: str | None = None

    @abstractmethod
    def resolve(self, path: str) -> str:
        """The path with its links expanded."""

    @abstractmethod
    def is_folder(self, path: str) -> bool | None:
        """None if there is no such entry."""

    @abstractmethod
    def denies(self, path: str) -> bool:
        """The policy, and what a name cannot tell: a git folder under another name, a refused link count."""

    @abstractmethod
    def listing(self, folder: str = "", *, include_ignored: bool = False) -> Listing:
        """Shared between calls: do not change it."""

    @abstractmethod
    def read(self, path: str) -> AbstractContextManager[Content]:
        """For a path from `locate` or `listing`."""

    @abstractmethod
    def read_each(self, paths: Iterable[str], parts: Parts = WHOLE) -> Generator[tuple[str, Content | None]]:
        """Each content lasts until the next is asked for. None for what cannot be read. `parts` is a hint."""

    def text(self, blocks: Iterable[bytes]) -> Utf8Text:
        """The one way from a file's bytes to what may be shown of them."""
        return Utf8Text(blocks, self.encoding, self.mask_keys)

    def locate(self, requested: str) -> tuple[str, bool]:
        """The real path behind a request, and whether it is a folder. Both must pass the policy."""
        asked = parse(requested)
        if self.policy.denies_folder(asked):
            raise denial(asked)
        path = self.resolve(asked)
        if self.policy.denies_folder(path):
            raise denial(asked)
        is_folder = self.is_folder(path)
        # A denied name gets one answer, whether or not it exists.
        if not is_folder and path and (self.policy.denies(asked) or self.policy.denies(path)):
            raise denial(asked)
        if is_folder is None:
            raise self.not_found(asked)
        return path, is_folder

    def locate_file(self, requested: str) -> str:
        path, is_folder = self.locate(requested)
        if is_folder:
            raise is_a_folder(path)
        return path

    def files_at(self, requested: str, *, include_ignored: bool) -> tuple[str, Listing]:
        """The real path, and what it holds; for a file, only that."""
        path, is_folder = self.locate(requested)
        return path, self.listing(path, include_ignored=include_ignored) if is_folder else Listing([path])

    def not_found(self, path: str) -> Refusal:
        nearest = ", ".join(map(show, _nearest(fold(path.replace("\\", "/")), self.listing().paths)))
        advice = f"Did you mean {nearest}?" if nearest else "Find it with list_files."
        place = f" at {self.ref[:12]}" if self.ref else ""
        return Refusal(Code.NOT_FOUND, f"{show(path) or 'The root'} does not exist{place}. {advice}")


def _nearest(wanted: str, paths: Sequence[str]) -> list[str]:
    folder, name = split(wanted)
    candidates: dict[str, str] = {}
    for path in paths:
        folded = fold(path)
        if folded.endswith(name) or folded.rpartition("/")[0] == folder:
            candidates[folded] = path
        elif (end := f"/{folded}".find(f"/{name}/")) >= 0:
            candidates[folded[: end + len(name)]] = path[: end + len(name) + 1]
    if wanted in candidates:
        return [candidates[wanted]]
    namesakes = [path for path in candidates if split(path)[1] == name]
    cutoff = 0 if namesakes else 0.75
    closest = difflib.get_close_matches(wanted[:300], (namesakes or list(candidates))[:3000], 3, cutoff)
    return [candidates[path] for path in closest]
