"""Merge a bandit's history into a few dozen periods, and draw them as SVG paths."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.kernels.arrays import Floats

MAX_PERIODS = 40
MAX_COLORS = 10  # The style sheet has the classes c0 to c9.


@dataclass(frozen=True)
class Band:
    """The area of one expert or action in a stacked chart of traffic shares."""

    name: str
    color: int | str
    share: float  # This is its share of all the decisions.
    path: str  # It is an SVG path in a box of 100 by 100.


class Timeline:
    """A bandit's history, with its buckets merged into at most `MAX_PERIODS` periods.

    Wherever a method takes `kind`, that is "experts" or "actions".
    """

    def __init__(self, history: dict[str, Any]) -> None:
        self.history, buckets = history, len(history["times"])
        self.starts = np.arange(0, buckets, math.ceil(buckets / MAX_PERIODS))
        self.decisions = self.merged(history["decisions"])
        begin = history["times"][0]
        end = history["times"][-1] + history["seconds"]
        self.times = [begin, (begin + end) / 2, end]
        self.edges = 100 * np.append(self.starts, buckets) / buckets

    def merged(self, values: Any) -> Floats:
        """Sum values by bucket into values by period."""
        return np.add.reduceat(np.asarray(values, np.float64), self.starts, axis=-1)

    def mean(self, name: str, weights: Floats) -> tuple[Floats, float]:
        """Return a series' weighted mean by period, NaN where there is no weight, and its overall mean."""
        totals = np.nan_to_num(np.array(self.history[name], np.float64)) * weights
        with np.errstate(invalid="ignore"):
            return self.merged(totals) / self.merged(weights), float(totals.sum() / weights.sum())

    def recent_shares(self, kind: str) -> dict[str, float]:
        """Return each name's share of the traffic in the latest periods that hold a tenth of the decisions."""
        late = np.cumsum(self.decisions) > 0.9 * self.decisions.sum()
        names, table = self.traffic(kind)
        shares = table[:, late].sum(axis=1) / self.decisions[late].sum()
        return dict(zip(names, shares.tolist(), strict=True))

    def traffic(self, kind: str) -> tuple[list[str], Floats]:
        """Return the names, and their decisions as [name, period]."""
        series = self.history[kind]
        return [str(one["name"]) for one in series], self.merged([one["decisions"] for one in series])

    def bands(self, kind: str, most: int) -> list[Band]:
        """Return at most `most` bands, busiest first. If there are more names, the last band holds the rest."""
        names, table = self.traffic(kind)
        busy = [row for row in np.argsort(-table.sum(axis=1), kind="stable").tolist() if table[row].any()]
        shown, rest = (busy, []) if len(busy) <= most else (busy[: most - 1], busy[most - 1 :])
        parts: list[tuple[str, int | str, Floats]]
        parts = [(names[row], color, table[row]) for row, color in zip(shown, colors_for(shown), strict=True)]
        if rest:
            parts.append((f"{len(rest):,} others", "rest", table[rest].sum(axis=0)))
        bands, bottom = [], np.full(len(self.starts), 100.0)
        for name, color, decisions in parts:
            top = bottom - 100 * decisions / np.maximum(self.decisions, 1)
            bands.append(Band(name, color, decisions.sum() / self.decisions.sum(), self.columns(top, bottom)))
            bottom = top
        return bands

    def columns(self, tops: Floats, bottoms: Floats) -> str:
        """Return an SVG path with a box for each period whose height is not zero."""
        boxes = zip(self.edges[:-1], self.edges[1:], tops, bottoms, strict=True)
        return "".join(
            f"M{left:.2f} {top:.2f}H{right:.2f}V{bottom:.2f}H{left:.2f}Z"
            for left, right, top, bottom in boxes
            if abs(bottom - top) > 0
        )

    def line(self, heights: list[float | None]) -> str:
        """Return an SVG path through the periods' middles. It breaks at None, and a lone point is a dot."""
        middles, steps = (self.edges[:-1] + self.edges[1:]) / 2, []
        for x, y, before in zip(middles, heights, [None, *heights], strict=False):
            if y is not None:
                steps.append(f"M{x:.2f} {y:.2f}h0" if before is None else f"L{x:.2f} {y:.2f}")
        return "".join(steps)


def colors_for(positions: list[int]) -> list[int]:
    """Return a colour for each position. It stays the same across reloads, unless a busier name takes it."""
    taken: list[int] = []
    for position in positions:
        candidates = ((position + step) % MAX_COLORS for step in range(MAX_COLORS))
        taken.append(next(color for color in candidates if color not in taken))
    return taken
