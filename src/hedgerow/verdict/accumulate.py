"""Making, growing and feeding `Evidence`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Records, padded
from hedgerow.kernels.evidence.plan import open_duel
from hedgerow.kernels.evidence.sums import FEW, Evidence, observe_many
from hedgerow.kernels.evidence.tallies import (
    ACTION_LINES,
    AWAKE,
    DUEL,
    FORECAST,
    GAIN_SQUARES,
    LINES,
    LOSS_SQUARES,
    NEXT_FORECAST,
    NOBODY,
    TOTALS,
)

SEATS = 2  # among many experts, how many of the leaders are compared with all the others
RESERVE = 0.1  # the share of the risk kept for experts that join later
FIRST_ENERGY = 400.0  # so that weights up to 10 are never capped


def start(
    experts: int, actions: int, incumbent: int | None = None, *, all_pairs: int = FEW, paired: bool = True
) -> Evidence:
    """Empty evidence. Up to `all_pairs` experts every pair is compared, which costs N * N a round.

    Turn `paired` off if only the played action's share of the advice is right, and the rest is filler.
    """
    totals = np.zeros(1, TOTALS)
    totals["depth"], totals["energy"], totals["founders"] = 1, FIRST_ENERGY, experts
    totals["mean"] = totals["baselines"] = 0.5
    if not paired:
        duels = _duels([])
    elif experts <= all_pairs:
        duels = _duels(list(range(experts)), risk=(1 - RESERVE) / experts)
    elif incumbent is None:
        duels = _duels([NOBODY] * SEATS)
    else:
        duels = np.concatenate([_duels([incumbent] * 2, risk=0.25), _duels([NOBODY] * SEATS)])
        duels["reverse"][1] = True
    totals["reserve"] = 1 - duels["risk"].sum()
    tallies = np.zeros((LINES, experts))
    tallies[[FORECAST, NEXT_FORECAST]] = 0.5
    return Evidence(
        totals, tallies, duels, np.zeros((3, len(duels), experts)), np.zeros((ACTION_LINES, actions))
    )


def resize(evidence: Evidence, experts: int, actions: int) -> Evidence:
    """A copy with room for more experts or actions. The newcomers have been asleep so far."""
    totals, duels, before = evidence.totals.copy(), evidence.duels.copy(), evidence.experts.shape[1]
    tallies = padded(settled(evidence), (LINES, experts))
    tallies[[FORECAST, NEXT_FORECAST], before:] = 0.5
    totals["owed"] = 0
    if len(duels) and not duels["seat"].any():
        added = _duels(
            list(range(before, experts)) if experts <= FEW else [NOBODY] * SEATS * (experts > before)
        )
        for duel in added:
            if not duel["seat"]:
                open_duel(totals[0], duel, duel["anchor"])
        duels = np.concatenate([duels, added])
    leads = padded(evidence.leads, (3, len(duels), experts))
    return Evidence(totals, tallies, duels, leads, np.zeros((ACTION_LINES, actions)))


def settled(evidence: Evidence) -> Floats:
    """A copy of the experts' sums, with what rounds without experts owe them."""
    tallies = evidence.experts.copy()
    tallies[[AWAKE, GAIN_SQUARES, LOSS_SQUARES]] += evidence.totals["owed"].T
    return tallies


def feed(
    evidence: Evidence,
    advice: NDArray[Any],
    actions: ArrayLike,
    probabilities: ArrayLike,
    rewards: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    chances: ArrayLike | None = None,
) -> None:
    """Count B rounds, in the order they were played. Advice is [B, N] actions (-1 abstains) or [B, N, K].

    Rewards lie in [0, 1]. `weights` is 1 / (1 - the chance of being dropped) in a thinned log. `chances`,
    [B, K] or [K], is the logger's whole distribution or a floor under it, and narrows the intervals.
    """
    rows, count, choices = len(advice), evidence.experts.shape[1], evidence.actions.shape[1]
    played = np.require(actions, np.int64, ["C", "W"])
    probability, reward = _floats(probabilities), _floats(rewards)
    weight = np.ones(rows) if weights is None else _floats(weights)
    floors = np.zeros((1, 0)) if chances is None else np.atleast_2d(_floats(chances))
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
    if chances is not None:
        if floors.shape not in [(1, choices), (rows, choices)]:
            raise InputError(f"The chances must have shape ({rows}, {choices}), not {floors.shape}.")
        floor = floors[np.arange(rows) % len(floors), played]
        _require(floor <= probability * (1 + 1e-6), "the played action's chance exceeds its probability")
    probability = probability.clip(min=1e-100)  # so that squared weights stay finite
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


def _duels(anchors: list[int], risk: float = 0.0) -> Records:
    duels = np.zeros(len(anchors), DUEL)
    duels["anchor"] = duels["successor"] = anchors
    duels["seat"], duels["risk"] = duels["anchor"] == NOBODY, risk
    return duels


def _floats(values: ArrayLike) -> Floats:
    return np.require(values, np.float64, ["C", "W"])


def _require(valid: NDArray[np.bool_], rule: str) -> None:
    if not valid.all():
        raise InputError(f"Row {np.argmin(valid)}: {rule}.")
