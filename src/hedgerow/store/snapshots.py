"""A bandit as of one commit: its learner and its evidence, and the pages that changed since the last snapshot."""

from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from hedgerow.core.serialization import to_bytes
from hedgerow.store.dialect import Dialect
from hedgerow.store.encoding import DamageError, decode, encode, verified, with_checksum
from hedgerow.store.pages import SNAPSHOT, Change, Source, write_pages
from hedgerow.store.replica import Metadata, Replica

PART = 2**20  # A part holds this many bytes.

READ = "SELECT position, body FROM hedgerow_snapshots WHERE bandit = :bandit ORDER BY part"
IS_IN_JOURNAL = (
    "SELECT 1 FROM hedgerow_journal WHERE bandit = :bandit AND position = :position AND checksum = :checksum"
)
DROP = "DELETE FROM hedgerow_snapshots WHERE bandit = :bandit"
ADD_PART = "INSERT INTO hedgerow_snapshots VALUES (:bandit, :position, :part, :body)"
MAKE_CURRENT = "UPDATE hedgerow_bandits SET snapshot = :position WHERE id = :bandit"


class Snapshot(NamedTuple):
    bandit: int
    position: int
    checksum: int  # This is its commit's.
    header: bytes  # It holds the checksum and the replica's metadata.
    saved: bytes
    since: int  # The `pages` are those that changed after this commit.
    pages: list[Change]

    @classmethod
    def of(cls, replica: Replica, checksum: int) -> "Snapshot":
        source, saved = replica.source, to_bytes(replica.state, pages=False)
        header, pages = encode((checksum, replica.metadata)), replica.pages.changes()
        return cls(source.bandit, source.position, checksum, header, saved, source.snapshot, pages)

    def write(self, dialect: Dialect, connection: sa.Connection) -> None:
        """Replace the store's snapshot, unless that is newer, or the store was deleted or restored meanwhile."""
        key = {"bandit": self.bandit, "position": self.position, "checksum": self.checksum}
        found = dialect.query(connection, SNAPSHOT, key, lock="b")
        if (
            found
            and self.since <= found[0][0] < self.position
            and dialect.query(connection, IS_IN_JOURNAL, key)
        ):
            write_pages(dialect, connection, self.bandit, self.pages, found[0][0])
            saved = memoryview(self.saved)
            pieces = (
                memoryview(self.header),
                *(saved[start : start + PART] for start in range(0, len(saved), PART)),
            )
            parts = [key | {"part": part, "body": with_checksum(body)} for part, body in enumerate(pieces)]
            for sql, rows in (DROP, [key]), (ADD_PART, parts), (MAKE_CURRENT, [key]):
                dialect.execute_many(connection, sql, rows)


def restore(dialect: Dialect, connection: sa.Connection, bandit: int, name: str) -> tuple[Replica, int, int]:
    """Return the replica in the store's snapshot, the checksum of its last commit, and its size in bytes."""
    if not (rows := dialect.query(connection, READ, {"bandit": bandit})):
        raise DamageError("its snapshot is missing")
    header, *parts = (verified(body, "its snapshot") for _, body in rows)
    checksum, metadata = msgspec.convert(decode(header), tuple[int, Metadata])
    source, saved = Source(dialect, bandit, rows[0][0], rows[0][0]), b"".join(parts)
    del rows, parts  # A snapshot of store version 1 can be large.
    source.connection = connection
    return Replica(name, saved, metadata, source), checksum, len(saved)
