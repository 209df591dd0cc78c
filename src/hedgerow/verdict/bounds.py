"""Confidence bounds on all the rounds so far, on the [0, 1] scale of rewards."""

from functools import cached_property
from statistics import NormalDist

import numpy as np

from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.evidence.boundary import margins
from hedgerow.kernels.evidence.layout import (
    AWAKE,
    GAIN_SQUARES,
    GAINS,
    LEAD,
    LEAD_SQUARES,
    LIFT_ROUNDS,
    LIFT_SQUARES,
    LIFTS,
    LOSS_SQUARES,
    LOSSES,
    RESIDUAL_SQUARES,
    RESIDUAL_WEIGHTS,
    SHARED,
    SHORTFALL_SQUARES,
    SHORTFALLS,
    WEIGHT_SQUARES,
    WEIGHTS,
)
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.verdict.accumulate import expert_sums, risk_shares
from hedgerow.verdict.estimates import ratio
from hedgerow.verdict.missing import bias_of

PAIRED_RISK = 0.75  # Paired leads have this share of the risk, and comparisons of two values have the rest.


class ConfidenceBounds:
    """Bounds on values and leads. For each of the two kinds, any is ever wrong with probability at most `risk`.

    They are widened by any bias that missing rewards may have caused.
    """

    def __init__(self, evidence: Evidence, risk: float) -> None:
        totals = evidence.totals[0]
        self.sums, self.rounds = expert_sums(evidence), int(totals["rounds"])
        self.awake, self.risk = self.sums[AWAKE], risk
        self.ever_present = self.awake >= totals["weight"] * (1 - 1e-12)
        self.effective = ratio(self.sums[WEIGHTS] ** 2, self.sums[WEIGHT_SQUARES], 0.0)
        self.bias = bias_of(
            evidence, ratio(self.sums[RESIDUAL_WEIGHTS] ** 2, self.sums[RESIDUAL_SQUARES], 0.0)
        )
        active = evidence.leads[SHARED].any(axis=1)
        self.comparisons, self._leads = evidence.comparisons[active], evidence.leads[:, active]
        self._totals = totals
        self._shares = risk_shares(len(self.awake), int(totals["initial_experts"]))

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        """Each expert's lower and upper bound. Bounds that cross say nothing, and become the whole range."""
        lower, upper = self._shown
        return np.where(self.crossed, 0, lower), np.where(self.crossed, 1, upper)

    @cached_property
    def crossed(self) -> Flags:
        """Which experts' bounds cross. That takes wrong probabilities, uneven losses, or a chance below the risk."""
        return self._shown[0] > self._shown[1]

    def lead(self, expert: int, *, reverse: bool = False) -> Floats:
        """Return a lower bound on the lead of `expert` over each expert or, in `reverse`, of each over it."""
        return self._lead(expert, reverse, self._unpaired, self._paired)

    def support(self, expert: int, share: float) -> Floats:
        """Return `lead` at a `share` of the risk, for claims that need the bounds on all the rivals to hold."""
        references, reverse = self.comparisons["reference"], self.comparisons["reverse"]
        own, paired = (references == expert) & ~reverse, np.full(self._leads[LEAD].shape, -1.0)
        paired[own] = self._bound_leads(own, share * PAIRED_RISK * self.comparisons["risk"][own, None])
        return self._lead(expert, False, self._among_present(share * (1 - PAIRED_RISK)), paired)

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
        return result - self.bias.size

    def lift(self, expert: int) -> tuple[float, float]:
        """Return bounds on how much more the traffic earned than this one expert would have."""
        sums, totals = self.sums[:, expert], self._totals
        ways = [(sums[[LIFTS, SHORTFALLS, LIFT_SQUARES, SHORTFALL_SQUARES]], totals["max_drop"])]
        if expert == totals["incumbent"]:
            ways.append((totals["holdout_lifts"], max(totals["holdout_drop"], 1)))
        share = np.array(0.5 / len(ways))
        best = np.max([lifts[:2] - self._margins(lifts[2:], share, drop) for lifts, drop in ways], axis=0)
        means = ratio(best, sums[[LIFT_ROUNDS] * 2], -1.0)
        lower, below = (means - self.bias.size[expert]).clip(-1, 1).tolist()
        return (lower, -below) if lower <= -below else (-1.0, 1.0)

    def never_together(self, expert: int) -> Flags:
        """Return which experts are known to have answered, but never in a round in which this one did."""
        own = self._leads[SHARED, self.comparisons["reference"] == expert]
        return np.asarray((own == 0).any(axis=0) & (self.awake > 0))

    def _margins(self, squares: Floats, shares: Floats, max_drop: float = 0.0) -> Floats:
        """Return the margins of sums whose terms have these `squares`, each at its share of the risk."""
        return margins(np.maximum(squares, 0), self.risk * shares, max_drop or self._totals["max_drop"])

    def _lead(self, expert: int, reverse: bool, values: tuple[Floats, Floats], paired: Floats) -> Floats:
        lower, upper = values
        result: Floats = lower - upper[expert] if reverse else lower[expert] - upper
        references, same_way = self.comparisons["reference"], self.comparisons["reverse"] == reverse
        np.maximum(result, paired[same_way & (references == expert)].max(axis=0, initial=-1), out=result)
        np.maximum.at(result, references[~same_way], paired[~same_way, expert])
        result = np.maximum(result - (self.bias.size[expert] if reverse else self.bias.size), -1)
        result[expert] = 0
        return result

    @cached_property
    def _shown(self) -> tuple[Floats, Floats]:
        lower, upper = self._interval(self._shares)
        return np.maximum(lower - self.bias.hidden, 0), np.minimum(upper + self.bias.hidden, 1)

    @cached_property
    def _unpaired(self) -> tuple[Floats, Floats]:
        return self._among_present(1 - PAIRED_RISK)

    def _among_present(self, share: float) -> tuple[Floats, Floats]:
        """Values can stand in for a comparison only between experts that answered in the very same rounds."""
        lower, upper = self._interval(share * self._shares)
        return np.where(self.ever_present, lower, 0), np.where(self.ever_present, upper, 1)

    @cached_property
    def _paired(self) -> Floats:
        """The lower bounds on the leads, by comparison and expert."""
        others = 1 - self._shares[self.comparisons["reference"]]
        shares = PAIRED_RISK * np.outer(self.comparisons["risk"] / others, self._shares)
        return self._bound_leads(slice(None), shares)

    def _bound_leads(self, rows: Flags | slice, shares: Floats) -> Floats:
        leads = self._leads[:, rows]
        return ratio(leads[LEAD] - self._margins(leads[LEAD_SQUARES], shares), leads[SHARED], -1.0).clip(
            -1, 1
        )

    def _interval(self, shares: Floats) -> tuple[Floats, Floats]:
        sums = self.sums[[GAINS, LOSSES]] - self._margins(self.sums[[GAIN_SQUARES, LOSS_SQUARES]], shares / 2)
        gain, loss = ratio(sums, self.awake, 0.0).clip(0, 1)
        return gain, 1 - loss


class FixedSampleBounds(ConfidenceBounds):
    """Ordinary normal bounds, for one look. Each interval that is shown holds by itself, and only approximately."""

    def _margins(self, squares: Floats, shares: Floats, max_drop: float = 0.0) -> Floats:
        risks, places = np.unique(self.risk * shares, return_inverse=True)
        quantiles = np.array([-NormalDist().inv_cdf(risk) for risk in risks])[places].reshape(shares.shape)
        return np.asarray(quantiles * np.sqrt(np.maximum(squares, 0)))

    @cached_property
    def _shown(self) -> tuple[Floats, Floats]:
        return self._interval(np.ones(1))

    def lead(self, expert: int, *, reverse: bool = False) -> Floats:
        return self._lead(expert, reverse, self._unpaired, self._bound_leads(slice(None), np.array(0.5)))
