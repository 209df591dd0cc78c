"""A stored bandit's lock, clock and transactions."""

import logging
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self

import msgspec
import sqlalchemy as sa

from hedgerow.core.serialization import definition, to_bytes
from hedgerow.core.state import BanditState, Clock
from hedgerow.errors import ConflictError, InputError, StorageError, UnknownBanditError
from hedgerow.store.commits import DecisionsArchived
from hedgerow.store.database import Database, Location, allow_idling
from hedgerow.store.encoding import DamageError
from hedgerow.store.journal import HEAD, LOCKED_HEAD, Journal
from hedgerow.store.records import BLOCK
from hedgerow.store.replica import Replica
from hedgerow.store.schema import OF_A_BANDIT, bandits
from hedgerow.store.snapshots import Snapshot

log = logging.getLogger("hedgerow")


class StoredBackend:
    """Any number of these, in any processes, can serve one bandit: each catches up under the store's lock."""

    def __init__(
        self, database: Database, name: str, clock: Clock | None = None, background: Executor | None = None
    ) -> None:
        """Without a `background` executor, the caller whose commit makes a snapshot due also writes it."""
        self.database, self.journal, self.lock = database, Journal(name), threading.RLock()
        self.name, self._clock, self._background, self._lag = name, clock, background, 0.0
        self._in_transaction = False

    @classmethod
    def open(cls, store: Location, name: str, clock: Clock | None = None) -> Self:
        return cls(Database(store, create=False), name, clock)

    def create(self, fresh: BanditState, given: Collection[str], *, most: int | None = None) -> Self:
        """Store `fresh`, or check that the bandit of this name has the `given` settings. The store holds `most`.

        Each setting may be as it was at the start or as it is now, so code need not follow `add_expert`.
        """
        asked, saved = definition(fresh), to_bytes(fresh)
        with self.lock, self.database.writing() as connection:
            self.database.lock_store(connection)
            original = connection.scalar(sa.select(bandits.c.definition).where(bandits.c.name == self.name))
            if original is None:
                if most and connection.execute(sa.select(sa.func.count(bandits.c.id))).scalar_one() >= most:
                    raise InputError(f"the store already holds {most:,} bandits, which is the limit")
                self.journal.create(connection, msgspec.json.encode(asked).decode(), saved, self._now(0.0))
                return self
        with self.transaction() as replica:
            first, current = msgspec.json.decode(original), definition(replica.state)
        stated = {"actions", "experts", *given, *["algorithm_settings"] * ("algorithm" in given)}
        for setting, value in asked.items():
            if setting in stated and value not in (first.get(setting), current[setting]):
                raise ConflictError(
                    f"the bandit {self.name!r} already exists with {setting} = {current[setting]!r:.200}, "
                    f"not {value!r:.200}; use the same settings or another name"
                )
        return self

    @property
    def locked(self) -> AbstractContextManager[Replica]:
        return self.transaction()

    def allow_long_work(self) -> None:
        allow_idling(self.replica().records.connection)

    @property
    def state(self) -> BanditState:
        return self.replica().state

    def replica(self) -> Replica:
        """Return the replica as this process last saw it. Reading it the first time keeps no writer waiting."""
        with self.lock:
            if self.journal.replica is not None:
                return self.journal.replica
            with self.database.reading() as connection:
                return self.journal.follow(connection)

    def recipe(self) -> tuple[Any, ...]:
        return self.open, self.database.url.render_as_string(hide_password=False), self.name, self._clock

    def describe(self) -> str:
        return f" {self.name!r} in {self.database.label}"

    def exists(self) -> bool:
        with self.database.reading() as connection:
            return connection.execute(HEAD, {"name": self.name}).first() is not None

    @contextmanager
    def transaction(self, *, snapshot: bool = False) -> Iterator[Replica]:
        """Yield the current replica. All that the block changes shares one commit, and is durable when it ends.

        An `InputError` changed nothing, so what came before it is committed. After any other error the replica is
        dropped and read again from the store, which alone knows whether the commit happened.
        """
        with self.lock:
            if self._in_transaction:  # It would wait for ever for the lock that it holds.
                raise InputError("a stored bandit cannot be used from inside one of its own calls")
            self.replica()
            journal, replica, refusal = self.journal, None, None
            try:
                self._in_transaction = True
                with self.database.writing() as connection:
                    replica = journal.follow(connection, lock=True)
                    expired, before = replica.begin(self._now(replica.metadata.now)), replica.state.decisions
                    try:
                        yield replica
                    except InputError as error:
                        refusal = error
                    if expired or snapshot or replica.events:
                        if stop := replica.records.archive(replica.state.decisions - before + 4 * BLOCK):
                            replica.record(DecisionsArchived(stop))
                        snapshot = journal.append(connection, replica.end(), snapshot)
            except BaseException as error:
                if replica or not isinstance(error, StorageError):
                    journal.replica = None
                if isinstance(error, DamageError):
                    raise StorageError(f"the bandit {self.name!r} is damaged: {error}") from None
                raise
            finally:
                self._in_transaction = False
            taken = journal.snapshot(replica) if snapshot else None
        if taken and self._background:
            self._background.submit(self._publish, taken)
        elif taken:
            self._publish(taken)
        if refusal:
            raise refusal

    def delete(self) -> None:
        """Remove the bandit and all its history, even if it is damaged."""
        with self.lock, self.database.writing() as connection:
            self.journal.replica = None
            if (head := connection.execute(LOCKED_HEAD, {"name": self.name}).first()) is None:
                raise UnknownBanditError(f"there is no bandit named {self.name!r}")
            for table in OF_A_BANDIT:
                connection.execute(table.delete().where(table.c.bandit == head.id))
            connection.execute(bandits.delete().where(bandits.c.id == head.id))

    def _publish(self, snapshot: Snapshot) -> None:
        """Write a snapshot. The commit stands whether or not this succeeds, so a failure is only logged."""
        try:
            snapshot.publish(self.database)
        except StorageError as error:
            log.warning("no snapshot of %r was written: %s", self.name, error)

    def _now(self, last: float) -> float:
        """Return a time no earlier than the last commit's. A clock that is behind it is moved up, and runs on."""
        if self._clock:
            return max(float(self._clock()), last)
        self._lag = max(self._lag, last - (now := self.database.now()))
        return max(now + self._lag, last)
