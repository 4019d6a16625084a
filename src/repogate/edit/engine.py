"""The one change engine: journal, stage, rename, and roll back on failure or after a crash."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from repogate.config.settings import Limits
from repogate.deadline import Deadline, checkpoint
from repogate.edit.draft import Draft
from repogate.edit.journal import Journal, Origin
from repogate.edit.plan import Step
from repogate.edit.protection import Protection
from repogate.edit.transaction import Transaction
from repogate.errors import Code, PartlyDone, Refusal
from repogate.snapshot.worktree import Worktree
from repogate.workspace.paths import show
from repogate.workspace.writer import Writer


class Engine:
    def __init__(
        self, worktree: Worktree, journal: Journal, limits: Limits, unprotect: Sequence[str]
    ) -> None:
        self.journal = journal
        self.root = worktree.workspace.root
        self._worktree = worktree
        self._limits = limits
        self._unprotect = unprotect
        self._turn = threading.Lock()

    @contextmanager
    def drafting(self) -> Iterator[Draft]:
        """Holds the project against other writers, from the first read of a plan to its commit."""
        while not self._turn.acquire(timeout=0.05):
            checkpoint()
        try:
            with Writer(self._worktree.workspace) as writer:
                writer.lock()
                self._recover(writer)
                yield Draft(writer, self._worktree, Protection(self._worktree, self._unprotect), self._limits)
        except OSError as error:
            raise _failed(error, "") from None
        finally:
            self._turn.release()

    def recover(self) -> None:
        """Settles a change that a crash cut short."""
        if self.journal.pending(self.root):
            with self.drafting():
                pass

    def commit(self, draft: Draft, steps: Sequence[Step], origin: Origin) -> str:
        """The change is on disk when this returns its id, and undone when this raises."""
        change = self.journal.begin(self.root, origin, steps)
        transaction = Transaction(draft.writer, change, steps)
        try:
            transaction.stage()
            checkpoint()
            with Deadline():  # From here on, neither a timeout nor a cancel may stop it.
                transaction.take()
                # Recovery finds out for itself whether a single step was taken, so that needs no sync.
                self.journal.finish(change, origin.undoes, durable=len(steps) > 1)
        except BaseException as error:
            self._abandon(transaction, change)
            if isinstance(error, OSError):
                raise _failed(error, transaction.at) from None
            raise
        with suppress(Refusal):
            self.journal.trim(self._limits)
        return change

    def _abandon(self, transaction: Transaction, change: str) -> None:
        try:
            with Deadline():
                transaction.take_back(self.journal.filled)
        except (OSError, Refusal):
            raise PartlyDone(
                Code.WRITE_FAILED,
                "The change failed, and the disk refuses its rollback too. The next write or start finishes "
                "that. Tell the operator.",
            ) from None
        with suppress(Refusal):  # If the journal is what failed, recovery drops the entry.
            self.journal.forget(change)

    def _recover(self, writer: Writer) -> None:
        """Under the lock, a change that is pending has no living author."""
        for change in self.journal.pending(self.root):
            checkpoint()
            with Deadline():
                transaction = Transaction(writer, change.id, change.steps)
                if transaction.is_whole():
                    transaction.sync_folders()
                    self.journal.finish(change.id, change.origin.undoes)
                else:
                    transaction.take_back(self.journal.filled)
                    self.journal.forget(change.id)


def _failed(error: OSError, path: str) -> Refusal:
    return Refusal(
        Code.WRITE_FAILED,
        f"{show(path) or 'The project'} cannot be changed: {error.strerror}. Tell the operator.",
    )
