"""Measure how much experts disagree: the chi-squared divergence, the paper's Q, and the capacity."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import checks
from hedgerow.errors import InputError
from hedgerow.kernels.advice import ASLEEP, SOFT, Advice
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.validate import faulty_rows
from hedgerow.theory.capacity_search import bracket_rounds, new_search

BLOCK_CELLS = 2**18  # Working in blocks avoids copying a large table, and lets Ctrl-C interrupt.


@dataclass(frozen=True, eq=False)
class Capacity:
    """Lower and upper bounds on the capacity. Each is a number for one round, or an array [T] for many.

    Attributes:
        lower: The value of `disagreement` at the weights `witness`.
        upper: A proved upper bound.
    """

    lower: Any
    upper: Any
    _support: NDArray[Any] = field(repr=False)

    @cached_property
    def witness(self) -> Floats:
        """The weights on the experts at which `disagreement` equals `lower`: [N], or [T, N]."""
        weights: Floats = self._support + 1.0 * ~self._support.any(axis=-1, keepdims=True)
        weights /= weights.sum(axis=-1, keepdims=True)
        return weights


def capacity(advice: ArrayLike, *, steps: int = 100) -> Capacity:
    """Bound the chi-squared capacity of each round's advice. Experts that abstain are left out.

    One plus the capacity is the effective number of experts. The result is exact when each expert names one
    action. For distributions it comes from a search, and the bounds are valid but may be far apart.

    Args:
        advice: Integers name one action for each expert, with -1 to abstain: [N] for one round, or [T, N].
            Floats give distributions, with a row of zeros to abstain: [N, K] for one round, or [T, N, K].
        steps: The most steps that the search takes from each of its starting points. Fewer are faster, and
            may leave the bounds further apart.

    Returns:
        The lower and upper bounds.

    Raises:
        InputError: The advice has the wrong shape or is not valid actions or probabilities, or `steps` is
            invalid.

    Example:
        >>> capacity([0, 0, 2, -1]).upper
        1.0
        >>> capacity([[0, 0, 0], [0, 1, 2]]).upper.tolist()
        [0.0, 2.0]
    """
    rounds, batched = _as_rounds(advice)
    if rounds.ndim == 2:
        lower = _distinct_actions(rounds) - 1.0
        upper, support = lower.copy(), rounds != ASLEEP
    else:
        lower, upper, support = _search(rounds, steps)
    if batched:
        return Capacity(lower, upper, support)
    return Capacity(float(lower[0]), float(upper[0]), support[0])


def disagreement(advice: ArrayLike, weights: ArrayLike) -> float:
    """Return the paper's Q: the weighted mean of each expert's divergence from the experts' mixture.

    Args:
        advice: One round's advice, as [N] actions or [N, K] probabilities.
        weights: The [N] weights on the experts, which sum to 1.

    Returns:
        Q, which is 0 if all the experts agree.

    Raises:
        InputError: The advice is not one valid round, or the weights are not a distribution over its experts.

    Example:
        >>> round(disagreement([[1.0, 0.0], [0.5, 0.5]], [0.5, 0.5]), 3)
        0.333
    """
    rounds, batched = _as_rounds(advice)
    if batched:
        raise InputError("disagreement takes one round of advice: [N] integers or [N, K] floats")
    rows = rounds[0]
    if rows.ndim == 1:
        _distinct_actions(rounds)
        rows = rows[:, None] == np.setdiff1d(rows, [ASLEEP])
    rows = _distributions(rows, "the advice of expert", may_abstain=True)
    weights = _distributions(weights, "weights")
    if weights.shape != rows.shape[:1]:
        raise InputError(f"weights has shape {weights.shape}, but there are {len(rows)} experts")
    picks = np.where(rows.any(axis=1), 0, ASLEEP).astype(np.int32)
    return float(Advice(SOFT, picks, rows.T).disagreement(weights, np.empty(rows.shape[1])))


def chi_squared(p: ArrayLike, q: ArrayLike) -> float:
    """Return the chi-squared divergence of `p` from `q`.

    Args:
        p: A distribution over the actions.
        q: Another distribution, of the same length.

    Returns:
        The sum of (p - q)^2 / q. It is infinite if `p` allows an action that `q` rules out.

    Raises:
        InputError: `p` and `q` are not distributions of the same length.

    Example:
        >>> chi_squared([1.0, 0.0], [0.5, 0.5])
        1.0
    """
    p, q = _distributions(p, "p"), _distributions(q, "q")
    if p.ndim != 1 or p.shape != q.shape:
        raise InputError(f"p and q must be distributions of one length, not shapes {p.shape} and {q.shape}")
    with np.errstate(divide="ignore"):
        return float(np.sum((p - q)[p != q] ** 2 / q[p != q]))


def _as_rounds(advice: ArrayLike) -> tuple[NDArray[Any], bool]:
    """Return the advice as [T, N] integers or [T, N, K] floats, and whether it was given as many rounds."""
    try:
        array = np.asarray(advice)
    except ValueError:
        raise InputError("advice must be a rectangular array, but its rows differ in length") from None
    one_round = 1 if array.dtype.kind in "iu" and array.ndim < 3 else 2
    if array.dtype.kind not in "iuf" or array.ndim - one_round not in (0, 1) or array.size == 0:
        raise InputError(
            "advice must be integers [N] or [T, N], or floats [N, K] or [T, N, K], and not empty; "
            f"got {array.dtype} of shape {array.shape}"
            + " (for a table of actions' names, run: hedgerow capacity FILE)"
            * (array.dtype.kind in "OU")
        )
    batched = array.ndim > one_round
    return array if batched else array[None], batched


def _blocks(rounds: NDArray[Any]) -> Iterator[slice]:
    size = max(BLOCK_CELLS // rounds[0].size, 1)
    return (slice(start, start + size) for start in range(0, len(rounds), size))


def _distinct_actions(rounds: NDArray[Any]) -> NDArray[np.int64]:
    """Return how many different actions the experts name in each round, or 1 if all of them abstain."""
    counts = np.empty(len(rounds), np.int64)
    for block in _blocks(rounds):
        # NumPy sorts with vector instructions only from 32 bits up.
        ordered = rounds[block].astype(np.promote_types(rounds.dtype, np.int32), order="C")
        ordered.sort(axis=1)
        if ordered[:, 0].min() < ASLEEP:
            t, i = np.argwhere(rounds < ASLEEP)[0]
            raise InputError(f"in round {t}, expert {i} names action {rounds[t, i]}; use -1 to abstain")
        counts[block] = np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1) + (ordered[:, 0] >= 0)
    return np.maximum(counts, 1)


def _search(rounds: NDArray[Any], steps: int) -> tuple[Floats, Floats, Floats]:
    """Return the lower bounds, the upper bounds and the witnesses for [T, N, K] advice."""
    steps, search = checks.whole("steps", steps, 0), new_search(*rounds.shape[1:])
    brackets, witnesses = np.empty((len(rounds), 2)), np.empty(rounds.shape[:2])
    for block in _blocks(rounds):
        given = np.array(rounds[block], np.float64, order="C")
        valid = bracket_rounds(search, given, steps, brackets[block], witnesses[block])
        if valid < len(given):
            _distributions(given[valid], f"in round {block.start + valid}, the advice of expert", True)
    return brackets[:, 0], brackets[:, 1], witnesses


def _distributions(given: ArrayLike, name: str, may_abstain: bool = False) -> Floats:
    """Check the probabilities, and return them rescaled to sum to exactly 1 along its last axis."""
    array = np.atleast_1d(np.asarray(given, np.float64))
    sums = array.sum(axis=-1)
    valid = ~faulty_rows(array) & (may_abstain | (sums != 0))
    if not valid.all():
        place = f" {np.argmin(valid)}" if array.ndim > 1 else ""
        raise InputError(f"{name}{place} must be probabilities that are not negative and sum to 1")
    return array / np.where(sums > 0, sums, 1)[..., None]
