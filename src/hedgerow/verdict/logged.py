"""Counting logged rounds, whose rewards are all known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.engine import first_invalid
from hedgerow.kernels.evidence.sums import Evidence, observe_many
from hedgerow.verdict.trial import next_review, nominate


def feed(
    evidence: Evidence,
    advice: NDArray[Any],
    actions: ArrayLike,
    probabilities: ArrayLike,
    rewards: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    distribution: ArrayLike | None = None,
    defaulted: ArrayLike = False,
) -> None:
    """Count B rounds, in the order they were played. Advice is [B, N] actions (-1 abstains) or [B, N, K].

    Rewards lie in [0, 1]. `weights` is 1 / (1 - the chance of being dropped) in a thinned log. `distribution`,
    [B, K] or [K], is the logger's whole distribution or a floor under it, and narrows the intervals.
    `defaulted` marks the rows whose reward never came, and has been filled in.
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
    if (row := first_invalid(given, choices, picks, shares, np.zeros(count))) >= 0:
        raise InputError(f"Row {row}: each expert must name an action, or give probabilities summing to 1.")
    is_reported = ~np.broadcast_to(defaulted, rows)
    counts = {"closed": np.ones(rows), "defaulted": ~is_reported, "gain_squares": is_reported * reward**2}
    for name, column in (counts | {"gains": is_reported * reward}).items():
        np.add.at(evidence.outcomes[name], played, column.astype(np.float64))
    totals, done, everyone = evidence.totals[0], 0, np.ones(count, bool)
    while done < rows:
        if (rounds := int(totals["rounds"])) >= totals["next_review"]:
            nominate([evidence], everyone, rounds)
            totals["next_review"] = next_review(rounds, count, exploring=False)
        part = slice(done, done := min(done + totals["next_review"] - rounds, rows))
        known = floors[part] if len(floors) > 1 else floors
        observe_many(
            evidence,
            given[part],
            played[part],
            probability[part],
            reward[part],
            weight[part],
            known,
            picks,
            shares,
        )


def _floats(values: ArrayLike) -> Floats:
    return np.require(values, np.float64, ["C", "W"])


def _require(valid: NDArray[np.bool_], rule: str) -> None:
    if not valid.all():
        raise InputError(f"Row {np.argmin(valid)}: {rule}.")
