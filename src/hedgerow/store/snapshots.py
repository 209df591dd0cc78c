"""A bandit's state as of one commit. It is written a part at a time, so other commits go on meanwhile."""

from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from hedgerow.core.serialization import to_bytes
from hedgerow.store.database import Database
from hedgerow.store.encoding import DamageError, decode, encode, verified, with_checksum
from hedgerow.store.replica import Metadata, Replica
from hedgerow.store.schema import bandits, snapshots

PART = 2**20  # A part holds this many bytes.


class Snapshot(NamedTuple):
    bandit: int
    position: int
    header: bytes  # It holds the commit's checksum and the replica's metadata.
    saved: bytes

    @classmethod
    def of(cls, replica: Replica, bandit: int, position: int, checksum: int) -> "Snapshot":
        return cls(bandit, position, encode((checksum, replica.metadata)), to_bytes(replica.state))

    @classmethod
    def read(cls, connection: sa.Connection, bandit: int, position: int) -> "Snapshot":
        rows = sa.select(snapshots.c.body).where(parts_of(bandit, position)).order_by(snapshots.c.part)
        if not (parts := [verified(body, "its snapshot") for body in connection.scalars(rows)]):
            raise DamageError("its snapshot is missing")
        return cls(bandit, position, bytes(parts[0]), b"".join(parts[1:]))

    def restore(self, name: str) -> tuple[Replica, int]:
        """Return the replica, and the checksum of its last commit."""
        checksum, metadata = msgspec.convert(decode(self.header), tuple[int, Metadata])
        return Replica(name, self.saved, metadata), checksum

    def parts(self) -> list[memoryview]:
        saved = memoryview(self.saved)
        pieces = (saved[start : start + PART] for start in range(0, len(saved), PART))
        return [memoryview(self.header), *pieces]

    def write_part(self, connection: sa.Connection, part: int, body: memoryview) -> None:
        key = {"bandit": self.bandit, "position": self.position, "part": part}
        connection.execute(snapshots.insert(), key | {"body": with_checksum(bytes(body))})

    def publish(self, database: Database) -> None:
        """Write it, make it the current one unless a newer has overtaken it, and delete those before."""
        parts, mine = self.parts(), bandits.c.id == self.bandit
        for part, body in enumerate(parts):
            with database.writing() as connection:
                self.write_part(connection, part, body)
        written = sa.select(sa.func.count()).where(parts_of(self.bandit, self.position)).scalar_subquery()
        newest = bandits.update().where(mine, bandits.c.snapshot < self.position, written == len(parts))
        with database.writing() as connection:
            connection.execute(newest.values(snapshot=self.position))
            current = connection.scalar(sa.select(bandits.c.snapshot).where(mine)) or self.position + 1
        stale = (snapshots.c.bandit == self.bandit) & (snapshots.c.position < current)
        database.delete(snapshots.c.part, stale, step=8)


def parts_of(bandit: int, position: int) -> sa.ColumnElement[bool]:
    return (snapshots.c.bandit == bandit) & (snapshots.c.position == position)
