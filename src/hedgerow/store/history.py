"""Traffic and rewards over time, in a bounded number of buckets that merge in pairs as history grows."""

from typing import Any

import msgspec
import numpy as np

from hedgerow.core.events import Array, DecisionsMade, Event, OutcomesRecorded
from hedgerow.core.state import BanditState
from hedgerow.kernels import ledger
from hedgerow.kernels.arrays import Floats, Integers, Records, padded

AT_ONCE = 2**16
MAX_BUCKETS = 256
MAX_CELLS = 2**19  # With very many experts or actions there are fewer buckets.
DECISIONS, REWARDED, DEFAULTED, DISCARDED, LOSS = range(5)  # These columns are stored, so never reorder them.
# These give the column for each status that a report, or the closing of a window, can leave.
REPORTED = {ledger.REWARDED: REWARDED, ledger.CANCELLED: DISCARDED}
EXPIRED = {ledger.DEFAULTED: DEFAULTED, ledger.DISCARDED: DISCARDED}


class History(msgspec.Struct):
    """An outcome counts in the bucket of its decision, whenever it arrives."""

    start: float = 0.0
    width: float = 0.25  # This is in seconds.
    totals: Array = msgspec.field(default_factory=lambda: np.zeros((0, 5)))
    actions: Array = msgspec.field(default_factory=lambda: np.zeros((0, 0)))
    experts: Array = msgspec.field(default_factory=lambda: np.zeros((0, 0)))

    def add_events(self, state: BanditState, events: list[Event]) -> None:
        """Add the events that `state` has just been through."""
        for event in events:
            if isinstance(event, DecisionsMade):
                plays = np.bincount(event.actions, minlength=len(state.actions))
                self.add_decisions(state.now(), plays, traffic_by_expert(state, event))
            elif isinstance(event, OutcomesRecorded):
                self.add_outcomes(state.driver.pages.entries(event.numbers), REPORTED)

    def add_expired(self, state: BanditState, start: int, stop: int) -> None:
        """Add those of these decisions whose windows have closed without a report."""
        for first in range(start, stop, AT_ONCE):
            self.add_outcomes(
                state.driver.pages.entries(np.arange(first, min(first + AT_ONCE, stop))), EXPIRED
            )

    def add_decisions(self, time: float, plays: Integers, credit: Floats) -> None:
        """Add decisions. `plays` counts them by action, and `credit` shares them among the experts."""
        if not len(self.totals):
            self.start = time
        most = min(max(MAX_CELLS // (len(plays) + len(credit)), 2), MAX_BUCKETS)
        while (bucket := int((time - self.start) / self.width)) >= most:
            self.width *= 2
            self.totals, self.actions, self.experts = map(paired, (self.totals, self.actions, self.experts))
        self._fit(bucket + 1, len(plays), len(credit))
        self.totals[bucket, DECISIONS] += plays.sum()
        self.actions[bucket] += plays
        self.experts[bucket] += credit

    def add_outcomes(self, entries: Records, columns: dict[int, int]) -> None:
        """Add the entries whose status is a key of `columns` to the column that it gives."""
        for status, column in columns.items():
            if (closed := entries["status"] == status).any():
                buckets = ((entries["time"][closed] - self.start) / self.width).astype(np.int64)
                self.totals[:, column] += np.bincount(buckets, minlength=len(self.totals))
                if column != DISCARDED:
                    self.totals[:, LOSS] += np.bincount(buckets, entries["loss"][closed], len(self.totals))

    def series(self, state: BanditState) -> dict[str, Any]:
        """Return lists with an item for each bucket. A mean of nothing is None."""
        buckets, settings = len(self.totals), state.settings
        decisions, rewarded, defaulted, discarded, loss = self.totals.T
        pending, learned = decisions - rewarded - defaulted - discarded, rewarded + defaulted

        def rewards(losses: Floats, counts: Floats) -> list[float | None]:
            means = settings.rewards(losses / np.maximum(counts, 1))
            return [mean if count else None for mean, count in zip(means.tolist(), counts, strict=True)]

        def traffic(names: list[Any], table: Floats) -> list[dict[str, Any]]:
            columns = padded(table, (buckets, len(names))).T.round(3).tolist()
            return [{"name": name, "decisions": row} for name, row in zip(names, columns, strict=True)]

        presumed = pending * (settings.missing != "discard")
        counts = {"decisions": decisions, "pending": pending, "rewarded": rewarded}
        counts |= {"defaulted": defaulted, "discarded": discarded}
        return {
            "seconds": self.width,
            "times": (self.start + self.width * np.arange(buckets)).tolist(),
            **{name: column.astype(np.int64).tolist() for name, column in counts.items()},
            "mean_reward": rewards(loss, learned),
            "mean_reward_if_no_more": rewards(
                loss + presumed * np.nan_to_num(settings.default_loss), learned + presumed
            ),
            "actions": traffic(state.actions.names, self.actions),
            "experts": traffic(state.experts.names if state.experts else [], self.experts),
        }

    def _fit(self, buckets: int, actions: int, experts: int) -> None:
        if self.actions.shape != (buckets, actions) or self.experts.shape != (buckets, experts):
            self.totals = padded(self.totals, (buckets, 5))
            self.actions = padded(self.actions, (buckets, actions))
            self.experts = padded(self.experts, (buckets, experts))


def traffic_by_expert(state: BanditState, event: DecisionsMade) -> Floats:
    """Share each decision among the experts that advised its action, in proportion to their weights."""
    if state.experts is None:
        return np.zeros(0)
    advice, actions, floors = event.advice, event.actions, state.driver.engine.sampler.floors
    weights = state.driver.weights(state.experts.retired) * (1 - floors.sum()) + floors
    backing = advice == actions[:, None] if advice.ndim == 2 else advice[np.arange(len(advice)), :, actions]
    shares = backing * weights[: advice.shape[1]]
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    return padded(shares.sum(axis=0), weights.shape)  # The commit may have added experts since.


def paired(table: Floats) -> Floats:
    return np.add.reduceat(table, np.arange(0, len(table), 2))
