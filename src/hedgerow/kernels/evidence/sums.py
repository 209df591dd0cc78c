"""Running sums from which each expert's value, and its lead over others, can be bounded at any time.

Rewards lie in [0, 1], and rounds come in the order of their decisions. `hedgerow.verdict` makes and reads it.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from hedgerow.kernels.advice import PLAIN, Advice
from hedgerow.kernels.arrays import Floats, Integers, Picks, Records
from hedgerow.kernels.compiler.jit import compiled, entry
from hedgerow.kernels.evidence import plan
from hedgerow.kernels.evidence.scoring import (
    PENDING,
    Observation,
    count_arm,
    count_duels,
    count_experts,
    estimate_actions,
)
from hedgerow.kernels.evidence.tallies import (
    WORK,
)
from hedgerow.kernels.validate import INVALID, take_advice

FEW = 32  # up to this many experts, comparing every pair is cheap


@compiled
class Evidence(NamedTuple):
    """The sums for N experts and K actions, laid out as `tallies` says."""

    totals: Records  # [1]
    experts: Floats  # [LINES, N]
    duels: Records  # [D]
    leads: Floats  # [3, D, N]
    actions: Floats  # [ACTION_LINES, K]

    def copy(self) -> "Evidence":
        return Evidence(*(array.copy() for array in self))

    def observe(self, advice: Advice, action: int, probability: float, reward: float) -> None:
        """Count the next round, when only the played action's probability is known."""
        self.record(advice, Observation(action, probability, reward, 1.0, self.actions[0, :0]), 0)

    def record(self, advice: Advice, outcome: Observation, ahead: int) -> None:
        """Count the next round. `ahead` decisions were made after it before it and all earlier ones closed."""
        totals = self.totals[0]
        if totals["rounds"] >= totals["switch"]:
            plan.adopt(totals, self.experts, self.duels, self.leads)
            plan.draw_up(totals, self.experts, self.duels, ahead)
        totals["rounds"] += 1
        totals["weight"] += outcome.weight
        totals["depth"] = max(totals["depth"], outcome.weight)
        if outcome.reward != PENDING:
            band = plan.band(outcome.chances[outcome.action] if len(outcome.chances) else outcome.probability)
            totals["band_plays"][band] += 1
            totals["band_rewards"][band] += outcome.reward
        if advice.form == PLAIN and len(advice.picks) > FEW:
            count_arm(totals, self.experts, outcome)
        else:
            estimate_actions(totals, outcome, self.actions)
            count_experts(self.experts, self.actions, advice, outcome)
            count_duels(self.experts, self.actions, self.duels, self.leads, advice, outcome.weight)


@entry
def observe_many(
    evidence: Evidence,
    given: NDArray[Any],
    actions: Integers,
    probabilities: Floats,
    rewards: Floats,
    weights: Floats,
    chances: Floats,
    picks: Picks,
    shares: Floats,
) -> int:
    """Count rounds with advice [B, N] or [B, N, K]; how many, which is under B if some advice is invalid."""
    for t in range(len(given)):
        form = take_advice(given[t], evidence.actions.shape[1], picks, shares, evidence.experts[WORK])
        if form == INVALID:
            return t
        outcome = Observation(actions[t], probabilities[t], rewards[t], weights[t], chances[t % len(chances)])
        evidence.record(Advice(form, picks, shares), outcome, 0)
    return len(given)
