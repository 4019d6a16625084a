"""One job from its view to its result, on a thread of its own."""

import hashlib
import logging
import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from repogate.config.commands import CommandSettings
from repogate.config.host import Host
from repogate.deadline import Deadline, checkpoint
from repogate.errors import Code, Refusal
from repogate.git.stub import add_history
from repogate.process.stream import Streaming
from repogate.run.aftermath import apply_changes
from repogate.run.commands import command_line, environment
from repogate.run.hints import MISSING_DEPENDENCY, MISSING_TOOLCHAIN, hints
from repogate.run.mounts import Mount, surroundings
from repogate.run.order import Order
from repogate.run.output import STDERR_MARK, Cleaner, Output, OutputWriter
from repogate.run.sandbox import Confined, Launch, Sandbox
from repogate.run.store import Job
from repogate.run.views import View, Viewer
from repogate.scratch import remove_tree
from repogate.snapshot.survey import Survey
from repogate.workspace.paths import is_within, show
from repogate.workspace.watch import Events

_TICK_SECONDS = 0.05
_FIRST_BYTES, _TAIL_BYTES = 4096, 20_000  # Read for why a command did not start, and why it failed.
_log = logging.getLogger("repogate")


class Abandoned(BaseException):
    """A denied file may have come into the command's view. The text is the job's note."""


class OverlayFailed(Exception):
    """The project's file system cannot lie under an overlay."""


class Execution:
    def __init__(
        self,
        job: Job,
        order: Order,
        host: Host,
        output: Path,
        deadline: Deadline,
        later: ExitStack,
        released: Callable[[], None],
    ) -> None:
        self._job = job
        self._order = order
        self._host = host
        self._root = order.project.root
        self._output_folder = output
        self._output = OutputWriter(
            output,
            order.settings.limits.job_output_bytes,
            Cleaner(self._root, host.home),
            mask_keys=order.project.mask_keys,
        )
        self._deadline = deadline
        self._later = later
        self._first_words = b""
        self._released = released
        self._check_view: Callable[[], None] = lambda: None
        self._abandoned: Abandoned | None = None

    def run_unconfined(self) -> None:
        launch = self._launch(self._order.command, is_last=True)
        try:
            child = Streaming(launch.argv, launch.env, launch.cwd)
        except OSError as error:
            raise _not_started(self._order.command, f"({error.strerror}). Tell the operator.") from None
        self._job.exit_code = self._follow(child)
        self._release()

    def run_confined(self, sandbox: Sandbox, scratch: Path, *, overlays: bool) -> None:
        order = self._order
        feed, survey = order.worktree.workspace.watcher.subscribe(), order.surveyor.survey()
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self._later.callback(remove_tree, folder)
        view = self._view(survey, folder, overlays)
        self._job.notes += view.notes
        if view.ours != view.written:  # An overlay: the real tree shows through.
            self._check_view = lambda: self._refuse_new_secrets(survey, feed.take())
        for number, name in enumerate(order.steps, 1):
            command, is_last = order.project.commands[name], number == len(order.steps)
            with ExitStack() as mounted:
                self._run_step(sandbox, view, folder, command, mounted, is_last=is_last)
                if self._job.exit_code or is_last:
                    self._later.push(mounted.pop_all())
            if self._job.exit_code:
                if not is_last:
                    self._job.notes.append(f"It was the setup command {name} that failed.")
                self._job.notes += hints(
                    self._tail(), name, command, survey.denied_files, is_trusted=order.trusts(command)
                )
                break
            if not is_last:
                self._job.notes.append(
                    f"The setup command {name} ran first, up to offset {Output(self._output_folder).size}."
                )
        if not order.commit:
            self._deadline.within(math.inf)  # The timeout is the command's. A cancel still counts.
            apply_changes(self._job, order, view, survey)

    def _view(self, survey: Survey, folder: Path, overlays: bool) -> View:
        order = self._order
        is_trusted = all(order.trusts(order.project.commands[name]) for name in order.steps)
        viewer = Viewer(order.worktree, survey, folder, order.project.sandbox.expose if is_trusted else ())
        overlays = overlays and not order.worktree.workspace.mounts.current()
        if order.commit:
            view = viewer.commit(order.commit, overlays=overlays)
        elif overlays and not survey.has_strangers and not folder.is_relative_to(self._root):
            view = viewer.overlay()
        else:
            view = viewer.copy(overlays=overlays)
        if order.command.history and (repository := order.worktree.finder().find()):
            shared = add_history(view.ours / ".git", repository, order.commit.ref if order.commit else None)
            view.mounts += [
                Mount("--ro-bind", self._root / ".git" / name, real) for name, real in shared.items()
            ]
        return view

    def _run_step(
        self,
        sandbox: Sandbox,
        view: View,
        folder: Path,
        command: CommandSettings,
        mounted: ExitStack,
        *,
        is_last: bool,
    ) -> None:
        order, settings = self._order, self._order.project.sandbox
        lasting = self._host.cache / "commands" / hashlib.sha256(os.fsencode(self._root)).hexdigest()[:16]
        cache = folder / "cache" if order.commit else lasting
        cache.mkdir(0o700, parents=True, exist_ok=True)
        launch = self._launch(command, is_last=is_last)
        write = settings.write if order.trusts(command) else ()
        around = surroundings(self._host, self._root, settings.read, write, cache, network=launch.network)
        child = Confined(sandbox, launch, [*around, *view.mounts], mounted)
        self._job.exit_code = self._follow(child)
        if not child.has_run:
            self._job.exit_code = None
            raise _start_failure(command, launch, self._first_words, view)
        self._release()

    def _launch(self, command: CommandSettings, *, is_last: bool) -> Launch:
        order, is_trusted = self._order, self._order.trusts(command)
        return Launch(
            command_line(command, self._root, order.arguments if is_last else ()),
            environment(command, self._host, order.settings, is_trusted=is_trusted),
            self._root / order.cwd if is_last else self._root,
            command.network and is_trusted,
        )

    def _follow(self, child: Streaming) -> int:
        next_release, is_stopped = time.monotonic() + _TICK_SECONDS, True
        self._first_words = b""
        try:
            while (exit_code := child.exit_code()) is None:
                self._take(child.read(_TICK_SECONDS))
                checkpoint()
                if self._output.is_full or (time.monotonic() > next_release and self._is_worth_a_look()):
                    began = time.monotonic()
                    self._release()
                    # Without inotify each check walks the tree, and must not take the command's time.
                    next_release = time.monotonic() + max(_TICK_SECONDS, 5 * (time.monotonic() - began))
            is_stopped = False
            return exit_code
        finally:
            self._take(child.end())
            self._output.end_lines()
            if is_stopped:
                with Deadline():
                    self._release()

    def _take(self, pieces: list[tuple[bool, bytes]]) -> None:
        for is_error, data in pieces:
            self._first_words += data[: _FIRST_BYTES - len(self._first_words)]
            self._output.take(is_error, data)

    def _is_worth_a_look(self) -> bool:
        """A silent job is checked too: a secret that has come and gone may be printed later."""
        if self._first_words.startswith(b"bwrap: ") and self._first_words.count(b"\n") <= 1:
            return False  # The sandbox is failing to start, in words that hold host paths.
        return self._output.has_news or self._order.worktree.workspace.watcher.is_live

    def _release(self) -> None:
        if self._abandoned:  # A second look would miss the events that the first has taken.
            raise self._abandoned
        self._check_view()
        if self._output.has_news:
            self._output.release()
            self._released()

    def _refuse_new_secrets(self, start: Survey, events: Events) -> None:
        worktree, now, moved = self._order.worktree, self._order.surveyor.survey(), events.moved
        if events.is_lost and worktree.workspace.watcher.is_live:
            self._abandon("The project changed too much during the run to rule out a new denied file")
        if now is start and not moved:
            return
        masked = {*start.denied_files, *start.denied_folders}
        # One that came and went shows only in the events.
        fleeting = (
            path for path in moved if not now.at(path) and not start.at(path) and worktree.policy.denies(path)
        )
        for path in (*now.denied_files, *now.denied_folders, *fleeting):
            is_covered = path in masked or any(
                is_within(path, each) for each in (*start.dependencies, *start.denied_folders)
            )
            if not is_covered:
                self._abandon("A denied file appeared in the project during the run")

    def _abandon(self, cause: str) -> None:
        note = (
            f"{cause}, so the job was ended and its latest output and its changes were dropped. Run it again."
        )
        self._abandoned = Abandoned(note)
        raise self._abandoned

    def _tail(self) -> str:
        output = Output(self._output_folder)
        tail = b"".join(block for _, block in output.blocks(output.size - _TAIL_BYTES, output.size))
        return tail.replace(STDERR_MARK, b"").decode("utf-8", "replace")


def _start_failure(command: CommandSettings, launch: Launch, said: bytes, view: View) -> Exception:
    if b"execvp" in said:
        if (program := shutil.which(launch.argv[0], path=launch.env["PATH"])) is None:
            return _not_started(
                command, f"because it is not installed, or not executable. {MISSING_DEPENDENCY}"
            )
        _log.warning(
            "The sandbox cannot start %s. Does sandbox.read cover it and its interpreter?",
            os.path.realpath(program),
        )
        return _not_started(command, f"because the sandbox lacks it or its interpreter. {MISSING_TOOLCHAIN}")
    if b"overlay" in said and any(mount.kind == "--overlay" for mount in view.mounts):
        return OverlayFailed()
    return Refusal(
        Code.SANDBOX_UNAVAILABLE,
        "The sandbox did not start for this project. The operator can check sandbox.read and sandbox.write, and "
        "must run repogate as the project's owner.",
    )


def _not_started(command: CommandSettings, why: str) -> Refusal:
    return Refusal(Code.COMMAND_FAILED, f"{show(os.path.basename(command.argv[0]))} cannot be started {why}")
