"""One bandit's commits and snapshot, and a replica that follows them."""

import zlib
from collections.abc import Iterator
from typing import Any

import msgspec
import sqlalchemy as sa

from hedgerow.errors import InputError, StorageError, UnknownBanditError
from hedgerow.store.events import Commit, DamageError, Restored, decode, encode, seal, unseal
from hedgerow.store.replica import Replica, Snapshot
from hedgerow.store.schema import bandits, journal, snapshots

PAGE = 200  # commits read at once
PART = 2**23  # bytes in a row of a snapshot
# A snapshot is taken once replaying the commits after the last would cost about as much as reading both
# this many bytes and that snapshot. So start-up is bounded, and snapshots take a bounded share of the time.
LEAST_BACKLOG = 2**22
COMMIT_COST = 2**11

HEAD = sa.select(bandits.c.id, bandits.c.position, bandits.c.checksum).where(
    bandits.c.name == sa.bindparam("name")
)
LOCKED_HEAD = HEAD.with_for_update()
MOVE_HEAD = bandits.update().where(bandits.c.id == sa.bindparam("bandit"))
APPEND = journal.insert()


class Journal:
    def __init__(self, name: str) -> None:
        self.name = name
        self.id = self.position = self.checksum = 0
        self.replica: Replica | None = (
            None  # None until it is loaded, and whenever it may differ from the store
        )
        self._backlog = self._snapshot_size = 0

    def follow(self, connection: sa.Connection, *, lock: bool = False) -> Replica:
        """The replica, up to date. With `lock`, nobody else can append until the transaction ends."""
        head = connection.execute(LOCKED_HEAD if lock else HEAD, {"name": self.name}).first()
        replica, self.replica = self.replica, None
        if head is None:
            raise UnknownBanditError(f"there is no bandit named {self.name!r}")
        if replica is not None:
            try:
                self.replica = self._replay(connection, replica, head)
                return self.replica
            except DamageError:
                pass  # the journal was pruned, or restored from a backup, since this replica last looked
        try:
            self.id = head.id
            self.replica = self._replay(connection, self._read_snapshot(connection), head)
        except (DamageError, InputError, TypeError, msgspec.DecodeError) as error:
            raise StorageError(f"the bandit {self.name!r} is damaged: {error}") from None
        return self.replica

    def create(self, connection: sa.Connection, definition: str, saved: bytes, time: float) -> None:
        row = {"name": self.name, "definition": definition, "position": 0, "checksum": 0}
        self.id = connection.execute(bandits.insert().returning(bandits.c.id), row).scalar_one()
        self.position = self.checksum = 0
        replica = Replica(Snapshot(saved))
        replica.advance(time)
        self.append(connection, Commit(time, [Restored(saved)]))
        self.write_snapshot(connection, replica)

    def append(self, connection: sa.Connection, commit: Commit) -> None:
        self._pass(body := encode(commit))
        head = {"bandit": self.id, "position": self.position, "checksum": self.checksum}
        connection.execute(APPEND, head | {"time": commit.time, "body": body})
        connection.execute(MOVE_HEAD, head)

    @property
    def needs_snapshot(self) -> bool:
        return self._backlog > LEAST_BACKLOG + self._snapshot_size

    def write_snapshot(self, connection: sa.Connection, replica: Replica) -> None:
        body = seal(encode((self.position, self.checksum, replica.snapshot())))
        connection.execute(snapshots.delete().where(snapshots.c.bandit == self.id))
        for part, start in enumerate(range(0, len(body), PART)):
            row = {"bandit": self.id, "part": part, "position": self.position}
            connection.execute(snapshots.insert(), row | {"body": body[start : start + PART]})
        self._backlog, self._snapshot_size = 0, len(body)

    def rows(self, connection: sa.Connection, after: int = 0) -> Iterator[Any]:
        """The journal from there on, in order."""
        ordered = journal.select().where(journal.c.bandit == self.id).order_by(journal.c.position).limit(PAGE)
        while True:
            yield from (page := connection.execute(ordered.where(journal.c.position > after)).all())
            if len(page) < PAGE:
                return
            after = page[-1].position

    def checked_rows(self, connection: sa.Connection) -> Iterator[Any]:
        """All that is left of the journal. After pruning, nothing remains to check its first row against."""
        position = checksum = 0
        for row in self.rows(connection):
            expected = position + 1, zlib.crc32(row.body, checksum)
            if (position or row.position == 1) and (row.position, row.checksum) != expected:
                raise DamageError(f"commit {position + 1:,} is missing or fails its checksum")
            position, checksum = row.position, row.checksum
            yield row

    def _read_snapshot(self, connection: sa.Connection) -> Replica:
        parts = sa.select(snapshots.c.body).where(snapshots.c.bandit == self.id).order_by(snapshots.c.part)
        body = unseal(b"".join(connection.scalars(parts)), "its snapshot")
        self.position, self.checksum, snapshot = decode(body, tuple[int, int, Snapshot])
        self._backlog, self._snapshot_size = 0, len(body)
        return Replica(snapshot)

    def _replay(self, connection: sa.Connection, replica: Replica, head: Any) -> Replica:
        if head.id == self.id and head.position > self.position:
            for row in self.rows(connection, self.position):
                self._pass(row.body)
                if (row.position, row.checksum) != (self.position, self.checksum):
                    raise DamageError(f"commit {self.position:,} is missing or fails its checksum")
                replay(replica, decode(row.body, Commit))
        if tuple(head) != (self.id, self.position, self.checksum):
            raise DamageError(f"its journal does not end with commit {head.position}")
        return replica

    def _pass(self, body: bytes) -> None:
        self.position, self.checksum = self.position + 1, zlib.crc32(body, self.checksum)
        self._backlog += COMMIT_COST + len(body)


def replay(replica: Replica, commit: Commit) -> None:
    replica.advance(commit.time)
    for event in commit.events:
        replica.apply(event)
