"""One round's estimates, and how they are added to the sums in `Evidence`."""

import math
from typing import Any, NamedTuple

from hedgerow.kernels.advice import ASLEEP, SOFT, Advice
from hedgerow.kernels.arrays import Floats, Records, copy, fill
from hedgerow.kernels.compiler.jit import kernel
from hedgerow.kernels.evidence import plan
from hedgerow.kernels.evidence.tallies import (
    AWAKE,
    CAPS,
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

PENDING = -1.0  # in place of a reward that is not known yet: every limit then takes its worst case


class Observation(NamedTuple):
    """What was played and how it went."""

    action: int
    probability: float
    reward: float  # or PENDING
    weight: float  # how many rounds this one stands for: above 1 in a log that was thinned at random
    chances: Floats  # [K] at most each action's probability, known before the draw; or empty


@kernel
def _surprises(totals: Any, outcome: Observation, gain: float, loss: float) -> tuple[float, float]:
    """What the played action adds to its baselines `gain` and `loss`.

    Lowering an estimate is always safe, so a freak weight, which would widen the limits for good, is capped.
    """
    inverse = 1 / outcome.probability
    totals["energy"] += min(inverse * inverse, 16 * totals["energy"])
    cap = math.sqrt(totals["energy"]) / 2
    worst, best = (0.0, 1.0) if outcome.reward == PENDING else (outcome.reward, outcome.reward)
    return min((worst - gain) / outcome.probability, cap), min((1 - best - loss) / outcome.probability, cap)


@kernel
def estimate_actions(totals: Any, outcome: Observation, actions: Floats) -> None:
    """Each action's baseline, cut down where its chance is small so that no estimate can fall far."""
    gains, losses = actions[GAIN], actions[LOSS]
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
def count_arm(totals: Any, experts: Floats, outcome: Observation) -> None:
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
def count_experts(experts: Floats, actions: Floats, advice: Advice, outcome: Observation) -> None:
    picks, weight, forecast = advice.picks, outcome.weight, experts[FORECAST]
    for side in range(2):
        estimates, sums, squares = experts[side], experts[GAINS + side], experts[GAIN_SQUARES + side]
        if advice.form == SOFT:
            fill(estimates, 0.0)
            fill(actions[CAPS], 1.0)
            _add_capped(advice.shares, actions[side], actions[CAPS], estimates)
        else:
            advice.expect(actions[side], 0.0, estimates)
        for i in range(len(picks)):
            miss = estimates[i] - (side + (1 - 2 * side) * forecast[i])
            sums[i] += weight * estimates[i]
            squares[i] += (weight * weight if picks[i] != ASLEEP else 0.0) * miss * miss
    awake = experts[AWAKE]
    for i in range(len(picks)):
        awake[i] += weight if picks[i] != ASLEEP else 0.0
    if outcome.reward != PENDING:
        backing, inverse, reward = experts[WORK], weight / outcome.probability, outcome.reward
        weights, squares, rewards = experts[WEIGHTS], experts[WEIGHT_SQUARES], experts[WEIGHTED_REWARDS]
        advice.backing(outcome.action, 0.0, backing)
        for i in range(len(picks)):
            ratio = backing[i] * inverse
            weights[i] += ratio
            squares[i] += ratio * ratio
            rewards[i] += ratio * reward


@kernel
def count_duels(
    experts: Floats, actions: Floats, duels: Records, leads: Floats, advice: Advice, weight: float
) -> None:
    """A lead is one expert's gain plus the other's loss, less 1, without the advice they have in common."""
    picks = advice.picks
    for d in range(len(duels)):
        anchor, side = duels[d]["anchor"], int(duels[d]["reverse"])
        if anchor == NOBODY or picks[anchor] == ASLEEP:
            continue
        own, others, pick = experts[side, anchor] - 1, experts[1 - side], picks[anchor]
        if advice.form == SOFT:
            for a in range(actions.shape[1]):
                cap = actions[CAPS, a] = advice.shares[a, anchor]
                actions[WORK, a] = 1 - actions[GAIN, a] - actions[LOSS, a] if cap > 0 else 0.0
            copy(others, experts[WORK])
            others, pick = experts[WORK], ASLEEP
            _add_capped(advice.shares, actions[WORK], actions[CAPS], others)
        shared, sums, squares = leads[SHARED, d], leads[LEAD, d], leads[LEAD_SQUARES, d]
        for i in range(len(picks)):
            both = weight if picks[i] != ASLEEP else 0.0
            lead = (both if picks[i] != pick else 0.0) * (own + others[i])
            shared[i] += both
            sums[i] += lead
            squares[i] += lead * lead


@kernel
def _add_capped(shares: Floats, factors: Floats, caps: Floats, out: Floats) -> None:
    """Add factor * min(row, cap) for each row. Taking four that count at a time saves visits to `out`."""
    last = -1
    while last < len(factors):
        last, first, first_factor, first_cap = _next_row(shares, factors, caps, last)
        if first_factor == 0:
            return
        last, second, second_factor, second_cap = _next_row(shares, factors, caps, last)
        last, third, third_factor, third_cap = _next_row(shares, factors, caps, last)
        last, fourth, fourth_factor, fourth_cap = _next_row(shares, factors, caps, last)
        for i in range(len(out)):
            out[i] += (
                first_factor * min(first[i], first_cap)
                + second_factor * min(second[i], second_cap)
                + third_factor * min(third[i], third_cap)
                + fourth_factor * min(fourth[i], fourth_cap)
            )


@kernel
def _next_row(shares: Floats, factors: Floats, caps: Floats, last: int) -> tuple[int, Floats, float, float]:
    for a in range(last + 1, len(factors)):
        if factors[a] != 0:
            return a, shares[a], factors[a], caps[a]
    return len(factors), shares[0], 0.0, 0.0
