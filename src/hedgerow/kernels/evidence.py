"""Running sums from which each expert's value, and its lead over others, can be bounded at any time.

Rewards lie in [0, 1], and rounds come in the order of their decisions. `hedgerow.verdict` makes and reads it.
"""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from hedgerow.kernels import plan
from hedgerow.kernels.advice import ASLEEP, PLAIN, SOFT, Advice
from hedgerow.kernels.arrays import Floats, Integers, Picks, Records, fill
from hedgerow.kernels.intake import INVALID, take_advice
from hedgerow.kernels.jit import compiled, entry, kernel
from hedgerow.kernels.tallies import (
    AWAKE,
    FORECAST,
    GAIN,
    GAIN_SQUARES,
    GAINS,
    LEAD,
    LEAD_SQUARES,
    LOSS,
    LOSS_SQUARES,
    LOSSES,
    NOBODY,
    SHARED,
    WEIGHT_SQUARES,
    WEIGHTED_REWARDS,
    WEIGHTS,
    WORK,
)

FEW = 32  # up to this many experts, comparing every pair is cheap
PENDING = -1.0  # in place of a reward that is not known yet: every limit then takes its worst case


class Outcome(NamedTuple):
    """What was played and how it went."""

    action: int
    probability: float
    reward: float  # or PENDING
    weight: float  # how many rounds this one stands for: above 1 in a log that was thinned at random
    chances: Floats  # [K] at most each action's probability, known before the draw; or empty


@compiled
class Evidence(NamedTuple):
    """The sums for N experts and K actions, laid out as `tallies` says."""

    totals: Records  # [1]
    experts: Floats  # [LINES, N]
    duels: Records  # [D]
    leads: Floats  # [D, 3, N]
    actions: Floats  # [2, K] scratch: this round's gain and loss

    def copy(self) -> "Evidence":
        return Evidence(*(array.copy() for array in self))

    def observe(self, advice: Advice, action: int, probability: float, reward: float) -> None:
        """Count the next round, when only the played action's probability is known."""
        self.record(advice, Outcome(action, probability, reward, 1.0, self.actions[0, :0]), 0)

    def record(self, advice: Advice, outcome: Outcome, ahead: int) -> None:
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
            _count_arm(totals, self.experts, outcome)
            return
        _estimate_actions(totals, outcome, self.actions[0], self.actions[1])
        _count_experts(self.experts, self.actions, advice, outcome)
        for d in range(len(self.duels)):
            anchor = self.duels[d]["anchor"]
            if anchor != NOBODY and advice.picks[anchor] != ASLEEP:
                _count_duel(self, d, advice, outcome.weight)


@kernel
def _surprises(totals: Any, outcome: Outcome, gain: float, loss: float) -> tuple[float, float]:
    """What the played action adds to its baselines `gain` and `loss`.

    Lowering an estimate is always safe, so a freak weight, which would widen the limits for good, is capped.
    """
    inverse = 1 / outcome.probability
    totals["energy"] += min(inverse * inverse, 16 * totals["energy"])
    cap = math.sqrt(totals["energy"]) / 2
    worst, best = (0.0, 1.0) if outcome.reward == PENDING else (outcome.reward, outcome.reward)
    return min((worst - gain) / outcome.probability, cap), min((1 - best - loss) / outcome.probability, cap)


@kernel
def _estimate_actions(totals: Any, outcome: Outcome, gains: Floats, losses: Floats) -> None:
    """Each action's baseline, cut down where its chance is small so that no estimate can fall far."""
    fill(gains, 0.0)
    fill(losses, 0.0)
    gate, baselines, fall = totals["gate"][0], totals["baselines"][0], 0.0
    for a in range(len(outcome.chances)):
        chance = outcome.chances[a]
        if chance > 0:
            baseline = baselines[plan.band(chance)]
            gains[a], losses[a] = min(baseline, gate * chance), min(1 - baseline, gate * chance)
            fall = max(fall, max(gains[a], losses[a]) * (1 / chance - 1))
    totals["depth"] = max(totals["depth"], outcome.weight * (1 + fall))
    gain, loss = _surprises(totals, outcome, gains[outcome.action], losses[outcome.action])
    gains[outcome.action] += gain
    losses[outcome.action] += loss


@kernel
def _count_arm(totals: Any, experts: Floats, outcome: Outcome) -> None:
    """A round without experts in O(1): all unplayed arms are due the same, so that is noted once."""
    arm, weight, mean = outcome.action, outcome.weight, totals["mean"][0]
    gain, loss = _surprises(totals, outcome, 0.0, 0.0)
    totals["owed"][0] += weight
    totals["owed"][1] += (weight * mean) ** 2
    totals["owed"][2] += (weight * (1 - mean)) ** 2
    experts[GAINS, arm] += weight * gain
    experts[LOSSES, arm] += weight * loss
    experts[GAIN_SQUARES, arm] += weight**2 * gain * (gain - 2 * mean)
    experts[LOSS_SQUARES, arm] += weight**2 * loss * (loss - 2 * (1 - mean))
    if outcome.reward != PENDING:
        ratio = weight / outcome.probability
        experts[WEIGHTS, arm] += ratio
        experts[WEIGHT_SQUARES, arm] += ratio * ratio
        experts[WEIGHTED_REWARDS, arm] += ratio * outcome.reward


@kernel
def _count_experts(experts: Floats, actions: Floats, advice: Advice, outcome: Outcome) -> None:
    picks, weight, forecast = advice.picks, outcome.weight, experts[FORECAST]
    for side in range(2):
        estimates, sums, squares = (
            experts[GAIN + side],
            experts[GAINS + 2 * side],
            experts[GAIN_SQUARES + 2 * side],
        )
        advice.expect(actions[side], 0.0, estimates)
        for i in range(len(picks)):
            miss = estimates[i] - (side + (1 - 2 * side) * forecast[i])
            sums[i] += weight * estimates[i]
            squares[i] += (weight * weight if picks[i] != ASLEEP else 0.0) * miss * miss
    awake = experts[AWAKE]
    for i in range(len(picks)):
        awake[i] += weight if picks[i] != ASLEEP else 0.0
    if outcome.reward != PENDING:
        backing, inverse = experts[WORK], weight / outcome.probability
        weights, squares, rewards = experts[WEIGHTS], experts[WEIGHT_SQUARES], experts[WEIGHTED_REWARDS]
        advice.backing(outcome.action, 0.0, backing)
        for i in range(len(picks)):
            ratio = backing[i] * inverse
            weights[i] += ratio
            squares[i] += ratio * ratio
            rewards[i] += ratio * outcome.reward


@kernel
def _count_duel(evidence: Evidence, d: int, advice: Advice, weight: float) -> None:
    """A lead is one expert's gain plus the other's loss, less 1, without the advice they have in common."""
    picks, anchor, side = advice.picks, evidence.duels[d]["anchor"], int(evidence.duels[d]["reverse"])
    own, others = evidence.experts[GAIN + side, anchor] - 1, evidence.experts[LOSS - side]
    shared, leads, squares = (
        evidence.leads[d, SHARED],
        evidence.leads[d, LEAD],
        evidence.leads[d, LEAD_SQUARES],
    )
    pick = picks[anchor]
    if advice.form == SOFT:
        others, pick = evidence.experts[WORK], ASLEEP
        _without_overlap(evidence.experts[LOSS - side], evidence.actions, advice.shares, anchor, others)
    for i in range(len(picks)):
        both = weight if picks[i] != ASLEEP else 0.0
        lead = (both if picks[i] != pick else 0.0) * (own + others[i])
        shared[i] += both
        leads[i] += lead
        squares[i] += lead * lead


@kernel
def _without_overlap(estimates: Floats, actions: Floats, shares: Floats, anchor: int, out: Floats) -> None:
    for i in range(shares.shape[1]):
        out[i] = estimates[i]
    for a in range(len(shares)):
        row, own, excess = shares[a], shares[a, anchor], actions[0, a] + actions[1, a] - 1
        if own > 0 and excess != 0:
            for i in range(len(row)):
                out[i] -= excess * (row[i] if row[i] < own else own)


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
        outcome = Outcome(actions[t], probabilities[t], rewards[t], weights[t], chances[t % len(chances)])
        evidence.record(Advice(form, picks, shares), outcome, 0)
    return len(given)
