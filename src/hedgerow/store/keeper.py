"""The lock, the clock and the replica of one stored bandit."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

import msgspec
import sqlalchemy as sa

from hedgerow.bandit.bandit import Bandit
from hedgerow.errors import InputError, StorageError, UnknownBanditError
from hedgerow.store.database import SCHEMA_LOCK, Database
from hedgerow.store.definition import checked_name, definition, require_match
from hedgerow.store.events import DamageError
from hedgerow.store.journal import HEAD, LOCKED_HEAD, Journal
from hedgerow.store.replica import Replica, saved_form
from hedgerow.store.schema import OF_A_BANDIT, bandits
from hedgerow.store.snapshots import Snapshot
from hedgerow.store.transaction import Transaction

log = logging.getLogger("hedgerow")


class Keeper:
    """Any number of keepers, in any processes, can serve one bandit: each catches up under the store's lock."""

    def __init__(
        self,
        database: Database,
        name: str,
        clock: Callable[[], float] | None = None,
        background: Executor | None = None,
    ) -> None:
        """Without a `background`, the caller whose commit makes a snapshot due also writes it."""
        self.database, self.name, self.clock, self._background = (
            database,
            checked_name(name),
            clock,
            background,
        )
        self._journal, self._lock, self._lag = Journal(self.name), threading.RLock(), 0.0

    def establish(self, fresh: Bandit, *, any_seed: bool, most: int | None = None) -> bool:
        """Store `fresh` unless the name is taken, and say whether it was new. The store holds `most` bandits."""
        try:
            asked, saved = definition(fresh), saved_form(fresh)
        except UnicodeEncodeError as error:
            raise InputError(f"a name is not valid Unicode: {error}") from None
        with self._lock, self.database.writing() as connection:
            if not self.database.embedded:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(SCHEMA_LOCK)))
            first = connection.scalar(sa.select(bandits.c.definition).where(bandits.c.name == self.name))
            if first is None:
                if most and connection.execute(sa.select(sa.func.count(bandits.c.id))).scalar_one() >= most:
                    raise InputError(f"the store already holds {most:,} bandits, which is the limit")
                self._journal.create(connection, msgspec.json.encode(asked).decode(), saved, self._now(0.0))
                return True
        if any_seed:
            del asked["seed"]
        with self.transaction() as transaction:
            require_match(
                self.name, asked, msgspec.json.decode(first), definition(transaction.replica.bandit)
            )
        return False

    def exists(self) -> bool:
        with self.database.reading() as connection:
            return connection.execute(HEAD, {"name": self.name}).first() is not None

    def load(self) -> Replica:
        """The replica as last seen. The first time it is read from the store, keeping no writer waiting."""
        with self._lock:
            if self._journal.replica is not None:
                return self._journal.replica
            with self.database.reading() as connection:
                return self._journal.follow(connection)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """All that the block does shares one commit, and is durable when it ends.

        An `InputError` changed nothing, so what came before it is committed. After any other error the
        replica is dropped, and read again from the store, which alone knows whether the commit happened.
        """
        with self._lock:
            self.load()
            journal, transaction, refusal = self._journal, None, None
            try:
                with self.database.writing() as connection:
                    replica = journal.follow(connection, lock=True)
                    transaction = Transaction(connection, journal, replica, self._now(replica.now))
                    try:
                        yield transaction
                    except InputError as error:
                        refusal = error
                    transaction.finish()
            except BaseException as error:
                if not isinstance(error, StorageError) or (transaction and transaction.commit):
                    journal.replica = None
                if isinstance(error, DamageError):
                    raise StorageError(f"the bandit {self.name!r} is damaged: {error}") from None
                raise
            due = transaction.commit is not None and transaction.commit.snapshot
            snapshot = journal.snapshot(replica) if due else None
        if snapshot and self._background:
            self._background.submit(self._publish, snapshot)
        elif snapshot:
            self._publish(snapshot)
        if refusal:
            raise refusal

    def delete(self) -> None:
        """Remove the bandit and all its history, even if it is damaged."""
        with self._lock, self.database.writing() as connection:
            self._journal.replica = None
            if (head := connection.execute(LOCKED_HEAD, {"name": self.name}).first()) is None:
                raise UnknownBanditError(f"there is no bandit named {self.name!r}")
            for table in OF_A_BANDIT:
                connection.execute(table.delete().where(table.c.bandit == head.id))
            connection.execute(bandits.delete().where(bandits.c.id == head.id))

    def _publish(self, snapshot: Snapshot) -> None:
        """The commit stands whether or not this succeeds, so a failure is no error of the caller's."""
        try:
            snapshot.publish(self.database)
        except StorageError as error:
            log.warning("no snapshot of %r was written: %s", self.name, error)

    def _now(self, last: float) -> float:
        """Never before the last commit. A clock that is behind it is moved up, so windows keep running."""
        if self.clock:
            return max(float(self.clock()), last)
        self._lag = max(self._lag, last - (now := self.database.now()))
        return max(now + self._lag, last)
