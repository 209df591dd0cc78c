"""Doubly robust point estimates: a forecast for every round, corrected by the weighted errors that were seen."""

import math
from typing import Any

from hedgerow.kernels.advice import ASLEEP, Advice
from hedgerow.kernels.arrays import Floats, Records, add, add_scaled, fill, total
from hedgerow.kernels.compiler.jit import inlined, kernel
from hedgerow.kernels.evidence import plan
from hedgerow.kernels.evidence.layout import (
    BACKING,
    COMMON_ROUNDS,
    COMMON_VALUES,
    EARNED,
    ESTIMATED,
    ESTIMATED_LEAD,
    ESTIMATED_SHARED,
    EXPECTATIONS,
    EXPECTED,
    EXPOSURE,
    PRESENT,
    RECENT_ABSENCE,
    RESIDUAL_SQUARES,
    RESIDUAL_WEIGHTS,
    RESIDUALS,
    WORK,
)
from hedgerow.kernels.evidence.observation import Observation

CLIP = 0.8  # Beside a learner's forecasts, no weight exceeds this times the square root of the decisions.
LEAST_CLIP = 10.0
RECENT_ROUNDS = 5000.0


@inlined
def has_forecasts(observation: Observation) -> bool:
    return len(observation.forecasts) > 0 and bool(observation.forecasts[observation.action] > 0)


@inlined
def knows_distribution(observation: Observation) -> bool:
    return len(observation.distribution) > 0 and bool(observation.distribution[observation.action] > 0)


@kernel
def weight_cap(totals: Any) -> float:
    """Return a cap that spares all but freak weights, any one of which would outweigh every other round."""
    return math.sqrt(totals["inverse_squares"]) / 2


@inlined
def importance(totals: Any, observation: Observation) -> float:
    """Return the weight of the round's error. Good forecasts lose little by a low cap, and gain steadiness."""
    if has_forecasts(observation):
        return min(1 / observation.probability, max(CLIP * math.sqrt(observation.number), LEAST_CLIP))
    return min(1 / observation.probability, weight_cap(totals))


@inlined
def forecast(totals: Any, experts: Floats, actions: Floats, advice: Advice, observation: Observation) -> None:
    """Fill in the scratch lines EXPECTED, BACKING and PRESENT, which the rest of the round reads."""
    expected, picks, present = actions[EXPECTED], advice.picks, experts[PRESENT]
    if has_forecasts(observation):
        totals["has_forecasts"] = True
        for a in range(len(expected)):
            expected[a] = observation.forecasts[a]
    elif knows_distribution(observation):
        for a in range(len(expected)):
            expected[a] = totals["baselines"][0, plan.band(observation.distribution[a])]
    else:
        fill(expected, totals["mean"][0])
    advice.expect(expected, 0.0, experts[EXPECTED])
    advice.backing(observation.action, 0.0, experts[BACKING])
    for i in range(len(picks)):
        present[i] = 1.0 if picks[i] != ASLEEP else 0.0


@inlined
def estimate_experts(totals: Any, experts: Floats, actions: Floats, observation: Observation) -> None:
    """Add the round to each value. A forecast that is the same for all actions says nothing, and is left out."""
    weight, exposure = observation.weight, observation.weight * observation.exposure
    informed = 1.0 if has_forecasts(observation) or knows_distribution(observation) else 0.0
    error = weight * observation.seen - informed * exposure * actions[EXPECTED, observation.action]
    ratio = importance(totals, observation)
    add_scaled(experts[PRESENT], weight, experts[ESTIMATED])
    add_scaled(experts[PRESENT], weight * observation.seen, experts[EARNED])
    add_scaled(experts[PRESENT], exposure, experts[EXPOSURE])
    add_scaled(experts[EXPECTED], informed * weight, experts[EXPECTATIONS])
    add_scaled(experts[BACKING], ratio * error, experts[RESIDUALS])
    backing, weights, squares = experts[BACKING], experts[RESIDUAL_WEIGHTS], experts[RESIDUAL_SQUARES]
    for i in range(len(backing)):
        weights[i] += ratio * exposure * backing[i]
        squares[i] += (ratio * backing[i]) ** 2 * weight * exposure
    absences, present = experts[RECENT_ABSENCE], experts[PRESENT]
    for i in range(len(present)):
        absences[i] += (1 - present[i] - absences[i]) * (absences[i] + 1 - present[i] > 1e-9) / RECENT_ROUNDS
    if has_forecasts(observation) and ratio * observation.probability < 0.999:
        for line, value in enumerate((exposure, ratio * exposure, error, error * error)):
            totals["clipped"][line] += ratio * value


@inlined
def estimate_arm(totals: Any, experts: Floats, deferred: Floats, observation: Observation) -> None:
    """Do as `estimate_experts` does in O(1), for a round without experts or forecasts."""
    weight, ratio = observation.weight, importance(totals, observation)
    deferred[ESTIMATED] += weight
    deferred[EARNED] += weight * observation.seen
    deferred[EXPOSURE] += weight * observation.exposure
    experts[RESIDUALS, observation.action] += ratio * weight * observation.seen
    experts[RESIDUAL_WEIGHTS, observation.action] += ratio * weight * observation.exposure
    experts[RESIDUAL_SQUARES, observation.action] += (ratio * weight) ** 2 * observation.exposure


@inlined
def estimate_leads(
    totals: Any,
    experts: Floats,
    actions: Floats,
    comparisons: Records,
    leads: Floats,
    observation: Observation,
) -> None:
    """Add the round to each pair that answered it. It counts as much as its reward had a chance to be seen."""
    weight, exposure = observation.weight, observation.exposure
    error = importance(totals, observation) * (
        observation.seen - exposure * actions[EXPECTED, observation.action]
    )
    values, present = experts[WORK], experts[PRESENT]
    for i in range(len(values)):
        values[i] = weight * (exposure * experts[EXPECTED, i] + error * experts[BACKING, i])
    if total(present) == len(present):
        add(values, experts[COMMON_VALUES])
        add_scaled(present, weight * exposure, experts[COMMON_ROUNDS])
        return
    for d in range(len(comparisons)):
        reference = comparisons[d]["reference"]
        if present[reference] and not comparisons[d]["reverse"]:
            own, sums, shared = values[reference], leads[ESTIMATED_LEAD, d], leads[ESTIMATED_SHARED, d]
            for i in range(len(values)):
                sums[i] += present[i] * (own - values[i])
                shared[i] += present[i] * weight * exposure
