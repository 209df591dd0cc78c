"""The leaderboard and the verdict, with the user's names and units."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hedgerow import checks
from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.evidence.layout import WEIGHTED_REWARDS, WEIGHTS
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.verdict.allocation import needs
from hedgerow.verdict.bounds import ConfidenceBounds, ratio
from hedgerow.verdict.result import Verdict
from hedgerow.verdict.selection import explain, select

if TYPE_CHECKING:
    import polars as pl

MANY_PENDING = 100  # Fewer are just the requests in flight.


def checked_confidence(confidence: object) -> float:
    return checks.number("confidence", confidence, 0.5, 0.999999)


class Leaderboard:
    """One look at the evidence, which it leaves unchanged.

    `units` holds the user's numbers for the worst and the best reward: (1, 0) shows losses between 0 and 1.
    Experts that are not `running` keep their line on the leaderboard but have no part in the verdict.
    A `remedy` is advice for the user, given while there is no answer.
    """

    def __init__(
        self,
        evidence: Evidence,
        names: Sequence[Hashable],
        *,
        units: tuple[float, float] = (0.0, 1.0),
        confidence: float = 0.95,
        running: Flags | None = None,
        pending: int = 0,
        discarded: int = 0,
        remedy: str = "",
    ) -> None:
        confidence = checked_confidence(confidence)
        self._bounds, self._names, self._confidence = (
            ConfidenceBounds(evidence, 1 - confidence),
            names,
            confidence,
        )
        self._worst, self._span = units[0], units[1] - units[0]
        self._running = np.ones(len(names), bool) if running is None or not running.any() else running
        self._pending, self._discarded, self._remedy = pending, discarded, remedy

    def table(self, incumbent: int | None = None, *, estimators: bool = False) -> "pl.DataFrame":
        """Return a row per expert, best first. `estimators` adds the plain and self-normalised estimates."""
        import polars as pl

        bounds = self._bounds
        columns = {"value": self._worst + self._span * bounds.value}
        columns["lower"], columns["upper"] = self._worst + self._scaled(*bounds.interval)
        columns |= {"effective_rounds": bounds.effective, "rounds": bounds.awake.round().astype(np.int64)}
        if incumbent is not None:
            ends = bounds.lead(incumbent, reverse=True, whole=True), -bounds.lead(incumbent, whole=True)
            columns["difference"] = self._span * bounds.difference(incumbent).clip(*ends) + 0.0
            columns["difference_lower"], columns["difference_upper"] = self._scaled(*ends) + 0.0
        if estimators:
            weighted = self._worst * bounds.sums[WEIGHTS] + self._span * bounds.sums[WEIGHTED_REWARDS]
            columns["ips"] = ratio(weighted, bounds.awake, np.nan)
            columns["snips"] = ratio(weighted, bounds.sums[WEIGHTS], np.nan)
        contender = np.zeros(len(self._names), bool)
        contender[select(bounds, self._running, 0.0).contenders] = True
        frame = pl.DataFrame(
            {"expert": pl.Series(list(self._names), strict=False), **columns, "contender": contender},
            nan_to_null=True,
        )
        # By its estimate alone, a poor expert whose own advice is seldom played can look the best.
        return frame[np.lexsort((-bounds.value, -bounds.interval[0], ~contender))]

    def verdict(self, tolerance: float = 0.0) -> Verdict:
        """Say which expert is best, or within the tolerance of the best, as far as the evidence shows."""
        tolerance = checks.number("tolerance", tolerance, 0)
        span, names = abs(self._span), self._names
        selection = select(self._bounds, self._running, tolerance / span)
        reason = explain(selection, self._bounds, names, span, self._confidence)
        decided = selection.kind in ("winner", "good enough")
        if self._remedy and not decided and len(selection.contenders) > 1 and self._bounds.rounds:
            reason += f" {self._remedy}"
        if self._pending and not decided:
            reason += f" Decisions that await a reward: {self._pending:,}."
            if self._pending > max(self._bounds.rounds, MANY_PENDING):
                reason += " If only successes are reported, report failures too, or shorten the window."
        if self._discarded:
            reason += (
                f" This leaves out {self._discarded:,} discarded decisions, and assumes that whether a "
                "reward goes missing depends neither on the action nor on how it went."
            )
        return Verdict(
            kind=selection.kind,
            expert=names[selection.choice] if decided else None,
            contenders=tuple(names[expert] for expert in selection.contenders),
            shortfall=selection.shortfall * span,
            reason=reason,
            confidence=self._confidence,
            rounds=self._bounds.rounds,
            pending=self._pending,
            discarded=self._discarded,
        )

    def needs(self, tolerance: float = 0.0) -> Floats:
        """Return how much each expert's advice needs to be played for a verdict to come sooner."""
        return needs(self._bounds, self._running, tolerance / abs(self._span))

    def _scaled(self, lower: Floats, upper: Floats) -> Floats:
        return np.sort(self._span * np.array([lower, upper]), axis=0)
