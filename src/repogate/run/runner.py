"""Starts jobs, queues them, waits for them and ends them."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from repogate.config.host import Host
from repogate.deadline import Deadline, Stopped, checkpoint
from repogate.errors import Code, Refusal
from repogate.host_paths import canonical
from repogate.run.job import Abandoned, Execution, OverlayFailed
from repogate.run.order import Order
from repogate.run.sandbox import Sandbox
from repogate.run.selftest import proven_sandbox
from repogate.run.store import Job, JobStore, State
from repogate.scratch import Scratch

_POLL_SECONDS = 0.05
_log = logging.getLogger("repogate")


class _JobDeadline(Deadline):
    """Also ends when any process asks the store to cancel the job."""

    def __init__(self, is_cancelled: Callable[[], bool]) -> None:
        super().__init__()
        self._is_cancelled = is_cancelled
        self._next_look = 0.0

    def is_over(self) -> bool:
        if not self.cancelled and time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + _POLL_SECONDS / 2
            self.cancelled |= self._is_cancelled()
        return super().is_over()


class Runner:
    def __init__(self, host: Host) -> None:
        self.store = JobStore(host.state)
        self._host = host
        self._lock = threading.RLock()
        self._news = threading.Condition()
        self._is_closing = threading.Event()
        self._scratch: Scratch | None = None
        self._sandbox: Sandbox | None = None
        self._running: dict[threading.Thread, tuple[Order, Deadline]] = {}
        self._no_overlay: set[Path] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def sandbox(self, roots: Sequence[Path]) -> Sandbox:
        with self._lock:
            self._sandbox = self._sandbox or proven_sandbox(self._host, self._folder(), roots)
            return self._sandbox

    def start(self, order: Order, caller: str) -> Job:
        roots = [project.root for project in order.settings.projects.values()]
        sandbox = self.sandbox(roots) if order.project.sandbox.enabled else None
        ref = order.commit.ref if order.commit else None
        job = self.store.add(
            order.project.root, order.name, ref, caller, self._folder(), bool(sandbox), order.settings.limits
        )
        deadline = _JobDeadline(lambda: self.store.is_cancelled(job))
        thread = threading.Thread(
            target=self._run, args=(job, order, sandbox, deadline), name=f"job-{job.id}"
        )
        self._running[thread] = order, deadline
        thread.start()
        return job

    def wait(self, job: Job, seconds: float, is_enough: Callable[[], bool] = lambda: False) -> Job:
        """The job as it is once it is over, `is_enough` holds, or the time is up."""
        end = time.monotonic() + seconds
        while True:
            with self._news:
                job = self.store.find(job.id) or job
                if job.is_over or time.monotonic() >= end:
                    return job
                self._news.wait(min(_POLL_SECONDS, end - time.monotonic()))
            checkpoint()
            if is_enough():
                end = 0

    def interrupt(self, is_unwanted: Callable[[Order], bool]) -> None:
        for order, deadline in list(self._running.values()):
            if is_unwanted(order):
                deadline.cancel()

    def join(self) -> None:
        for thread in list(self._running):
            thread.join()

    def close(self) -> None:
        self._is_closing.set()
        self.interrupt(lambda _: True)
        self.join()
        if self._scratch:
            self._scratch.close()
        self._scratch = None
        self.store.database.close()

    def _folder(self) -> Path:
        """Holds the views. While it is locked, other servers know that our jobs live."""
        with self._lock:
            if self._scratch is None:
                (self._host.state / "views").mkdir(0o700, parents=True, exist_ok=True)
                self._scratch = Scratch(canonical(self._host.state / "views"))
            return self._scratch.path

    def _announce(self) -> None:
        with self._news:
            self._news.notify_all()

    def _run(self, job: Job, order: Order, sandbox: Sandbox | None, deadline: Deadline) -> None:
        try:
            with ExitStack() as later, suppress(Refusal):
                self._settle(
                    job, order, deadline, lambda: self._execute(job, order, sandbox, deadline, later)
                )
                job.ended = time.time()
                self._record(job)
                self._announce()
                self.store.trim(order.settings.limits)
        finally:
            del self._running[threading.current_thread()]

    def _record(self, job: Job) -> None:
        """Until this succeeds, the job holds its place in the queue."""
        while True:
            try:
                return self.store.finish(job)
            except Refusal as refusal:
                _log.warning("The end of job %s cannot be recorded: %s", job.id, refusal.message)
                if self._is_closing.wait(1):
                    return None

    def _settle(self, job: Job, order: Order, deadline: Deadline, execute: Callable[[], None]) -> None:
        try:
            with deadline:
                while not self.store.claim(job, order.settings.limits):
                    with self._news:
                        self._news.wait(2 * _POLL_SECONDS)
                    checkpoint()
                deadline.within(order.timeout_seconds)
                execute()
            job.state = State.FINISHED
        except Stopped:
            job.exit_code = None
            if self.store.is_cancelled(job):
                job.state = State.CANCELLED
            else:
                job.state = State.INTERRUPTED if deadline.cancelled else State.TIMED_OUT
            if job.state is State.TIMED_OUT and order.timeout_seconds == order.command.timeout_seconds:
                job.notes.append(
                    f"If it needs longer, ask the operator for commands.{order.name}.timeout_seconds."
                )
        except Abandoned as abandoned:
            job.state, job.exit_code = State.INTERRUPTED, None
            job.notes.append(str(abandoned))
        except Refusal as refusal:
            job.state, job.error = State.FINISHED, str(refusal)
        except Exception:
            _log.exception("A job failed")
            failure = Refusal(Code.INTERNAL, "The job failed; the server's standard error has the cause.")
            job.state, job.error = State.FINISHED, str(failure)

    def _execute(
        self, job: Job, order: Order, sandbox: Sandbox | None, deadline: Deadline, later: ExitStack
    ) -> None:
        def execution() -> Execution:
            return Execution(
                job, order, self._host, self.store.folder(job.id), deadline, later, self._announce
            )

        if sandbox is None:
            return execution().run_unconfined()
        if sandbox.overlays != "none" and order.project.sandbox.overlay and job.root not in self._no_overlay:
            with suppress(OverlayFailed):
                return execution().run_confined(sandbox, self._folder(), overlays=True)
            self._no_overlay.add(job.root)
        return execution().run_confined(sandbox, self._folder(), overlays=False)
