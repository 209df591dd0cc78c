"""One bandit's commits, and a replica that follows them."""

import math
import threading
import time
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from hedgerow.core.buffers import decision_bytes
from hedgerow.core.events import DecisionsMade, OutcomesRecorded, RowsLearned, StateReplaced
from hedgerow.core.types import Receipt
from hedgerow.errors import HedgerowError, InputError, StorageError, UnknownBanditError
from hedgerow.migrations import NewerFormatError
from hedgerow.store import heads
from hedgerow.store.commits import Commit, decode_commit
from hedgerow.store.dialect import Dialect
from hedgerow.store.encoding import DamageError, StaleError, encode
from hedgerow.store.heads import Head
from hedgerow.store.pages import Source
from hedgerow.store.replica import Metadata, Replica
from hedgerow.store.snapshots import Snapshot, restore

MAX_NAME_LENGTH = 128
AT_ONCE = 200  # This many commits are read together.
# The backlog is the work of replaying the commits after the snapshot, in bytes of snapshot. A new one is due
# when it exceeds the last one's size plus MIN_BACKLOG, which bounds start-up, memory and the time spent on them.
MIN_BACKLOG = 2**22
COMMIT_COST, ROW_COST = 2**12, 2**7
RELOAD_COST = 2**19  # This is the work of reading a snapshot, besides its size.
RELOADS = 5  # Each newer snapshot can overtake a replica that is being loaded.

ROWS = f"""SELECT position, checksum, time, first_decision, body FROM hedgerow_journal
    WHERE bandit = :bandit AND position > :after AND position <= :last ORDER BY position LIMIT {AT_ONCE}"""


class Row(NamedTuple):
    position: int
    checksum: int
    time: float
    first_decision: int | None  # Store version 1 did not have it.
    body: bytes

    def check(self, position: int, checksum: int) -> None:
        """Raise `DamageError` unless it follows the commit with this position and checksum."""
        is_old = self.first_decision is None
        expected = zlib.crc32(self.body, checksum) if is_old else heads.chained(checksum, self.body)
        if (self.position, self.checksum) != (position + 1, expected):
            raise DamageError(f"commit {position + 1:,} is missing or fails its checksum")

    def commit(self, known: Commit | None = None) -> Commit:
        """Return its commit, with the time and the numbers that the database gave it."""
        commit, first = known or decode_commit(self.body), self.first_decision
        commit.time = self.time
        for event in commit.events:
            if first is not None and isinstance(event, DecisionsMade):
                event.first, first = first, first + len(event.advice)
        return commit


class Journal:
    """The caller holds `lock` while it uses the replica."""

    def __init__(self, dialect: Dialect, name: str) -> None:
        plain = isinstance(name, str) and name.isprintable() and "/" not in name and name.strip(". ")
        if not plain or len(name) > MAX_NAME_LENGTH:
            rule = f"1 to {MAX_NAME_LENGTH} printable characters, with no / and not only dots"
            raise InputError(f"a stored bandit's name must be {rule}, not {name!r:.80}")
        self.dialect, self.name, self.lock, self.checksum = dialect, name, threading.RLock(), 0
        # It is None until loaded, and whenever it may differ from the store.
        self.replica: Replica | None = None
        # These are when it last caught up, and when it last found that another process had committed.
        self.followed_at = self.others_at = -math.inf
        self._backlog = self._snapshot_size = 0

    def head(self, connection: sa.Connection, *, lock: bool = False) -> Head:
        """With `lock`, nobody else can append until the transaction ends."""
        if not (
            found := self.dialect.query(
                connection, heads.BY_NAME, {"name": self.name}, lock="h" if lock else ""
            )
        ):
            self.replica = None
            raise UnknownBanditError(f"there is no bandit named {self.name!r}")
        return Head(*found[0])

    def lag(self, head: Head) -> float:
        """Return how many commits the replica lacks."""
        source = self.replica and self.replica.source
        return head.position - source.position if source and source.bandit == head.bandit else math.inf

    def follow(self, connection: sa.Connection, head: Head | None = None) -> Replica:
        """Return the replica, up to date with `head` or later."""
        head = head or self.head(connection)
        if 0 < (lag := self.lag(head)) < math.inf:
            self.others_at = time.monotonic()
        replica, self.replica = self.replica, None
        try:
            if replica is None or lag == math.inf or not self._catch_up(connection, replica, head):
                del replica
                replica = self._reload(connection, head.bandit)
        except DamageError as error:
            raise StorageError(f"the bandit {self.name!r} is damaged: {error}") from None
        except UnknownBanditError:
            raise
        except (HedgerowError, NewerFormatError, LookupError, TypeError, msgspec.MsgspecError) as error:
            raise StorageError(
                f"the bandit {self.name!r} is damaged, or needs a newer hedgerow: {error}"
            ) from None
        self.replica = replica
        return replica

    def create(self, connection: sa.Connection, bandit: int, saved: bytes, time: float) -> None:
        """Write the first commit and the first snapshot of a bandit whose head is at position 0."""
        replica = Replica(self.name, saved, Metadata(time), Source(self.dialect, bandit, 0, 0))
        replica.source.connection, self.replica, self.checksum = connection, None, 0
        self.append(replica, Commit(time, [StateReplaced(saved)]))
        self.snapshot(replica).write(self.dialect, connection)

    def is_snapshot_due(self, replica: Replica) -> bool:
        return self._backlog + replica.pages.added_bytes > MIN_BACKLOG + self._snapshot_size

    def append(self, replica: Replica, commit: Commit) -> None:
        """Write a commit that the replica has just made, while the head is locked."""
        body, source, ids = encode(commit), replica.source, replica.records.ids
        values = heads.append_values(replica, self.checksum, commit, body, applied=True)
        self.dialect.append(source.connection, heads.APPEND, values, ids)
        replica.records.note_written(commit.time)
        source.position, self.checksum = source.position + 1, heads.chained(self.checksum, body)
        self._note(replica, commit, live=True)

    def apply(
        self, replica: Replica, row: Row, known: Commit | None = None, *, live: bool = True
    ) -> list[Receipt]:
        """Replay the next row. If `live`, leave a snapshot to the process that promised it."""
        row.check(replica.source.position, self.checksum)
        receipts, self.checksum = replica.replay(commit := row.commit(known)), row.checksum
        if row.first_decision is not None:
            replica.records.note_written(commit.time)
        self._note(replica, commit, live=live)
        return receipts

    def note_head(self, replica: Replica, head: Head) -> None:
        """Check a replica that has reached `head`, and let it drop the pages that the snapshot has."""
        source = replica.source
        if (head.position, head.checksum) != (source.position, self.checksum):
            raise DamageError(f"its journal does not end with commit {head.position}")
        if head.snapshot > source.snapshot:
            source.snapshot = head.snapshot
            replica.pages.forget(head.snapshot)
        replica.pages.trim()
        self.followed_at = time.monotonic()

    def snapshot(self, replica: Replica) -> Snapshot:
        snapshot = Snapshot.of(replica, self.checksum)
        self._snapshot_size, replica.pages.added_bytes = len(snapshot.saved), 0
        return snapshot

    def rows(self, connection: sa.Connection, bandit: int, after: int, last: int) -> Iterator[Row]:
        """Yield the journal's rows after one position and up to another, in order."""
        while after < last:
            rows = self.dialect.query(connection, ROWS, {"bandit": bandit, "after": after, "last": last})
            yield from map(Row._make, rows)
            after = rows[-1][0] if len(rows) == AT_ONCE else last

    def checked_rows(self, connection: sa.Connection) -> Iterator[Row]:
        """Yield all that is left of the journal. After pruning, its first row cannot be checked."""
        head, position, checksum = self.head(connection), 0, 0
        for row in self.rows(connection, head.bandit, 0, head.position):
            if position or row.position == 1:
                row.check(position, checksum)
            position, checksum = row.position, row.checksum
            yield row

    def _catch_up(self, connection: sa.Connection, replica: Replica, head: Head) -> bool:
        """Replay the new commits. Return False if the snapshot is the shorter way, or the only one."""
        source, budget = replica.source, self._snapshot_size + RELOAD_COST
        source.connection = connection
        if (head.snapshot - source.position) * COMMIT_COST > budget:
            return False
        try:
            for row in self.rows(connection, head.bandit, source.position, head.position):
                if row.position <= head.snapshot and (budget := budget - len(row.body)) < 0:
                    return False
                self.apply(replica, row)
            self.note_head(replica, head)
        except DamageError:
            return False
        return True

    def _reload(self, connection: sa.Connection, bandit: int, tries: int = RELOADS) -> Replica:
        """A snapshot that was promised since is not waited for, because its process may have died."""
        replica, self.checksum, self._snapshot_size = restore(self.dialect, connection, bandit, self.name)
        head, self._backlog = self.head(connection), 0
        try:
            for row in self.rows(connection, bandit, replica.source.position, head.position):
                self.apply(replica, row, live=False)
            self.note_head(replica, head)
        except StaleError:
            if tries == 1:
                raise
            return self._reload(connection, bandit, tries - 1)
        return replica

    def _note(self, replica: Replica, commit: Commit, *, live: bool) -> None:
        if live and commit.snapshot:
            self._backlog = replica.pages.added_bytes = 0
        else:
            self._backlog += cost(commit, replica)


def cost(commit: Commit, replica: Replica) -> int:
    """Return the work of replaying a commit. A row costs more where a decision takes more bytes."""
    driver, rounds, rows = replica.state.driver, replica.state.driver.engine.ledger.rounds, 0
    for event in commit.events:
        if isinstance(event, DecisionsMade | OutcomesRecorded):
            rows += len(event.advice if isinstance(event, DecisionsMade) else event.numbers)
        elif isinstance(event, RowsLearned):
            rows += 2 * sum(len(batch[0]) for batch in event.batches or ())
    row_bytes = decision_bytes(driver.problem, rounds.memos.shape[1], rounds.form())
    return COMMIT_COST + rows * max(ROW_COST, row_bytes // 8)
