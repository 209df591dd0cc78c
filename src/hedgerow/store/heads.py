"""The head of a bandit's journal: the one row that writers lock, and the statements that add a commit to it."""

import zlib
from typing import Any, NamedTuple

import msgspec

from hedgerow.core.events import DecisionsMade, OutcomesRecorded
from hedgerow.store.commits import Commit, RefusalsCounted
from hedgerow.store.database import Database
from hedgerow.store.replica import Replica

TRAFFIC = (DecisionsMade, OutcomesRecorded, RefusalsCounted)  # Any other event changes how to decide.


class Head(NamedTuple):
    bandit: int
    position: int
    checksum: int
    time: float
    decisions: int | None  # This is None until the first commit after store version 1.
    snapshot: int


JOINED = "FROM hedgerow_bandits b JOIN hedgerow_heads h ON h.bandit = b.id"
HEAD = f"SELECT bandit, position, checksum, time, decisions, snapshot {JOINED}"
BY_NAME, BY_ID = f"{HEAD} WHERE name = :name", f"{HEAD} WHERE bandit = :bandit"
# `schema.heads` explains the columns.
# A commit was prepared on the state after commit `:base`. Others may have come since, if they were only traffic.
# If not, the head stays where it is, and so the journal refuses a second row at that position.
APPEND = (
    """UPDATE hedgerow_heads SET
        position = position + 1,
        checksum = (checksum * 31 + :crc) & 4294967295,
        time = CASE WHEN time > :time THEN time ELSE :time END,
        decisions = coalesce(decisions, :first) + :count,
        reconfigured = CASE WHEN :reconfigures THEN position + 1 ELSE reconfigured END,
        counts = CASE WHEN counted <= :counted THEN :counts ELSE counts END,
        counted = CASE WHEN counted <= :counted THEN :counted ELSE counted END,
        due = :due
    WHERE bandit = :bandit AND reconfigured <= :base AND (position = :base AND checksum = :checksum OR EXISTS (
        SELECT 1 FROM hedgerow_journal j WHERE j.bandit = :bandit AND j.position = :base AND j.checksum = :checksum
    ))""",
    """INSERT INTO hedgerow_journal (bandit, position, time, checksum, body, first_decision)
    SELECT bandit, position, time, checksum, :body, decisions - :count FROM hedgerow_heads WHERE bandit = :bandit""",
)


def chained(checksum: int, body: bytes) -> int:
    """Return the checksum of a journal that has grown by `body`, as APPEND computes it."""
    return (checksum * 31 + zlib.crc32(body)) & 0xFFFFFFFF


def append_values(
    replica: Replica, checksum: int, commit: Commit, body: bytes, *, applied: bool
) -> dict[str, Any]:
    """Return the parameters of APPEND, for a commit that the replica has `applied` or has yet to."""
    count = sum(len(event.advice) for event in commit.events if isinstance(event, DecisionsMade))
    source = replica.source
    return {
        "bandit": source.bandit,
        "base": source.position,
        "checksum": checksum,
        "body": body,
        "crc": zlib.crc32(body),
        "time": commit.time,
        "first": replica.state.decisions - count if applied else replica.state.decisions,
        "count": count,
        "reconfigures": source.has_spilled or not all(isinstance(event, TRAFFIC) for event in commit.events),
        "counts": msgspec.msgpack.encode(replica.counts()),
        "counted": source.position + 1 if applied else source.position,
        "due": replica.closes_at() if applied else commit.time,
    }


def read_counts(database: Database) -> dict[str, bytes | None]:
    """Return each bandit's counts as of a recent commit, as MessagePack. This reads no replica."""
    with database.reading() as connection:
        return dict(database.dialect.query(connection, f"SELECT name, counts {JOINED}", {}))


def overdue(database: Database, time: float, most: int) -> list[str]:
    """Return the bandits that have needed a commit since before `time`, to close windows or update their counts."""
    sql = f"SELECT name {JOINED} WHERE due < :time ORDER BY due LIMIT :most"
    with database.reading() as connection:
        return [name for (name,) in database.dialect.query(connection, sql, {"time": time, "most": most})]
