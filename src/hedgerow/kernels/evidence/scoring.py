"""One round's terms for the confidence bounds, and how they are added to the sums in `Evidence`."""

import math
from typing import Any

from hedgerow.kernels.advice import ASLEEP, SOFT, Advice
from hedgerow.kernels.arrays import Floats, Records, add_scaled, copy, fill
from hedgerow.kernels.compiler.jit import inlined, kernel
from hedgerow.kernels.evidence.estimates import weight_cap
from hedgerow.kernels.evidence.layout import (
    AWAKE,
    BACKING,
    CAPS,
    EXPECTED,
    FORECAST,
    GAIN,
    GAIN_SQUARES,
    GAINS,
    LEAD,
    LEAD_SQUARES,
    LIFT_ROUNDS,
    LIFT_SQUARES,
    LIFTS,
    LOSS,
    PRESENT,
    SHARED,
    WEIGHT_SQUARES,
    WEIGHTED_REWARDS,
    WEIGHTS,
    WORK,
)
from hedgerow.kernels.evidence.observation import PENDING, Observation

# To keep measuring the lift, the incumbent's advice is played with a probability of this over the root of the rounds.
HOLDOUT = 2.0


@inlined
def _least(observation: Observation, side: int) -> float:
    """Return the least that the round's reward, on the side GAIN, or its loss can be."""
    return 0.0 if observation.reward == PENDING else side + (1 - 2 * side) * observation.reward


@inlined
def _residual(totals: Any, observation: Observation, side: int, baseline: float) -> float:
    """Return what the played action adds to its baseline. Lowering it is always safe, so it is capped."""
    return min((_least(observation, side) - baseline) / observation.probability, weight_cap(totals))


@inlined
def estimate_actions(totals: Any, observation: Observation, actions: Floats) -> None:
    """Estimate each action. Its baseline is cut where its probability is small, so that no estimate falls far."""
    gains, losses, gate, fall = actions[GAIN], actions[LOSS], totals["gate"][0], 0.0
    fill(gains, 0.0)
    fill(losses, 0.0)
    for a in range(len(observation.distribution)):
        probability, baseline = observation.distribution[a], actions[EXPECTED, a]
        if probability > 0:
            gains[a], losses[a] = min(baseline, gate * probability), min(1 - baseline, gate * probability)
            fall = max(fall, max(gains[a], losses[a]) * (1 / probability - 1))
    totals["max_drop"] = max(totals["max_drop"], observation.weight * (1 + fall))
    gains[observation.action] += _residual(totals, observation, GAIN, gains[observation.action])
    losses[observation.action] += _residual(totals, observation, LOSS, losses[observation.action])


@inlined
def count_arm(totals: Any, experts: Floats, deferred: Floats, observation: Observation) -> None:
    """Count a round without experts in O(1). All unplayed arms get the same update, which is deferred."""
    arm, weight = observation.action, observation.weight
    deferred[AWAKE] += weight
    deferred[LIFT_ROUNDS] += weight
    for side in range(2):
        estimate, mean = _residual(totals, observation, side, 0.0), side + (1 - 2 * side) * totals["mean"][0]
        experts[GAINS + side, arm] += weight * estimate
        deferred[GAIN_SQUARES + side] += (weight * mean) ** 2
        experts[GAIN_SQUARES + side, arm] += weight**2 * estimate * (estimate - 2 * mean)
        rest = _least(observation, 1 - side) - 1
        deferred[LIFTS + 1 - side] += weight * rest
        experts[LIFTS + 1 - side, arm] += weight * estimate
        deferred[LIFT_SQUARES + 1 - side] += (weight * rest) ** 2
        experts[LIFT_SQUARES + 1 - side, arm] += weight**2 * estimate * (estimate + 2 * rest)
    if observation.reward != PENDING:
        ratio = weight / observation.probability
        experts[WEIGHTS, arm] += ratio
        experts[WEIGHT_SQUARES, arm] += ratio * ratio
        experts[WEIGHTED_REWARDS, arm] += ratio * observation.reward


@inlined
def count_experts(experts: Floats, actions: Floats, advice: Advice, observation: Observation) -> None:
    """Add the values and the lifts. A lift is the traffic's reward plus the expert's loss, less 1."""
    weight, forecast, present = observation.weight, experts[FORECAST], experts[PRESENT]
    for side in range(2):
        estimates, sums, squares = experts[side], experts[GAINS + side], experts[GAIN_SQUARES + side]
        if advice.form == SOFT:
            fill(estimates, 0.0)
            fill(actions[CAPS], 1.0)
            _add_capped(advice.shares, actions[side], actions[CAPS], estimates)
        else:
            advice.expect(actions[side], 0.0, estimates)
        for i in range(len(present)):
            miss = weight * present[i] * (estimates[i] - (side + (1 - 2 * side) * forecast[i]))
            sums[i] += weight * estimates[i]
            squares[i] += miss * miss
        rest = _least(observation, 1 - side) - 1
        sums, squares = experts[LIFTS + 1 - side], experts[LIFT_SQUARES + 1 - side]
        for i in range(len(present)):
            lift = weight * present[i] * (estimates[i] + rest)
            sums[i] += lift
            squares[i] += lift * lift
    add_scaled(present, weight, experts[AWAKE])
    add_scaled(present, weight, experts[LIFT_ROUNDS])
    if observation.reward != PENDING:
        backing, inverse, reward = experts[BACKING], weight / observation.probability, observation.reward
        weights, squares, rewards = experts[WEIGHTS], experts[WEIGHT_SQUARES], experts[WEIGHTED_REWARDS]
        for i in range(len(present)):
            ratio = backing[i] * inverse
            weights[i] += ratio
            squares[i] += ratio * ratio
            rewards[i] += ratio * reward


@inlined
def count_holdout(totals: Any, actions: Floats, advice: Advice, observation: Observation) -> None:
    """Add the incumbent's lift again, with baselines that are whole at the probability of a holdout."""
    gate, known = math.sqrt(totals["rounds"]) / HOLDOUT, observation.distribution
    totals["holdout_drop"] = max(totals["holdout_drop"], observation.weight * (1 + gate))
    for side in range(2):
        lift = _least(observation, 1 - side) - 1
        for a in range(actions.shape[1]):
            share = advice.share(totals["incumbent"], a)
            if share > 0:
                baseline = min(abs(side - actions[EXPECTED, a]), gate * (known[a] if len(known) else 0.0))
                lift += share * baseline
                if a == observation.action:
                    lift += share * _residual(totals, observation, side, baseline)
        totals["holdout_lifts"][1 - side] += observation.weight * lift
        totals["holdout_lifts"][3 - side] += (observation.weight * lift) ** 2


@kernel
def count_comparisons(
    experts: Floats, actions: Floats, comparisons: Records, leads: Floats, advice: Advice, weight: float
) -> None:
    """Add the leads. A lead is one expert's gain plus the other's loss, less 1, without their common advice."""
    picks = advice.picks
    for d in range(len(comparisons)):
        reference, side = comparisons[d]["reference"], int(comparisons[d]["reverse"])
        if picks[reference] == ASLEEP:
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
