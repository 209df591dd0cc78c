"""One round's estimates, and how they are added to the sums in `Evidence`."""

import math
from typing import Any, NamedTuple

from hedgerow.kernels.advice import ASLEEP, SOFT, Advice
from hedgerow.kernels.arrays import Floats, Records, copy, fill
from hedgerow.kernels.compiler.jit import kernel
from hedgerow.kernels.evidence import plan
from hedgerow.kernels.evidence.layout import (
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
    NO_EXPERT,
    SHARED,
    WEIGHT_SQUARES,
    WEIGHTED_REWARDS,
    WEIGHTS,
    WORK,
)

PENDING = -1.0  # This stands for a reward that is not known yet. Every bound then takes its worst case.


class Observation(NamedTuple):
    """The action that was played, and its reward."""

    action: int
    probability: float
    reward: float  # This may be PENDING.
    weight: float  # The round stands for this many, which is above 1 in a log that was thinned at random.
    distribution: Floats  # [K or 0] Lower bounds on the actions' probabilities, known before the draw.


@kernel
def _residuals(totals: Any, observation: Observation, gain: float, loss: float) -> tuple[float, float]:
    """Return what the played action adds to its baselines `gain` and `loss`.

    Lowering an estimate is always safe, so an extreme weight is capped, or it would widen the bounds for good.
    """
    inverse = 1 / observation.probability
    totals["inverse_squares"] += min(inverse * inverse, 16 * totals["inverse_squares"])
    cap = math.sqrt(totals["inverse_squares"]) / 2
    worst, best = (0.0, 1.0) if observation.reward == PENDING else (observation.reward, observation.reward)
    probability = observation.probability
    return min((worst - gain) / probability, cap), min((1 - best - loss) / probability, cap)


@kernel
def estimate_actions(totals: Any, observation: Observation, actions: Floats) -> None:
    """Estimate each action. Its baseline is cut where its probability is small, so that no estimate falls far."""
    gains, losses = actions[GAIN], actions[LOSS]
    fill(gains, 0.0)
    fill(losses, 0.0)
    gate, baselines, fall = totals["gate"][0], totals["baselines"][0], 0.0
    for a in range(len(observation.distribution)):
        probability = observation.distribution[a]
        if probability > 0:
            baseline = baselines[plan.band(probability)]
            gains[a], losses[a] = min(baseline, gate * probability), min(1 - baseline, gate * probability)
            fall = max(fall, max(gains[a], losses[a]) * (1 / probability - 1))
    totals["max_drop"] = max(totals["max_drop"], observation.weight * (1 + fall))
    gain, loss = _residuals(totals, observation, gains[observation.action], losses[observation.action])
    gains[observation.action] += gain
    losses[observation.action] += loss


@kernel
def count_arm(totals: Any, experts: Floats, observation: Observation) -> None:
    """Count a round without experts in O(1). All unplayed arms get the same update, which is deferred."""
    arm, weight, mean = observation.action, observation.weight, totals["mean"][0]
    gain, loss = _residuals(totals, observation, 0.0, 0.0)
    totals["deferred"][0] += weight
    totals["deferred"][1] += (weight * mean) ** 2
    totals["deferred"][2] += (weight * (1 - mean)) ** 2
    experts[GAINS, arm] += weight * gain
    experts[LOSSES, arm] += weight * loss
    experts[GAIN_SQUARES, arm] += weight**2 * gain * (gain - 2 * mean)
    experts[LOSS_SQUARES, arm] += weight**2 * loss * (loss - 2 * (1 - mean))
    if observation.reward != PENDING:
        ratio = weight / observation.probability
        experts[WEIGHTS, arm] += ratio
        experts[WEIGHT_SQUARES, arm] += ratio * ratio
        experts[WEIGHTED_REWARDS, arm] += ratio * observation.reward


@kernel
def count_experts(experts: Floats, actions: Floats, advice: Advice, observation: Observation) -> None:
    picks, weight, forecast = advice.picks, observation.weight, experts[FORECAST]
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
    if observation.reward != PENDING:
        backing, inverse, reward = experts[WORK], weight / observation.probability, observation.reward
        weights, squares, rewards = experts[WEIGHTS], experts[WEIGHT_SQUARES], experts[WEIGHTED_REWARDS]
        advice.backing(observation.action, 0.0, backing)
        for i in range(len(picks)):
            ratio = backing[i] * inverse
            weights[i] += ratio
            squares[i] += ratio * ratio
            rewards[i] += ratio * reward


@kernel
def count_comparisons(
    experts: Floats, actions: Floats, comparisons: Records, leads: Floats, advice: Advice, weight: float
) -> None:
    """Add the leads. A lead is one expert's gain plus the other's loss, less 1, without their common advice."""
    picks = advice.picks
    for d in range(len(comparisons)):
        reference, side = comparisons[d]["reference"], int(comparisons[d]["reverse"])
        if reference == NO_EXPERT or picks[reference] == ASLEEP:
            continue
        own, others, pick = experts[side, reference] - 1, experts[1 - side], picks[reference]
        if advice.form == SOFT:
            for a in range(actions.shape[1]):
                cap = actions[CAPS, a] = advice.shares[a, reference]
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
