"""One bandit's commits, and a replica that follows them."""

import zlib
from collections.abc import Iterator
from typing import Any

import msgspec
import sqlalchemy as sa

from hedgerow.core.buffers import decision_bytes
from hedgerow.core.events import DecisionsMade, OutcomesRecorded, StateReplaced
from hedgerow.errors import HedgerowError, InputError, StorageError, UnknownBanditError
from hedgerow.migrations import NewerFormatError
from hedgerow.store.commits import Commit, decode_commit
from hedgerow.store.encoding import DamageError, encode
from hedgerow.store.replica import Metadata, Replica
from hedgerow.store.schema import bandits, journal
from hedgerow.store.snapshots import Snapshot

MAX_NAME_LENGTH = 128
PAGE = 200  # This many commits are read at once.
# The backlog is the work of replaying the commits after the snapshot, in bytes of snapshot. A new one is due
# when it exceeds the last one's size plus MIN_BACKLOG, which bounds both start-up and the time spent on them.
MIN_BACKLOG = 2**25
COMMIT_COST, ROW_COST = 2**12, 2**9

HEAD = sa.select(bandits.c.id, bandits.c.position, bandits.c.checksum, bandits.c.snapshot).where(
    bandits.c.name == sa.bindparam("name")
)
LOCKED_HEAD = HEAD.with_for_update()
MOVE_HEAD = bandits.update().where(bandits.c.id == sa.bindparam("bandit"))
APPEND = journal.insert()
ROWS = (
    journal.select()
    .where(journal.c.bandit == sa.bindparam("bandit"), journal.c.position > sa.bindparam("after"))
    .order_by(journal.c.position)
    .limit(PAGE)
)


class Journal:
    def __init__(self, name: str) -> None:
        plain = isinstance(name, str) and name.isprintable() and "/" not in name and name.strip(". ")
        if not plain or len(name) > MAX_NAME_LENGTH:
            rule = f"1 to {MAX_NAME_LENGTH} printable characters, with no / and not only dots"
            raise InputError(f"a stored bandit's name must be {rule}, not {name!r:.80}")
        self.name = name
        self.id = self.position = self.checksum = 0
        # It is None until loaded, and whenever it may differ from the store.
        self.replica: Replica | None = None
        self._backlog = self._snapshot_size = 0

    def follow(self, connection: sa.Connection, *, lock: bool = False) -> Replica:
        """Return the replica, up to date. With `lock`, nobody else can append until the transaction ends."""
        head = connection.execute(LOCKED_HEAD if lock else HEAD, {"name": self.name}).first()
        replica, self.replica = self.replica, None
        if head is None:
            raise UnknownBanditError(f"there is no bandit named {self.name!r}")
        try:
            if replica is None or not self._catch_up(connection, replica, head):
                snapshot = Snapshot.read(connection, head.id, head.snapshot)
                replica, self.checksum = snapshot.restore(self.name)
                self.id, self.position = head.id, head.snapshot
                self._backlog, self._snapshot_size = 0, len(snapshot.saved)
                del snapshot
                self._replay(connection, replica, head)
        except DamageError as error:
            raise StorageError(f"the bandit {self.name!r} is damaged: {error}") from None
        except (HedgerowError, NewerFormatError, LookupError, TypeError, msgspec.MsgspecError) as error:
            raise StorageError(
                f"the bandit {self.name!r} is damaged, or needs a newer hedgerow: {error}"
            ) from None
        self.replica, replica.records.connection, replica.records.bandit = replica, connection, self.id
        return replica

    def create(self, connection: sa.Connection, definition: str, saved: bytes, time: float) -> None:
        row = {"name": self.name, "definition": definition, "position": 0, "checksum": 0, "snapshot": 1}
        self.id = connection.execute(bandits.insert().returning(bandits.c.id), row).scalar_one()
        self.position, self.checksum, self.replica = 0, 0, None
        self.append(connection, Commit(time, [StateReplaced(saved)]))
        snapshot = self.snapshot(Replica(self.name, saved, Metadata(time)))
        for part, body in enumerate(snapshot.parts()):
            snapshot.write_part(connection, part, body)

    def append(self, connection: sa.Connection, commit: Commit, snapshot: bool = False) -> bool:
        """Write a commit, and return whether a snapshot is due, as it also is if one is asked for."""
        commit.snapshot = snapshot or self._backlog > MIN_BACKLOG + self._snapshot_size
        self._advance(body := encode(commit))
        self._backlog = 0 if commit.snapshot else self._backlog + cost(commit, self.replica)
        head = {"bandit": self.id, "position": self.position, "checksum": self.checksum}
        connection.execute(APPEND, head | {"time": commit.time, "body": body})
        connection.execute(MOVE_HEAD, head)
        return commit.snapshot

    def snapshot(self, replica: Replica) -> Snapshot:
        snapshot = Snapshot.of(replica, self.id, self.position, self.checksum)
        self._snapshot_size = len(snapshot.saved)
        return snapshot

    def rows(self, connection: sa.Connection, after: int = 0) -> Iterator[Any]:
        """Yield the journal's rows after this position, in order."""
        while True:
            yield from (page := connection.execute(ROWS, {"bandit": self.id, "after": after}).all())
            if len(page) < PAGE:
                return
            after = page[-1].position

    def checked_rows(self, connection: sa.Connection) -> Iterator[Any]:
        """Yield all that is left of the journal. After pruning, its first row cannot be checked."""
        position = checksum = 0
        for row in self.rows(connection):
            expected = position + 1, zlib.crc32(row.body, checksum)
            if (position or row.position == 1) and (row.position, row.checksum) != expected:
                raise DamageError(f"commit {position + 1:,} is missing or fails its checksum")
            position, checksum = row.position, row.checksum
            yield row

    def _catch_up(self, connection: sa.Connection, replica: Replica, head: Any) -> bool:
        """Replay the new commits. Return False if there are too many, or the journal was pruned or restored."""
        if head.id != self.id or (head.snapshot - self.position) * COMMIT_COST > self._snapshot_size + 2**20:
            return False
        try:
            self._replay(connection, replica, head, live=True)
        except DamageError:
            return False
        return True

    def _replay(self, connection: sa.Connection, replica: Replica, head: Any, live: bool = False) -> None:
        """If `live`, leave a snapshot to the process that promised it. At start-up, that one may have died."""
        for row in self.rows(connection, self.position) if head.position > self.position else ():
            self._advance(row.body)
            if (row.position, row.checksum) != (self.position, self.checksum):
                raise DamageError(f"commit {self.position:,} is missing or fails its checksum")
            replica.replay(commit := decode_commit(row.body))
            self._backlog = 0 if live and commit.snapshot else self._backlog + cost(commit, replica)
        if (head.position, head.checksum) != (self.position, self.checksum):
            raise DamageError(f"its journal does not end with commit {head.position}")

    def _advance(self, body: bytes) -> None:
        self.position, self.checksum = self.position + 1, zlib.crc32(body, self.checksum)


def cost(commit: Commit, replica: Replica | None) -> int:
    """Return the work of replaying a commit. A row costs more where a decision takes more bytes."""
    if replica is None:
        return COMMIT_COST
    driver, rounds = replica.state.driver, replica.state.driver.engine.ledger.rounds
    rows = sum(len(event.advice) for event in commit.events if isinstance(event, DecisionsMade))
    rows += sum(len(event.numbers) for event in commit.events if isinstance(event, OutcomesRecorded))
    row_bytes = decision_bytes(driver.problem, rounds.memos.shape[1], rounds.form())
    return COMMIT_COST + rows * max(ROW_COST, row_bytes // 2)
