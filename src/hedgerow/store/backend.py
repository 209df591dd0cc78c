"""A stored bandit's clock, its transactions and its reads."""

import logging
import threading
import time
from collections.abc import Collection, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any, Self

from hedgerow.core.events import RowsLearned
from hedgerow.core.state import BanditState, Clock
from hedgerow.errors import InputError, StorageError, UnknownBanditError
from hedgerow.store import catalogue
from hedgerow.store.database import Database
from hedgerow.store.encoding import DamageError
from hedgerow.store.journal import Journal
from hedgerow.store.location import Location
from hedgerow.store.locks import IN_USE, LOCK_TIMEOUT
from hedgerow.store.replica import Replica
from hedgerow.store.snapshots import Snapshot

log = logging.getLogger("hedgerow")

CLOSED_AT_ONCE = 8192  # A commit closes about this many windows at most.
MAX_LAG = 16  # A replica that lacks more commits than this catches up before it takes the lock.
# A read asks for overdue windows to be closed if nothing has been committed for this many seconds, or for a tenth
# of the window. It waits for the lock no longer than the second number.
IDLE, READERS_PATIENCE = 1.0, 0.1
# Where servers share a bandit, a snapshot is held back this many seconds, so that it overtakes none of them.
SNAPSHOT_DELAY = 0.25
CONTENTION = 5.0  # A bandit counts as shared for this many seconds after another process's commit.


class StoredBackend:
    """Any number of these, in any processes, can serve one bandit: each follows the same journal."""

    def __init__(
        self, database: Database, name: str, clock: Clock | None = None, background: Executor | None = None
    ) -> None:
        """Without a `background` executor, the caller whose commit makes a snapshot due also writes it."""
        # The second replica serves the reads that the first is too busy for, and those that are slow.
        self.journal, self._spare = Journal(database.dialect, name), Journal(database.dialect, name)
        self.database, self.name, self._clock, self._background = database, name, clock, background
        self._clock_shift = 0.0
        self._writer: int | None = None  # This thread is inside a transaction.

    @classmethod
    def open(cls, store: Location, name: str, clock: Clock | None = None) -> Self:
        return cls(Database(store, create=False), name, clock)

    def create(self, fresh: BanditState, given: Collection[str], *, most: int | None = None) -> Self:
        """Store `fresh`, or check that the bandit of this name has the `given` settings. The store holds `most`."""
        with IN_USE, self.journal.lock:
            original = catalogue.create(self.database, self.journal, fresh, self.now(0.0), most)
        if original is not None:
            with self.view() as replica:
                catalogue.check_settings(self.name, fresh, given, original, replica.state)
        return self

    def delete(self) -> None:
        with IN_USE, self.journal.lock:
            self.journal.replica = None
            catalogue.delete(self.database, self.journal)

    def exists(self) -> bool:
        with suppress(UnknownBanditError), self.database.reading() as connection:
            return bool(Journal(self.database.dialect, self.name).head(connection))
        return False

    @property
    def locked(self) -> AbstractContextManager[Replica]:
        return self.transaction()

    @contextmanager
    def reading(self, *, slow: bool = False) -> Iterator[BanditState]:
        with self.view(slow=slow) as replica:
            yield replica.state

    def allow_long_work(self) -> None:
        self.replica().allow_long_work()

    @property
    def state(self) -> BanditState:
        return self.replica().state

    @property
    def is_shared(self) -> bool:
        return not self.database.embedded and time.monotonic() < self.journal.others_at + CONTENTION

    def replica(self) -> Replica:
        """Return the replica as this process last saw it. Reading it the first time keeps no writer waiting."""
        if (replica := self.journal.replica) is not None:
            return replica
        with IN_USE, self.journal.lock, self.database.reading() as connection:
            return self.journal.follow(connection)

    def recipe(self) -> tuple[Any, ...]:
        return self.open, self.database.url.render_as_string(hide_password=False), self.name, self._clock

    def describe(self) -> str:
        return f" {self.name!r} in {self.database.label}"

    @contextmanager
    def view(self, *, slow: bool = False) -> Iterator[Replica]:
        """Yield a replica as of the last commit, which the block must not change. It keeps no writer waiting."""
        self._refuse_nesting()
        with IN_USE:
            for is_last in False, True:
                with (
                    self._free_journal(slow) as journal,
                    self.guarding(journal),
                    self.database.reading() as connection,
                ):
                    replica = journal.follow(connection)
                    if is_last or not self._needs_closing(replica):
                        yield replica
                        return
                with suppress(StorageError):
                    self.close_windows(READERS_PATIENCE)

    def close_windows(self, patience: float = LOCK_TIMEOUT) -> None:
        """Make a commit with no events, which also brings the counts in the head up to date."""
        with IN_USE:
            if self.journal.lock.acquire(timeout=patience):
                try:
                    with self.transaction(always=True, patience=patience):
                        pass
                finally:
                    self.journal.lock.release()

    @contextmanager
    def transaction(
        self, *, always: bool = False, snapshot: bool = False, patience: float = LOCK_TIMEOUT
    ) -> Iterator[Replica]:
        """Yield the current replica. All that the block changes shares one commit, and is durable when it ends.

        There is no commit if nothing changed, unless it is asked for `always`, or with a `snapshot`. An
        `InputError` changed nothing, so what came before it is committed. After any other error the replica is
        dropped and read again from the store, which alone knows whether the commit happened.
        """
        self._refuse_nesting()
        journal, refusal, is_due = self.journal, None, False
        with IN_USE, journal.lock:
            while self._close_some(patience):
                pass
            with self._locking(patience) as (replica, is_old):
                expired = replica.begin(self.now(replica.metadata.now))
                try:
                    yield replica
                except InputError as error:
                    refusal = error
                if expired or always or snapshot or is_old or replica.events or replica.source.has_spilled:
                    is_due = self._commit(replica, snapshot or is_old)
            taken = journal.snapshot(replica) if is_due else None
        if taken:
            self.publish(taken)
        if refusal:
            raise refusal

    @contextmanager
    def guarding(self, journal: Journal) -> Iterator[None]:
        """Drop the journal's replica after any error but a refusal, since it may be half changed."""
        try:
            yield
        except InputError:
            raise
        except BaseException as error:
            journal.replica = None
            if isinstance(error, DamageError):
                raise StorageError(f"the bandit {self.name!r} is damaged: {error}") from None
            raise

    def publish(self, snapshot: Snapshot) -> None:
        """Write a snapshot. The commit stands whether or not this succeeds, so a failure is only logged."""
        ready_at = time.monotonic() + SNAPSHOT_DELAY * bool(self.is_shared and self._background)

        def write() -> None:
            time.sleep(max(ready_at - time.monotonic(), 0))
            try:
                with self.database.writing() as connection:
                    snapshot.write(self.database.dialect, connection)
            except StorageError as error:
                log.warning("no snapshot of %r was written: %s", self.name, error)

        if self._background:
            self._background.submit(write)
        else:
            write()

    def now(self, last: float) -> float:
        """Return a time no earlier than the last commit's. A clock that is behind it is moved up, and runs on."""
        if self._clock:
            return max(float(self._clock()), last)
        self._clock_shift = max(self._clock_shift, last - (now := self.database.now()))
        return max(now + self._clock_shift, last)

    @contextmanager
    def _locking(self, patience: float) -> Iterator[tuple[Replica, bool]]:
        """Yield the replica in a transaction that has the head's lock, and whether store version 1 wrote it last."""
        journal = self.journal
        self.replica()
        for is_last in False, True:
            # The guard starts once the lock is held, and lasts beyond the commit.
            with ExitStack() as guard, self.database.writing(patience) as connection:
                head = journal.head(connection, lock=True)
                if is_last or journal.lag(head) <= MAX_LAG:
                    guard.enter_context(self.guarding(journal))
                    source = (replica := journal.follow(connection, head)).source
                    try:
                        self._writer, source.is_writing = threading.get_ident(), True
                        yield replica, head.decisions is None
                    finally:
                        self._writer, source.is_writing, source.has_spilled = None, False, False
                    return
            with self.database.reading() as connection:
                journal.follow(connection)

    def _close_some(self, patience: float) -> bool:
        """If very many windows have passed, close the first in a commit of their own, so that the lock is soon free."""
        replica = self.replica()
        span = replica.state.decisions - replica.state.driver.cursor["oldest_pending"]
        if span <= CLOSED_AT_ONCE or replica.closes_at() > self.now(replica.metadata.now) - IDLE:
            return False
        with self._locking(patience) as (replica, is_old):
            time = max(replica.closes_at(CLOSED_AT_ONCE) + 0.001, replica.metadata.now)
            if time >= self.now(replica.metadata.now) or not replica.begin(time):
                return False
            is_due = self._commit(replica, is_old)
        if is_due:
            self.publish(self.journal.snapshot(replica))
        return True

    def _commit(self, replica: Replica, with_snapshot: bool) -> bool:
        """Append what the replica has done, and return whether a snapshot is to follow in a later transaction."""
        journal, commit = self.journal, replica.end()
        # Others cannot replay these commits, so each must come with its snapshot.
        with_snapshot |= replica.source.has_spilled or RowsLearned(None) in commit.events
        commit.snapshot = with_snapshot or journal.is_snapshot_due(replica)
        journal.append(replica, commit)
        if with_snapshot:
            journal.snapshot(replica).write(self.database.dialect, replica.source.connection)
        return commit.snapshot and not with_snapshot

    @contextmanager
    def _free_journal(self, slow: bool) -> Iterator[Journal]:
        journal = self.journal if not slow and self.journal.lock.acquire(blocking=False) else self._spare
        if journal is self._spare:
            journal.lock.acquire()
        try:
            yield journal
        finally:
            journal.lock.release()

    def _needs_closing(self, replica: Replica) -> bool:
        now, idle = self.now(replica.metadata.now), min(IDLE, replica.state.settings.window / 10)
        return replica.state.driver.engine.ledger.is_overdue(now) and now - replica.metadata.now >= idle

    def _refuse_nesting(self) -> None:
        if self._writer == threading.get_ident():  # It would wait for ever for the lock that it holds.
            raise InputError("a stored bandit cannot be used from inside one of its own calls")
