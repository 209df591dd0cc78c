"""A stored bandit's state in this process, with what the store keeps beside it."""

from typing import cast

import msgspec

from hedgerow.core import changes, serialization
from hedgerow.core.events import Event, StateReplaced
from hedgerow.store.commits import Commit, DecisionsArchived, RefusalsCounted, WarmStartAnswered
from hedgerow.store.history import History
from hedgerow.store.records import SqlDecisionStore


class Metadata(msgspec.Struct):
    """The names of these fields are part of the stored format."""

    now: float  # This is the time of the last commit.
    traffic: History = msgspec.field(default_factory=History)
    refusals: dict[str, int] = msgspec.field(default_factory=lambda: {"unknown": 0, "invalid": 0})
    warmed: dict[str, dict[str, int]] = {}  # These are the answers to warm starts, by the request's digest.


class Replica:
    """Its clock stands still from `begin` to `end`, so that a replay sees the same times as the first run did."""

    def __init__(self, name: str, saved: bytes, metadata: Metadata) -> None:
        self.name, self.metadata, self.events, self._time = name, metadata, list[Event](), [metadata.now]
        self.apply(StateReplaced(saved))
        self._oldest_pending = int(self.state.driver.cursor["oldest_pending"])

    @property
    def records(self) -> SqlDecisionStore:
        return cast(SqlDecisionStore, self.state.records)

    def begin(self, time: float) -> bool:
        """Move the clock to `time`, and return whether that closed a window."""
        self._time[0] = time
        if closed := self.state.close_windows():
            self._update_history()
        return closed

    def end(self) -> Commit:
        """Add what has happened since `begin` to the history, and return it as a commit."""
        commit, self.metadata.now = Commit(self._time[0], self.events.copy()), self._time[0]
        self._update_history()
        self.events.clear()
        return commit

    def record(self, event: Event) -> None:
        """Apply an event that only a store has, and add it to the commit."""
        self.apply(event)
        self.events.append(event)

    def replay(self, commit: Commit) -> None:
        self.begin(commit.time)
        for event in commit.events:
            self.apply(event)
        self.end()

    def apply(self, event: Event) -> None:
        match event:
            case StateReplaced():
                time = self._time  # A clock that held the replica would keep a dropped one in memory.
                self.state = serialization.read(event.saved, lambda: time[0], SqlDecisionStore)
                self.state.events = self.events
            case DecisionsArchived():
                self.records.archived = event.stop
                self.records.trim_ids()
            case RefusalsCounted():
                for kind, count in event.counts.items():
                    self.metadata.refusals[kind] += count
            case WarmStartAnswered():
                self.metadata.warmed[event.digest] = event.answer
            case _:
                changes.replay(self.state, event)

    def _update_history(self) -> None:
        self._oldest_pending = self.metadata.traffic.update(self.state, self.events, self._oldest_pending)
