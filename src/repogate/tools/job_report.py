"""A job's state and as much of its output as fits a reply."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from repogate.deadline import checkpoint
from repogate.errors import Refusal
from repogate.run.output import STDERR_MARK, Output
from repogate.run.store import Job, State
from repogate.search.matcher import Matcher
from repogate.tools.tool import Call, NextCall, Result
from repogate.tools.wording import clipped

Stream = Literal["both", "stdout", "stderr"]
_ROOM_IF_PASSED = 2500
_LIKE_OURS = re.compile(r"(?m)^(?=//)")


def outcome(job: Job) -> str:
    if job.error:
        return "did not start"
    if job.state is State.FINISHED:
        return f"failed (exit {job.exit_code})" if job.exit_code else "passed"
    return job.state.replace("_", " ")


def headline(job: Job) -> str:
    at = f" at {job.ref}" if job.ref else ""
    took = "" if job.seconds is None else f", {job.seconds:.1f} s"
    return f"{job.id}: {job.command}{at} {outcome(job)}{took}"


@dataclass(kw_only=True)
class JobReport(Result):
    job_id: str
    command: str
    ref: str | None
    state: State
    exit_code: int | None
    passed: bool | None
    duration_seconds: float | None
    summary: str
    output: str
    next_offset: int
    change_id: str | None
    changes: str

    def render(self) -> str:
        changed = f"// Changed (change_id {self.change_id}):\n{self.changes}" if self.changes else ""
        output = _LIKE_OURS.sub(" ", self.output.removesuffix("\n"))
        return "\n".join(filter(None, [f"// Job {self.summary}", output, changed]))


def line_test(pattern: str) -> Callable[[bytes], bool]:
    """Whether any of some lines matches a regex, or holds the pattern as it stands."""
    matchers = [Matcher(pattern, regex=False, case_sensitive=False)]
    with suppress(Refusal):
        matchers.append(Matcher(pattern, regex=True, case_sensitive=False))
    return lambda lines: any(next(each.lines(lines.replace(STDERR_MARK, b"")), None) for each in matchers)


class _Piece(NamedTuple):
    start: int
    end: int
    data: bytes

    @property
    def cost(self) -> int:
        return len(self.data) + self.data.startswith(b"//")

    def within(self, start: int, end: int) -> "_Piece":
        start, end = self._border(start), self._border(end)
        return _Piece(start, end, self.data[start - self.start : end - self.start])

    def _border(self, offset: int) -> int:
        """Never inside a character."""
        offset = max(self.start, min(offset, self.end))
        while self.start < offset < self.end and self.data[offset - self.start] & 0xC0 == 0x80:
            offset -= 1
        return offset


@dataclass
class Window:
    """Which output is asked for."""

    start: int = 0
    end: int | None = None
    stream: Stream = "both"
    grep: str | None = None
    is_page: bool = False  # From `start` onwards. Else its start and, above all, its end.

    def lines(self, output: Output, start: int, end: int, *, backwards: bool = False) -> Iterator[_Piece]:
        """A line is chosen as a whole, also if the range holds only a piece of it."""
        matches = line_test(self.grep) if self.grep else None
        for first, last, line in output.lines(start, end, backwards=backwards, may_hold=matches):
            checkpoint()
            if line is None:
                yield _Piece(first, last, f"[… {last - first:,} bytes were not kept …]\n".encode())
            elif self.wants(line) and (matches is None or matches(line)):
                yield _Piece(first, last, line).within(max(start, first + line.startswith(STDERR_MARK)), end)

    def wants(self, line: bytes) -> bool:
        return self.stream == "both" or line.startswith(STDERR_MARK) == (self.stream == "stderr")


def report(call: Call, job: Job, window: Window) -> JobReport:
    output = Output(call.site.runner.store.folder(job.id))
    end = min(output.size, output.size if window.end is None else window.end)
    changes = "" if window.is_page else clipped(job.changes, call.budget // 4)
    notes = []
    if not job.is_confined:
        notes.append("Unconfined: the operator has switched the sandbox off, so there is no undo.")
    if not window.is_page:
        notes += [*job.notes, job.error] if job.error else job.notes
    room = max(100, call.budget * 97 // 100 - len(changes) - sum(map(len, notes)) - 300)
    passed = (job.state is State.FINISHED and job.exit_code == 0) if job.is_over else None
    if window.is_page:
        text, reached = _page(output, window, end, room)
        rest = (reached, window.end) if reached < end else None
    else:
        text, rest = _both_ends(
            output, window, end, min(room, _ROOM_IF_PASSED) if passed is not False else room
        )
        reached = end
    if reached == output.size and not window.grep:
        text += _shown(
            b"".join(line for line in output.unfinished.splitlines(keepends=True) if window.wants(line))
        )[-300:]
    asked: dict[str, object] = {"job_id": job.id}
    if window.stream != "both":
        asked["stream"] = window.stream
    if window.grep:
        asked["grep"] = window.grep
    next_call = None
    if rest:
        for_rest = asked | {"offset": rest[0]} | ({"end": rest[1]} if rest[1] else {})
        if passed and not window.is_page:  # A model takes a next call for a step that is still to do.
            arguments = " ".join(f"{name}={value}" for name, value in for_rest.items())
            notes.append(f"Only if you need the output left out: get_job {arguments}")
        else:
            next_call = NextCall("get_job", for_rest)
    if not job.is_over and window.end is None and not (rest and window.is_page):
        next_call = NextCall("get_job", asked | {"offset": end, "wait_seconds": 40})
    if window.grep and not text:
        notes.append("No line matches.")
    return JobReport(
        job_id=job.id,
        command=job.command,
        ref=job.ref,
        state=job.state,
        exit_code=job.exit_code,
        passed=passed,
        duration_seconds=job.seconds,
        summary=headline(job),
        output=text,
        next_offset=reached,
        change_id=job.change_id,
        changes=changes,
        notes=notes,
        next_call=next_call,
    )


def _shown(data: bytes) -> str:
    return data.replace(STDERR_MARK, b"").decode("utf-8", "ignore")


def _page(output: Output, window: Window, end: int, room: int) -> tuple[str, int]:
    """The text, and the offset at which it goes on. A line too long for a page comes in pieces."""
    text = bytearray()
    for line in window.lines(output, window.start, end):
        if (room := room - line.cost) < 0:
            if text:
                return _shown(bytes(text)), line.start
            piece = line.within(line.start, line.end + room)
            return _shown(piece.data), piece.end
        text += line.data
    return _shown(bytes(text)), end


def _both_ends(
    output: Output, window: Window, end: int, room: int
) -> tuple[str, tuple[int, int | None] | None]:
    """The text, and the range that it leaves out."""
    head, reached, for_tail = b"", window.start, room - room // 5
    for line in window.lines(output, window.start, end):
        if room - line.cost < for_tail:
            break
        head, reached, room = head + line.data, line.end, room - line.cost
    tail = b""
    for line in window.lines(output, reached, end, backwards=True):
        if (room := room - line.cost) < 0:
            first = line.end
            if not tail:
                first, _, tail = line.within(line.start - room, line.end)
            gap = f"[… {first - reached:,} bytes left out, from offset {reached} …]\n"
            return _shown(head) + gap + _shown(tail), (reached, first)
        tail = line.data + tail
    return _shown(head + tail), None
