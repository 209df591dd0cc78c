"""Point estimates of values and leads, and the ranking that they give, on the [0, 1] scale of rewards."""

from functools import cached_property

import numpy as np

from hedgerow.kernels.arrays import Flags, Floats, Integers
from hedgerow.kernels.evidence.layout import (
    ABSENT,
    AWAKE,
    EARNED,
    ESTIMATED,
    ESTIMATED_LEAD,
    ESTIMATED_SHARED,
    EXPECTATIONS,
    EXPOSURE,
    LIFT_ROUNDS,
    RECENT_ABSENCE,
    RESIDUAL_SQUARES,
    RESIDUAL_WEIGHTS,
    RESIDUALS,
)
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.evidence.tolerance import TOLERANCE_SPREADS
from hedgerow.verdict.accumulate import expert_sums, lead_sums

ENOUGH_COVERAGE = 0.9  # To be named, an expert must answer this share of what the most complete one does.
CAUTION = 0.5  # A ranking takes this many standard errors off each estimate.
CLEAR_ERROR = 4.0  # An error whose square is this many times its variance is half believed.
TIE = 1e-12


class Estimates:
    """An estimate is NaN where no reward has been seen that bears on it."""

    def __init__(self, evidence: Evidence) -> None:
        totals, sums = evidence.totals[0], expert_sums(evidence)
        self.sums, self.answered, self._evidence = sums, sums[ESTIMATED], evidence
        self.spread = float(totals["auto_tolerance"] / TOLERANCE_SPREADS)
        self.error = ratio(self.spread * np.sqrt(sums[RESIDUAL_SQUARES]), sums[RESIDUAL_WEIGHTS], np.inf)
        correction = _correction(sums, totals["clipped"])
        if totals["has_forecasts"]:
            # A learner's forecasts pool all its plays, so a correction that is within its own noise is shrunk.
            correction *= correction**2 / (
                correction**2 + np.nan_to_num(self.error, posinf=0) ** 2 / 2 + 1e-300
            )
        self.value: Floats = (ratio(sums[EXPECTATIONS], self.answered, np.nan) + correction).clip(0, 1)
        self.coverage = ratio(self.answered, totals["estimated"] - sums[ABSENT], np.nan).clip(0, 1)
        self.lift_rounds = self.answered - (sums[AWAKE] - sums[LIFT_ROUNDS])  # An older format kept no lifts.
        self.current_coverage = np.minimum(self.coverage, 1 - sums[RECENT_ABSENCE])
        self.ever_present: Flags = self.answered >= totals["estimated"] * (1 - 1e-12)

    @cached_property
    def lift(self) -> Floats:
        """How much more the traffic earned than each expert would have, in the rounds that it answered."""
        return np.asarray(ratio(self.sums[EARNED], self.sums[EXPOSURE], np.nan).clip(0, 1) - self.value)

    def difference(self, expert: int) -> Floats:
        """Return each expert's lead over `expert` in the rounds that both answered."""
        result: Floats = self.value - self.value[expert]
        if (apart := ~(self.ever_present & self.ever_present[expert]) & ~np.isnan(result)).any():
            (references, leads), paired = self._pairs, np.full(len(result), np.nan)
            paired[references] = leads[:, expert]
            for row in leads[references == expert]:
                paired = -row
            result[apart] = paired[apart]
        return result

    def nameable(self, running: Flags) -> Flags:
        """Return which of the `running` experts answer often enough to be shipped in place of the others."""
        coverage = np.nan_to_num(self.current_coverage)
        return np.asarray(running & (coverage >= ENOUGH_COVERAGE * coverage[running].max(initial=0)))

    @cached_property
    def order(self) -> Integers:
        """The experts, best first. Where some abstain, each pair is judged on the rounds that the two share."""
        penalty = CAUTION * np.minimum(np.nan_to_num(self.error), 1)
        if self.ever_present.all():
            score = self.value - penalty
        elif len(self._pairs[0]) == len(self.value):
            leads = -np.array([self.difference(expert) for expert in range(len(self.value))])
            leads = np.where(
                np.abs(leads) < TIE,
                self.coverage[:, None] - self.coverage,
                leads + penalty - penalty[:, None],
            )
            score = np.where(np.isnan(self.value), np.nan, np.sign(np.nan_to_num(leads)).sum(axis=1))
        else:
            score = -self.lift - penalty
        return np.lexsort((-self.value, -self.coverage, -score))

    @cached_property
    def _pairs(self) -> tuple[Integers, Floats]:
        """The comparisons' references, and each one's lead over every expert."""
        forward = ~self._evidence.comparisons["reverse"]
        leads = lead_sums(self._evidence)[:, forward]
        means = ratio(leads[ESTIMATED_LEAD], leads[ESTIMATED_SHARED], np.nan).clip(-1, 1)
        return self._evidence.comparisons["reference"][forward], means


def _correction(sums: Floats, clipped: Floats) -> Floats:
    """Return the mean error of the forecasts of each expert's advice.

    Clipping leaves out some of the weight of seldom played advice. That is taken to err as all such plays did,
    as far as their error stands out from their noise.
    """
    usual = ratio(sums[RESIDUALS], sums[RESIDUAL_WEIGHTS], np.nan)
    weight, squares, errors, error_squares = clipped
    if not weight:
        return usual
    rare, plays = errors / weight, weight**2 / squares
    noise = (max(error_squares / weight - rare**2, 0) + error_squares / weight / plays) / plays
    left_out = 1 - ratio(sums[RESIDUAL_WEIGHTS], sums[EXPOSURE] + sums[AWAKE] - sums[LIFT_ROUNDS], 1.0)
    return np.asarray(usual + left_out * (rare - usual) * rare**2 / (rare**2 + CLEAR_ERROR * noise + 1e-300))


def ratio(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    result: Floats = np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)
    return result
