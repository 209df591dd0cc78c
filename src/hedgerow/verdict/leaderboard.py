"""The leaderboard, the verdict and the lift, with the user's names and units."""

import math
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np

from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.evidence.layout import WEIGHTED_REWARDS, WEIGHTS
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.evidence.tolerance import tolerance_of
from hedgerow.verdict.allocation import more_rounds
from hedgerow.verdict.circumstances import Circumstances
from hedgerow.verdict.estimates import ratio
from hedgerow.verdict.result import NO_INCUMBENT, Amount, Lift, Verdict
from hedgerow.verdict.selection import Standings
from hedgerow.verdict.settings import checked_confidence, checked_tolerance
from hedgerow.verdict.wording import Wording

if TYPE_CHECKING:
    import polars as pl

UNKNOWN = Circumstances()


class Leaderboard:
    """One look at the evidence, which it leaves unchanged.

    `units` holds the user's numbers for the worst and the best reward: (1, 0) shows losses between 0 and 1.
    Experts that are not `running` keep their line on the leaderboard but have no part in the verdict.
    """

    def __init__(
        self,
        evidence: Evidence,
        names: Sequence[Hashable],
        *,
        units: tuple[float, float] = (0.0, 1.0),
        confidence: float = 0.95,
        running: Flags | None = None,
        circumstances: Circumstances = UNKNOWN,
        fixed_sample: bool = False,
    ) -> None:
        self._names, self._confidence, self._totals = (
            names,
            checked_confidence(confidence),
            evidence.totals[0],
        )
        self._worst, self._span = units[0], units[1] - units[0]
        running = np.ones(len(names), bool) if running is None or not running.any() else running
        self._standings = Standings(
            evidence, 1 - self._confidence, running, is_live=circumstances.is_live, fixed_sample=fixed_sample
        )
        self._words = Wording(self._standings, names, abs(self._span), circumstances)

    def table(self, incumbent: int | None = None, *, estimators: bool = False) -> "pl.DataFrame":
        """Return a row per expert, best first. `estimators` adds the plain and self-normalised estimates."""
        import polars as pl

        bounds, estimates = self._standings.bounds, self._standings.estimates
        columns = {"value": self._worst + self._span * estimates.value.clip(*bounds.interval)}
        columns["lower"], columns["upper"] = self._worst + self._scaled(*bounds.interval)
        columns |= {"effective_rounds": bounds.effective, "rounds": bounds.awake.round().astype(np.int64)}
        if incumbent is not None:
            ends = bounds.lead(incumbent, reverse=True), -bounds.lead(incumbent)
            ends = np.where(ends[0] > ends[1], -1, ends[0]), np.where(ends[0] > ends[1], 1, ends[1])
            columns["difference"] = self._span * estimates.difference(incumbent).clip(*ends) + 0.0
            columns["difference_lower"], columns["difference_upper"] = self._scaled(*ends) + 0.0
        if estimators:
            weighted = self._worst * bounds.sums[WEIGHTS] + self._span * bounds.sums[WEIGHTED_REWARDS]
            columns["ips"] = ratio(weighted, bounds.awake, np.nan)
            columns["snips"] = ratio(weighted, bounds.sums[WEIGHTS], np.nan)
        contender = np.isin(range(len(self._names)), self._standings.select(0.0).contenders)
        columns |= {"contender": contender, "coverage": estimates.coverage}
        frame = pl.DataFrame(
            {"expert": pl.Series(list(self._names), strict=False), **columns}, nan_to_null=True
        )
        return frame[estimates.order[np.argsort(~contender[estimates.order], kind="stable")]]

    def verdict(self, tolerance: Amount = "auto", incumbent: int | None = None) -> Verdict:
        """Say which expert is best, or within the tolerance of the best, as far as the evidence shows."""
        tolerance, span, names = checked_tolerance(tolerance), abs(self._span), self._names
        scaled = float(self._totals["auto_tolerance"]) if tolerance == "auto" else tolerance / span
        selection, given = self._standings.select(scaled), self._words.given
        reached, date, more = None, None, math.inf
        if selection.is_decided:
            word, reached, date = self._reached(selection.choice, scaled)
            when = f", {word} round {reached:,}{f' on {date[:10]}' if date else ''}" * given.is_live
            reason = self._words.decided(selection, scaled, incumbent, when)
        else:
            more = math.inf if given.could_explore else more_rounds(self._standings, scaled)
            pace = (self._totals["time"] - self._totals["first_time"]) / max(self._totals["rounds"], 1)
            reason = self._words.undecided(selection, scaled, incumbent, more, pace and more * pace)
        return Verdict(
            kind=selection.kind,
            expert=names[selection.choice] if selection.is_decided else None,
            contenders=tuple(names[expert] for expert in selection.contenders),
            shortfall=selection.shortfall * span,
            reason=reason,
            confidence=self._confidence,
            rounds=self._standings.bounds.rounds,
            pending=given.pending,
            discarded=given.discarded,
            tolerance=scaled * span if tolerance == "auto" else tolerance,
            reached=reached,
            date=date,
            more_rounds=math.ceil(more) if more < 1e18 else None,
        )

    def lift(self, incumbent: int | None) -> Lift:
        """Say what the traffic earned over following the incumbent, in the rounds that the incumbent answered."""
        if incumbent is None:
            raise InputError(NO_INCUMBENT)
        estimates, span = self._standings.estimates, abs(self._span)
        (lower, upper), rounds = (
            self._standings.bounds.lift(incumbent),
            round(estimates.lift_rounds[incumbent]),
        )
        mean = float(estimates.lift[incumbent].clip(lower, upper))
        known = None if math.isnan(mean) else mean * span
        return Lift(
            incumbent=self._names[incumbent],
            mean=known,
            lower=lower * span,
            upper=upper * span,
            total=known and known * rounds,
            rounds=rounds,
            confidence=self._confidence,
            reason=self._words.lift(incumbent, mean, lower, upper, rounds),
        )

    def _reached(self, expert: int, tolerance: float) -> tuple[str, int, str | None]:
        """Return "since", and the round and the date on which the trial ruled out the expert's last rival.

        If it has not, or if it aimed at other settings, return "as of" and the latest round.
        """
        totals, standings = self._totals, self._standings
        word, round, time = "as of", totals["rounds"], totals["time"]
        rivals, trial = standings.limits(expert) < np.inf, standings.trial_of(expert)
        is_aim = math.isclose(tolerance, tolerance_of(totals)) and standings.bounds.risk == totals["risk"]
        if is_aim and trial and trial.cleared[rivals].all():
            word, round, time = "since", trial.cleared[rivals].max(), trial.cleared_time[rivals].max()
        # A clock of the user's own need not count from 1970.
        date = datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds") if 1e9 < time < 1e10 else None
        return word, int(round), date

    def _scaled(self, lower: Floats, upper: Floats) -> Floats:
        return np.sort(self._span * np.array([lower, upper]), axis=0)
