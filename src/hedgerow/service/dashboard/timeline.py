"""A bandit's history in a few dozen periods, ready to draw."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.kernels.arrays import Floats

MAX_PERIODS = 40
COLOURS = 10  # the classes c0 to c9 of dashboard.css


@dataclass(frozen=True)
class Band:
    """One name's part of a chart of shares."""

    name: str
    colour: int | str
    share: float  # of all the decisions
    path: str  # in a box of 100 by 100


class Timeline:
    def __init__(self, history: dict[str, Any]) -> None:
        self.history, buckets = history, len(history["times"])
        self.starts = np.arange(0, buckets, math.ceil(buckets / MAX_PERIODS))
        self.decisions = self.merged(history["decisions"])
        begin = history["times"][0]
        end = history["times"][-1] + history["seconds"]
        self.times = [begin, (begin + end) / 2, end]
        self.edges = 100 * np.append(self.starts, buckets) / buckets

    def merged(self, values: Any) -> Floats:
        return np.add.reduceat(np.asarray(values, np.float64), self.starts, axis=-1)

    def mean(self, name: str, weights: Floats) -> tuple[Floats, float]:
        """By period and overall; NaN where there is nothing to average."""
        totals = np.nan_to_num(np.array(self.history[name], np.float64)) * weights
        with np.errstate(invalid="ignore"):
            return self.merged(totals) / self.merged(weights), float(totals.sum() / weights.sum())

    def recent_shares(self, kind: str) -> dict[str, float]:
        """Over the latest periods that hold a tenth of the decisions."""
        late = np.cumsum(self.decisions) > 0.9 * self.decisions.sum()
        names, table = self.traffic(kind)
        return dict(
            zip(names, (table[:, late].sum(axis=1) / self.decisions[late].sum()).tolist(), strict=True)
        )

    def traffic(self, kind: str) -> tuple[list[str], Floats]:
        members = self.history[kind]
        return [str(one["name"]) for one in members], self.merged([one["decisions"] for one in members])

    def bands(self, kind: str, most: int) -> list[Band]:
        """The busiest `most`, from the bottom up, then the rest together."""
        names, table = self.traffic(kind)
        busy = [row for row in np.argsort(-table.sum(axis=1), kind="stable").tolist() if table[row].any()]
        shown, rest = (busy, []) if len(busy) <= most else (busy[: most - 1], busy[most - 1 :])
        parts: list[tuple[str, int | str, Floats]]
        parts = [(names[row], colour, table[row]) for row, colour in zip(shown, colours(shown), strict=True)]
        if rest:
            parts.append((f"{len(rest):,} others", "rest", table[rest].sum(axis=0)))
        bands, bottom = [], np.full(len(self.starts), 100.0)
        for name, colour, decisions in parts:
            top = bottom - 100 * decisions / np.maximum(self.decisions, 1)
            bands.append(
                Band(name, colour, decisions.sum() / self.decisions.sum(), self.columns(top, bottom))
            )
            bottom = top
        return bands

    def columns(self, tops: Floats, bottoms: Floats) -> str:
        """An SVG path of a box for each period that has a height."""
        boxes = zip(self.edges[:-1], self.edges[1:], tops, bottoms, strict=True)
        return "".join(
            f"M{left:.2f} {top:.2f}H{right:.2f}V{bottom:.2f}H{left:.2f}Z"
            for left, right, top, bottom in boxes
            if abs(bottom - top) > 0
        )

    def line(self, heights: list[float | None]) -> str:
        """An SVG path through the periods' middles. It breaks at None; a lone point shows as a dot."""
        middles, steps = (self.edges[:-1] + self.edges[1:]) / 2, []
        for x, y, before in zip(middles, heights, [None, *heights], strict=False):
            if y is not None:
                steps.append(f"M{x:.2f} {y:.2f}h0" if before is None else f"L{x:.2f} {y:.2f}")
        return "".join(steps)


def colours(positions: list[int]) -> list[int]:
    """A member keeps the colour of its position from one look to the next, unless a busier one has it."""
    taken: list[int] = []
    for position in positions:
        taken.append(next(c for step in range(COLOURS) if (c := (position + step) % COLOURS) not in taken))
    return taken
