"""Running sums from which each expert's value, and its lead over others, can be bounded at any time.

Rewards lie in [0, 1], and rounds come in the order of their decisions. `hedgerow.verdict` makes and reads it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.advice import PLAIN, Advice
from hedgerow.kernels.arrays import Floats, Integers, Picks, Records, State
from hedgerow.kernels.compiler.jit import compiled, entry
from hedgerow.kernels.evidence import plan
from hedgerow.kernels.evidence.layout import COMPARISON, LEAD, LEAD_SQUARES, SAVED_LINES, SHARED, WORK
from hedgerow.kernels.evidence.scoring import (
    PENDING,
    Observation,
    count_arm,
    count_comparisons,
    count_experts,
    estimate_actions,
)
from hedgerow.kernels.validate import INVALID, take_advice

FEW_EXPERTS = 32  # Up to this many experts, comparing every pair is cheap.


@compiled
class Evidence(NamedTuple):
    """The sums for N experts and K actions, laid out as `layout` says."""

    totals: Records  # [1]
    experts: Floats  # [LINES, N]
    comparisons: Records  # [D]
    leads: Floats  # [3, D, N]
    actions: Floats  # [ACTION_LINES, K]

    def copy(self) -> "Evidence":
        return Evidence(*(array.copy() for array in self))

    def with_comparisons(self, count: int) -> "Evidence":
        """Return this evidence with `count` empty comparisons, for saved ones to be loaded into."""
        leads = np.zeros((3, count, self.experts.shape[1]))
        return self._replace(comparisons=np.zeros(count, COMPARISON), leads=leads)

    def record(self, advice: Advice, observation: Observation, ahead: int) -> None:
        """Count the next round. `ahead` decisions were made after it before it and all earlier ones closed."""
        totals = self.totals[0]
        if totals["rounds"] >= totals["next_plan"]:
            plan.adopt(totals, self.experts, self.comparisons, self.leads)
            plan.prepare_next(totals, self.experts, self.comparisons, ahead)
        totals["rounds"] += 1
        totals["weight"] += observation.weight
        totals["max_drop"] = max(totals["max_drop"], observation.weight)
        if observation.reward != PENDING:
            known = observation.distribution
            band = plan.band(known[observation.action] if len(known) else observation.probability)
            totals["band_plays"][band] += 1
            totals["band_rewards"][band] += observation.reward
        if advice.form == PLAIN and len(advice.picks) > FEW_EXPERTS:
            count_arm(totals, self.experts, observation)
        else:
            estimate_actions(totals, observation, self.actions)
            count_experts(self.experts, self.actions, advice, observation)
            count_comparisons(
                self.experts, self.actions, self.comparisons, self.leads, advice, observation.weight
            )

    def export_state(self) -> State:
        experts = {name: self.experts[line] for name, line in SAVED_LINES.items()}
        leads = {"shared": self.leads[SHARED], "sums": self.leads[LEAD], "squares": self.leads[LEAD_SQUARES]}
        parts = {"totals": self.totals, "experts": experts, "comparisons": self.comparisons, "leads": leads}
        return {"kind": "evidence", "version": 1, **parts}


@entry
def observe_many(
    evidence: Evidence,
    given: NDArray[Any],
    actions: Integers,
    probabilities: Floats,
    rewards: Floats,
    weights: Floats,
    distribution: Floats,
    picks: Picks,
    shares: Floats,
) -> int:
    """Count rounds with advice [B, N] or [B, N, K]. Return how many came before any invalid advice."""
    for t in range(len(given)):
        form = take_advice(given[t], evidence.actions.shape[1], picks, shares, evidence.experts[WORK])
        if form == INVALID:
            return t
        observation = Observation(
            actions[t], probabilities[t], rewards[t], weights[t], distribution[t % len(distribution)]
        )
        evidence.record(Advice(form, picks, shares), observation, 0)
    return len(given)
