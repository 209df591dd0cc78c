"""Confidence bounds that hold at all times, on the [0, 1] scale of rewards."""

from functools import cached_property

import numpy as np

from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.evidence.boundary import margins
from hedgerow.kernels.evidence.layout import (
    AWAKE,
    GAIN_SQUARES,
    GAINS,
    LEAD,
    LEAD_SQUARES,
    LOSS_SQUARES,
    LOSSES,
    NO_EXPERT,
    SHARED,
    WEIGHT_SQUARES,
    WEIGHTS,
)
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.verdict.accumulate import SPARE_RISK, expert_sums


class ConfidenceBounds:
    """Bounds on values and leads. For each of the two kinds, any is ever wrong with probability at most `risk`."""

    def __init__(self, evidence: Evidence, risk: float) -> None:
        totals = evidence.totals[0]
        self.sums, self.rounds = expert_sums(evidence), int(totals["rounds"])
        self.awake = self.sums[AWAKE]
        self.ever_present = self.awake >= totals["weight"] * (1 - 1e-12)
        self.effective = ratio(self.sums[WEIGHTS] ** 2, self.sums[WEIGHT_SQUARES], 0.0)
        active = (evidence.comparisons["reference"] != NO_EXPERT) & evidence.leads[SHARED].any(axis=1)
        self.comparisons, self._leads = evidence.comparisons[active], evidence.leads[:, active]
        references = self.comparisons["reference"]
        self._whole = self._leads[SHARED, np.arange(len(references)), references] >= self.awake[
            references
        ] * (1 - 1e-12)
        self._risk, self._max_drop = risk, float(totals["max_drop"])
        self._shares = _shares(len(self.awake), int(totals["initial_experts"]))

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        """Each expert's lower and upper bound."""
        return self._interval(self._risk)

    @cached_property
    def value(self) -> Floats:
        """Each expert's estimated value; NaN if nothing that it advised has been played."""
        gains, losses = np.maximum(self.sums[[GAINS, LOSSES]], 0)
        seen = self.sums[WEIGHTS] > 0
        result: Floats = ratio(gains, (gains + losses) * seen, np.nan).clip(*self.interval)
        return result

    def lead(self, expert: int, *, reverse: bool = False, whole: bool = False) -> Floats:
        """Return a lower bound on the lead of `expert` over each expert or, in `reverse`, of each over it.

        `whole` leaves out the comparisons that missed some of their reference's rounds, and so measure something else.
        """
        paired = np.where(self._whole[:, None], self._paired, -1) if whole else self._paired
        lower, upper = self._unpaired
        result: Floats = lower - upper[expert] if reverse else lower[expert] - upper
        references, same_way = self.comparisons["reference"], self.comparisons["reverse"] == reverse
        np.maximum(result, paired[same_way & (references == expert)].max(axis=0, initial=-1), out=result)
        np.maximum.at(result, references[~same_way], paired[~same_way, expert])
        result[expert] = 0
        return result

    def difference(self, expert: int) -> Floats:
        """Return each expert's estimated lead over `expert` in the rounds that both answered, or NaN."""
        result: Floats = self.value - self.value[expert]
        apart = ~(self.ever_present & self.ever_present[expert])
        result[apart] = np.nan
        for comparison in np.flatnonzero(
            (self.comparisons["reference"] == expert) & ~self.comparisons["reverse"]
        ):
            result[apart] = -ratio(self._leads[LEAD, comparison], self._leads[SHARED, comparison], np.nan)[
                apart
            ]
        return result

    def beaten(self, rivals: Flags) -> Floats:
        """Return for each expert a lower bound on how far the best of the `rivals` leads it."""
        lower, upper = self._unpaired
        forward = ~self.comparisons["reverse"]
        result: Floats = np.maximum(
            lower[rivals].max(initial=0) - upper,
            self._paired[forward & rivals[self.comparisons["reference"]]].max(axis=0, initial=-1),
        )
        behind = self._paired[~forward][:, rivals].max(axis=1, initial=-1)
        np.maximum.at(result, self.comparisons["reference"][~forward], behind)
        return result

    @cached_property
    def _unpaired(self) -> tuple[Floats, Floats]:
        """Values can stand in for a comparison only between experts that answered in the very same rounds."""
        lower, upper = self._interval(self._risk / 4)
        return np.where(self.ever_present, lower, 0), np.where(self.ever_present, upper, 1)

    @cached_property
    def _paired(self) -> Floats:
        """The lower bounds on the leads, by comparison and expert."""
        others = 1 - self._shares[self.comparisons["reference"]]
        risks = 3 / 4 * self._risk * np.outer(self.comparisons["risk"] / others, self._shares)
        sums = self._leads[LEAD] - margins(self._leads[LEAD_SQUARES], risks, self._max_drop)
        return np.clip(ratio(sums, self._leads[SHARED], -1.0), -1, 1)

    def _interval(self, risk: float) -> tuple[Floats, Floats]:
        squares = np.maximum(self.sums[[GAIN_SQUARES, LOSS_SQUARES]], 0)
        sums = self.sums[[GAINS, LOSSES]] - margins(squares, risk / 2 * self._shares, self._max_drop)
        gain, loss = np.clip(ratio(sums, self.awake, 0.0), 0, 1)
        # Bounds cross only if the logged probabilities are wrong, or by a chance below the risk.
        return np.minimum(gain, 1 - loss), np.maximum(gain, 1 - loss)


def ratio(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    result: Floats = np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)
    return result


def _shares(experts: int, initial_experts: int) -> Floats:
    """Return each expert's share of the risk. They sum to under 1 however many join."""
    place = np.arange(experts) + 1.0
    late = SPARE_RISK * initial_experts / (np.maximum(place - 1, 1) * place)
    return np.where(place <= initial_experts, (1 - SPARE_RISK) / initial_experts, late)
