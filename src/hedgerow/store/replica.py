"""A stored bandit's state in this process, with what the store keeps beside it."""

import math
from typing import cast

import msgspec
import numpy as np

from hedgerow.core import changes, serialization
from hedgerow.core.events import Event, RowsLearned, StateReplaced
from hedgerow.core.types import Receipt
from hedgerow.store.commits import Commit, DecisionsArchived, RefusalsCounted, WarmStartAnswered
from hedgerow.store.encoding import StaleError
from hedgerow.store.history import History
from hedgerow.store.pages import Source, SqlPages
from hedgerow.store.records import SqlDecisionStore


class Metadata(msgspec.Struct):
    """The names of these fields are part of the stored format."""

    now: float  # This is the time of the last commit.
    traffic: History = msgspec.field(default_factory=History)
    refusals: dict[str, int] = msgspec.field(default_factory=lambda: {"unknown": 0, "invalid": 0})
    warmed: dict[str, dict[str, int]] = {}  # These are the answers to warm starts, by the request's digest.


class Replica:
    """Its clock stands still from `begin` to `end`, so that a replay sees the same times as the first run did."""

    def __init__(self, name: str, saved: bytes, metadata: Metadata, source: Source) -> None:
        self.name, self.metadata, self.source = name, metadata, source
        self.events, self._time = list[Event](), [metadata.now]
        self.apply(StateReplaced(saved))
        self._seen = self._progress()

    @property
    def pages(self) -> SqlPages:
        return cast(SqlPages, self.state.driver.pages)

    @property
    def records(self) -> SqlDecisionStore:
        return cast(SqlDecisionStore, self.state.records)

    def counts(self) -> dict[str, int]:
        return self.metadata.refusals | cast(dict[str, int], self.state.counts())

    def closes_at(self, ahead: int = 0) -> float:
        """Return when the window closes of the decision that is this far `ahead` of the oldest pending one."""
        cursor, window = self.state.driver.cursor, self.state.settings.window
        if not ahead:
            return float(cursor["oldest_time"] + window)
        if (number := cursor["oldest_pending"] + ahead) >= self.state.decisions:
            return math.inf
        return float(self.pages.entries(np.array([number]))["time"][0] + window)

    def allow_long_work(self) -> None:
        self.source.dialect.allow_idling(self.source.connection)

    def begin(self, time: float) -> bool:
        """Start the next commit at `time`, and return whether that closed a window."""
        self._time[0], self.state.driver.engine.ledger.policy["commit"] = time, self.source.position + 1
        return self.state.close_windows()

    def end(self) -> Commit:
        """Add what has happened since `begin` to the history, and return it as a commit."""
        self.state.close_windows()  # This finishes any work that was waiting for a page.
        commit, self.metadata.now = Commit(self._time[0], self.events.copy()), self._time[0]
        self.metadata.traffic.add_events(self.state, self.events)
        self._note_expired()
        self.events.clear()
        return commit

    def record(self, event: Event) -> None:
        """Apply an event that only a store has, and add it to the commit."""
        self.apply(event)
        self.events.append(event)

    def replay(self, commit: Commit) -> list[Receipt]:
        """Apply the next commit, and return the receipts of its outcomes."""
        self.begin(commit.time)
        receipts = [receipt for event in commit.events for receipt in self.apply(event)]
        self.end()
        self.source.position += 1
        return receipts

    def apply(self, event: Event) -> list[Receipt]:
        match event:
            case StateReplaced():
                time = self._time  # A clock that held the replica would keep a dropped one in memory.
                self.state = serialization.read(event.saved, lambda: time[0], SqlDecisionStore)
                self.state.events = self.events
                self.records.source = self.source
                self.pages.connect(self.source)
            case DecisionsArchived():
                self.records.drop_ids_before(event.stop)
            case RefusalsCounted():
                for kind, count in event.counts.items():
                    self.metadata.refusals[kind] += count
            case WarmStartAnswered():
                self.metadata.warmed[event.digest] = event.answer
            case RowsLearned(batches=None):
                raise StaleError("the snapshot that followed a warm start is missing")
            case _:
                return changes.replay(self.state, event)
        return []

    def _progress(self) -> tuple[int, int]:
        """Return the oldest pending decision, and how many windows have closed without a report."""
        counts = self.state.driver.counts
        expired = counts["defaulted"] + counts["discarded"] - counts["cancelled"]
        return int(self.state.driver.cursor["oldest_pending"]), int(expired)

    def _note_expired(self) -> None:
        before, self._seen = self._seen, self._progress()
        if self._seen[1] > before[1]:  # Windows close oldest first, so those that just did are among these.
            self.metadata.traffic.add_expired(self.state, before[0], self._seen[0])
