"""Making, growing and feeding `Evidence`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Records, padded
from hedgerow.kernels.evidence.layout import (
    ACTION_LINES,
    AWAKE,
    COMPARISON,
    FORECAST,
    GAIN_SQUARES,
    LINES,
    LOSS_SQUARES,
    NEXT_FORECAST,
    NO_EXPERT,
    TOTALS,
)
from hedgerow.kernels.evidence.plan import open_comparison
from hedgerow.kernels.evidence.sums import FEW_EXPERTS, Evidence, observe_many

LEADER_SLOTS = 2  # Among many experts, this many of the leaders are compared with all the others.
SPARE_RISK = 0.1  # This share of the risk is kept for experts that join later.
FIRST_INVERSE_SQUARES = 400.0  # With this start, weights up to 10 are never capped.


def start(experts: int, actions: int, incumbent: int | None = None) -> Evidence:
    """Return empty evidence. Among few experts every pair is compared, which costs N * N a round."""
    totals = np.zeros(1, TOTALS)
    totals["max_drop"], totals["inverse_squares"], totals["initial_experts"] = (
        1,
        FIRST_INVERSE_SQUARES,
        experts,
    )
    totals["mean"] = totals["baselines"] = 0.5
    if experts <= FEW_EXPERTS:
        comparisons = _comparisons(list(range(experts)), risk=(1 - SPARE_RISK) / experts)
    elif incumbent is None:
        comparisons = _comparisons([NO_EXPERT] * LEADER_SLOTS)
    else:
        comparisons = np.concatenate(
            [_comparisons([incumbent] * 2, risk=0.25), _comparisons([NO_EXPERT] * LEADER_SLOTS)]
        )
        comparisons["reverse"][1] = True
    totals["spare_risk"] = 1 - comparisons["risk"].sum()
    sums = np.zeros((LINES, experts))
    sums[[FORECAST, NEXT_FORECAST]] = 0.5
    return Evidence(
        totals, sums, comparisons, np.zeros((3, len(comparisons), experts)), np.zeros((ACTION_LINES, actions))
    )


def resize(evidence: Evidence, experts: int, actions: int) -> Evidence:
    """Return a copy with room for more experts or actions. The new experts have been asleep so far."""
    totals, comparisons, before = (
        evidence.totals.copy(),
        evidence.comparisons.copy(),
        evidence.experts.shape[1],
    )
    sums = padded(expert_sums(evidence), (LINES, experts))
    sums[[FORECAST, NEXT_FORECAST], before:] = 0.5
    totals["deferred"] = 0
    if not comparisons["follows_leader"].any():
        added = _comparisons(
            list(range(before, experts))
            if experts <= FEW_EXPERTS
            else [NO_EXPERT] * LEADER_SLOTS * (experts > before)
        )
        for comparison in added:
            if not comparison["follows_leader"]:
                open_comparison(totals[0], comparison, comparison["reference"])
        comparisons = np.concatenate([comparisons, added])
    leads = padded(evidence.leads, (3, len(comparisons), experts))
    return Evidence(totals, sums, comparisons, leads, np.zeros((ACTION_LINES, actions)))


def expert_sums(evidence: Evidence) -> Floats:
    """Return a copy of the experts' sums, including the updates that rounds without experts have deferred."""
    sums = evidence.experts.copy()
    sums[[AWAKE, GAIN_SQUARES, LOSS_SQUARES]] += evidence.totals["deferred"].T
    return sums


def feed(
    evidence: Evidence,
    advice: NDArray[Any],
    actions: ArrayLike,
    probabilities: ArrayLike,
    rewards: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    distribution: ArrayLike | None = None,
) -> None:
    """Count B rounds, in the order they were played. Advice is [B, N] actions (-1 abstains) or [B, N, K].

    Rewards lie in [0, 1]. `weights` is 1 / (1 - the chance of being dropped) in a thinned log. `distribution`,
    [B, K] or [K], is the logger's whole distribution or a floor under it, and narrows the intervals.
    """
    rows, count, choices = len(advice), evidence.experts.shape[1], evidence.actions.shape[1]
    played = np.require(actions, np.int64, ["C", "W"])
    probability, reward = _floats(probabilities), _floats(rewards)
    weight = np.ones(rows) if weights is None else _floats(weights)
    floors = np.zeros((1, 0)) if distribution is None else np.atleast_2d(_floats(distribution))
    if advice.shape[1:] not in [(count,), (count, choices)]:
        raise InputError(
            f"Advice for {count} experts and {choices} actions cannot have shape {advice.shape}."
        )
    if any(column.shape != (rows,) for column in (played, probability, reward, weight)):
        raise InputError(f"There are {rows} rows of advice, so each other column needs {rows} numbers.")
    _require((played >= 0) & (played < choices), f"the action must be from 0 to {choices - 1}")
    _require((probability > 0) & (probability <= 1), "the probability must be above 0 and at most 1")
    _require((reward >= 0) & (reward <= 1), "the reward must be within the bounds")
    _require((weight >= 1) & (weight < np.inf), "the weight must be at least 1")
    if distribution is not None:
        if floors.shape not in [(1, choices), (rows, choices)]:
            raise InputError(f"The distribution must have shape ({rows}, {choices}), not {floors.shape}.")
        floor = floors[np.arange(rows) % len(floors), played]
        _require(floor <= probability * (1 + 1e-6), "the played action's chance exceeds its probability")
    probability = probability.clip(min=1e-100)  # Squared weights must stay finite.
    given = np.require(advice, np.int64 if advice.ndim == 2 else np.float64, ["C", "W"])
    picks, shares = np.zeros(count, np.int32), np.zeros((choices * (advice.ndim == 3), count))
    trial = evidence.copy()
    counted = observe_many(trial, given, played, probability, reward, weight, floors, picks, shares)
    if counted < rows:
        raise InputError(
            f"Row {counted}: each expert must name an action, or give probabilities summing to 1."
        )
    for array, result in zip(evidence, trial, strict=True):
        array[...] = result


def _comparisons(references: list[int], risk: float = 0.0) -> Records:
    comparisons = np.zeros(len(references), COMPARISON)
    comparisons["reference"] = comparisons["next_reference"] = references
    comparisons["follows_leader"], comparisons["risk"] = comparisons["reference"] == NO_EXPERT, risk
    return comparisons


def _floats(values: ArrayLike) -> Floats:
    return np.require(values, np.float64, ["C", "W"])


def _require(valid: NDArray[np.bool_], rule: str) -> None:
    if not valid.all():
        raise InputError(f"Row {np.argmin(valid)}: {rule}.")
