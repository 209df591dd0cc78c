"""Deciding and recording without the bandit's lock, so that servers on one PostgreSQL store do not take turns.

A server draws from a copy of its learner, and appends the decisions with their true probabilities. The database
gives the commit its place. Every server learns from the journal in that order, which also settles the receipts.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import sqlalchemy as sa

from hedgerow.core.batches import ParsedBatch
from hedgerow.core.drawing import EngineCopy
from hedgerow.core.events import DecisionsMade, Event, OutcomesRecorded
from hedgerow.core.records import IdRecord
from hedgerow.core.state import BanditState
from hedgerow.core.types import Decision, Receipt
from hedgerow.errors import InputError, StorageError
from hedgerow.store import heads
from hedgerow.store.backend import StoredBackend
from hedgerow.store.commits import Commit
from hedgerow.store.encoding import StaleError, encode
from hedgerow.store.heads import Head
from hedgerow.store.journal import Row
from hedgerow.store.locks import IN_USE
from hedgerow.store.pages import SPILL_BYTES
from hedgerow.store.replica import Replica

if TYPE_CHECKING:
    from hedgerow.store.postgresql import PostgreSQL

MAX_AGE = 0.05  # Decisions are drawn from a learner that has followed the journal within this many seconds.
# After this long with no commit, so many windows may have passed that closing needs the lock.
MAX_SILENCE = 1.0

Parsed = tuple[ParsedBatch | None, OutcomesRecorded | None]
Answers = tuple[list[Decision], list[Receipt]]


class SharedCommits:
    def __init__(self, backend: StoredBackend) -> None:
        self._backend, self._journal = backend, backend.journal
        self._copy: EngineCopy | None = None

    def commit(self, parse: Callable[[BanditState], Parsed]) -> Answers | None:
        """Commit the requests and the outcomes that `parse` gives, and return their answers.

        Return None, having changed nothing, if they need the lock: to be refused, say, or because an id was
        taken or the line-up changed meanwhile.
        """
        backend, journal = self._backend, self._journal
        # Only a learner that can learn from another policy's choices can learn from a copy's.
        if not backend.is_shared or not backend.state.algorithm.takes_warm_start:
            return None
        dialect = cast("PostgreSQL", journal.dialect)
        with IN_USE, journal.lock, backend.guarding(journal):
            if time.monotonic() > journal.followed_at + MAX_AGE or journal.replica is None:
                with backend.database.reading() as connection:
                    journal.follow(connection)
            with backend.database.using(dialect.connected()) as connection:
                if not (parsed := self._parse(connection, parse)):
                    return None
                replica, (requests, outcomes) = backend.replica(), parsed
                now = backend.now(replica.metadata.now)
                if now > replica.metadata.now + MAX_SILENCE or replica.pages.bytes > SPILL_BYTES:
                    return None
                made = self._draw(replica.state, requests) if requests else None
                events: list[Event] = [event for event in (made, outcomes) if event and has_rows(event)]
                commit = Commit(now, events, journal.is_snapshot_due(replica))
                if (receipts := self._append(dialect, replica, commit) if events else []) is None:
                    return None
            if events and commit.snapshot:
                backend.publish(journal.snapshot(replica))
        decisions = requests.answer(made.first, made.actions, made.probabilities) if requests and made else ()
        return list(decisions), receipts

    def _parse(self, connection: sa.Connection, parse: Callable[[BanditState], Parsed]) -> Parsed | None:
        """If a request names what the replica has not heard of, catch up and try once more."""
        replica = self._backend.replica()
        replica.source.connection = connection
        with suppress(InputError, StaleError):
            return parse(replica.state)
        replica = self._journal.follow(connection)
        with suppress(InputError, StaleError):
            return parse(replica.state)
        return None

    def _draw(self, state: BanditState, requests: ParsedBatch) -> DecisionsMade:
        engine, soft = state.driver.engine, requests.advice.ndim == 3
        if not self._copy or self._copy.original is not engine or (soft and not self._copy.soft):
            self._copy = EngineCopy(engine, soft=soft)
        self._copy.refresh()
        drawn = self._copy.draw(requests.advice, requests.eligible)
        ids = requests.identities if any(requests.identities) else []
        return DecisionsMade(state.decisions, requests.advice, requests.eligible, engine.retired, ids, *drawn)

    def _append(self, dialect: "PostgreSQL", replica: Replica, commit: Commit) -> list[Receipt] | None:
        """Append a commit, apply the journal up to and including it, and return its receipts."""
        journal, source, body = self._journal, replica.source, encode(commit)
        values = heads.append_values(replica, journal.checksum, commit, body, applied=False)
        identities = commit.events[0].ids if isinstance(commit.events[0], DecisionsMade) else []
        ids = {it[0]: IdRecord(number, it[1]) for number, it in enumerate(identities, values["first"]) if it}
        if not (found := dialect.append_alone(source.connection, heads.APPEND, values, ids, heads.BY_ID)):
            return None
        head = Head(*found[0])
        own = Row(head.position, head.checksum, head.time, (head.decisions or 0) - values["count"], body)
        try:
            for row in journal.rows(source.connection, head.bandit, source.position, head.position - 1):
                journal.apply(replica, row)
                journal.others_at = time.monotonic()
            receipts = journal.apply(replica, own, commit)
        except StaleError:
            raise StorageError("the request was committed, but this server fell behind; repeat it") from None
        journal.note_head(replica, head)
        return receipts


def has_rows(event: DecisionsMade | OutcomesRecorded) -> bool:
    return len(event.advice if isinstance(event, DecisionsMade) else event.numbers) > 0
