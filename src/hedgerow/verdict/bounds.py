"""From sums to limits that hold at all times, on the [0, 1] scale of rewards."""

from functools import cached_property

import numpy as np

from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.evidence.boundary import margins
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.evidence.tallies import (
    AWAKE,
    GAIN_SQUARES,
    GAINS,
    LEAD,
    LEAD_SQUARES,
    LOSS_SQUARES,
    LOSSES,
    NOBODY,
    SHARED,
    WEIGHT_SQUARES,
    WEIGHTS,
)
from hedgerow.verdict.accumulate import RESERVE, settled


class ConfidenceBounds:
    """The chance that any limit on a value is ever wrong is at most `risk`, and so it is for leads."""

    def __init__(self, evidence: Evidence, risk: float) -> None:
        totals = evidence.totals[0]
        self.sums, self.rounds = settled(evidence), int(totals["rounds"])
        self.awake = self.sums[AWAKE]
        self.ever_present = self.awake >= totals["weight"] * (1 - 1e-12)
        self.effective = ratio(self.sums[WEIGHTS] ** 2, self.sums[WEIGHT_SQUARES], 0.0)
        active = (evidence.duels["anchor"] != NOBODY) & evidence.leads[SHARED].any(axis=1)
        self.duels, self._leads = evidence.duels[active], evidence.leads[:, active]
        anchors = self.duels["anchor"]
        self._whole = self._leads[SHARED, np.arange(len(anchors)), anchors] >= self.awake[anchors] * (
            1 - 1e-12
        )
        self._risk, self._depth = risk, float(totals["depth"])
        self._shares = _shares(len(self.awake), int(totals["founders"]))

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        """Each expert's lower and upper limit."""
        return self._interval(self._risk)

    @cached_property
    def value(self) -> Floats:
        """Each expert's estimated value; NaN if nothing that it advised has been played."""
        gains, losses = np.maximum(self.sums[[GAINS, LOSSES]], 0)
        seen = self.sums[WEIGHTS] > 0
        result: Floats = ratio(gains, (gains + losses) * seen, np.nan).clip(*self.interval)
        return result

    def lead(self, expert: int, *, reverse: bool = False, whole: bool = False) -> Floats:
        """A lower limit on the lead of `expert` over each expert or, in `reverse`, of each over it.

        `whole` leaves out the duels that missed some of their anchor's rounds, and so measure something else.
        """
        paired = np.where(self._whole[:, None], self._paired, -1) if whole else self._paired
        lower, upper = self._unpaired
        result: Floats = lower - upper[expert] if reverse else lower[expert] - upper
        anchors, same_way = self.duels["anchor"], self.duels["reverse"] == reverse
        np.maximum(result, paired[same_way & (anchors == expert)].max(axis=0, initial=-1), out=result)
        np.maximum.at(result, anchors[~same_way], paired[~same_way, expert])
        result[expert] = 0
        return result

    def difference(self, expert: int) -> Floats:
        """Each expert's estimated lead over `expert`, in the rounds where both answered; NaN if unknown."""
        result: Floats = self.value - self.value[expert]
        apart = ~(self.ever_present & self.ever_present[expert])
        result[apart] = np.nan
        for duel in np.flatnonzero((self.duels["anchor"] == expert) & ~self.duels["reverse"]):
            result[apart] = -ratio(self._leads[LEAD, duel], self._leads[SHARED, duel], np.nan)[apart]
        return result

    def beaten(self, rivals: Flags) -> Floats:
        """For each expert, a lower limit on how far the best of the `rivals` leads it."""
        lower, upper = self._unpaired
        forward = ~self.duels["reverse"]
        result: Floats = np.maximum(
            lower[rivals].max(initial=0) - upper,
            self._paired[forward & rivals[self.duels["anchor"]]].max(axis=0, initial=-1),
        )
        behind = self._paired[~forward][:, rivals].max(axis=1, initial=-1)
        np.maximum.at(result, self.duels["anchor"][~forward], behind)
        return result

    @cached_property
    def _unpaired(self) -> tuple[Floats, Floats]:
        """Values can stand in for a duel only between experts that answered in the very same rounds."""
        lower, upper = self._interval(self._risk / 4)
        return np.where(self.ever_present, lower, 0), np.where(self.ever_present, upper, 1)

    @cached_property
    def _paired(self) -> Floats:
        """[duel, expert] lower limits."""
        others = 1 - self._shares[self.duels["anchor"]]
        risks = 3 / 4 * self._risk * np.outer(self.duels["risk"] / others, self._shares)
        sums = self._leads[LEAD] - margins(self._leads[LEAD_SQUARES], risks, self._depth)
        return np.clip(ratio(sums, self._leads[SHARED], -1.0), -1, 1)

    def _interval(self, risk: float) -> tuple[Floats, Floats]:
        squares = np.maximum(self.sums[[GAIN_SQUARES, LOSS_SQUARES]], 0)
        sums = self.sums[[GAINS, LOSSES]] - margins(squares, risk / 2 * self._shares, self._depth)
        gain, loss = np.clip(ratio(sums, self.awake, 0.0), 0, 1)
        # ConfidenceBounds cross only if the logged probabilities are wrong, or by a chance below the risk.
        return np.minimum(gain, 1 - loss), np.maximum(gain, 1 - loss)


def ratio(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    result: Floats = np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)
    return result


def _shares(experts: int, founders: int) -> Floats:
    """Each expert's share of the risk. They sum to under 1 however many join."""
    place = np.arange(experts) + 1.0
    late = RESERVE * founders / (np.maximum(place - 1, 1) * place)
    return np.where(place <= founders, (1 - RESERVE) / founders, late)
