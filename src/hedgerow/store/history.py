"""Traffic and rewards over time, in a bounded number of buckets that merge in pairs as history grows."""

from typing import Any

import msgspec
import numpy as np

from hedgerow.core.settings import Settings
from hedgerow.kernels.arrays import Floats, Integers, padded
from hedgerow.store.events import Array

MAX_BUCKETS = 256
MAX_CELLS = 2**19  # with very many experts or actions there are fewer buckets
DECISIONS, REWARDED, DEFAULTED, DISCARDED, LOSS = range(5)


class History(msgspec.Struct):
    """An outcome counts in the bucket of its decision, whenever it arrives."""

    start: float = 0.0
    width: float = 0.25  # seconds
    totals: Array = msgspec.field(default_factory=lambda: np.zeros((0, 5)))
    actions: Array = msgspec.field(default_factory=lambda: np.zeros((0, 0)))
    experts: Array = msgspec.field(default_factory=lambda: np.zeros((0, 0)))

    def add_decisions(self, time: float, plays: Integers, credit: Floats) -> None:
        """`plays` counts them by action, and `credit` shares them among the experts."""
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

    def add_outcomes(self, times: Floats, column: int, losses: Floats | None = None) -> None:
        buckets = ((times[times >= self.start] - self.start) / self.width).astype(np.int64)
        self.totals[:, column] += np.bincount(buckets, minlength=len(self.totals))
        if losses is not None:
            self.totals[:, LOSS] += np.bincount(buckets, losses[times >= self.start], len(self.totals))

    def series(self, actions: list[Any], experts: list[Any], settings: Settings) -> dict[str, Any]:
        """Lists with an item for each bucket. A mean of nothing is None."""
        buckets = len(self.totals)
        decisions, rewarded, defaulted, discarded, loss = self.totals.T
        pending, learned = decisions - rewarded - defaulted - discarded, rewarded + defaulted

        def rewards(losses: Floats, counts: Floats) -> list[float | None]:
            means = settings.high - (settings.high - settings.low) * losses / np.maximum(counts, 1)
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
            "actions": traffic(actions, self.actions),
            "experts": traffic(experts, self.experts),
        }

    def _fit(self, buckets: int, actions: int, experts: int) -> None:
        if self.actions.shape != (buckets, actions) or self.experts.shape != (buckets, experts):
            self.totals = padded(self.totals, (buckets, 5))
            self.actions = padded(self.actions, (buckets, actions))
            self.experts = padded(self.experts, (buckets, experts))


def paired(table: Floats) -> Floats:
    return np.add.reduceat(table, np.arange(0, len(table), 2))
