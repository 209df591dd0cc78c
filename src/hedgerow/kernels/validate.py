"""The rules that advice must follow, and its conversion from a row for each expert to `Advice`."""

from typing import Any

import numba
import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from hedgerow.kernels.advice import ASLEEP, PICKED, SOFT, Advice
from hedgerow.kernels.arrays import Flags, Floats, Picks, add, fill
from hedgerow.kernels.compiler.jit import INNER, kernel

TOLERANCE_PER_CELL = 0.005  # Probabilities are often saved with two decimals.
MAX_TOLERANCE = 0.05
INVALID = -1


@kernel
def are_probabilities(total: Any, negatives: Any, cells: Any) -> Any:
    """Return whether `cells` numbers that sum to `total`, with `negatives` below zero, are valid advice.

    This is the only rule for probabilities. None may be negative or NaN (which makes the total NaN), and
    they sum to 0, which abstains, or to 1 up to rounding. The arguments are numbers or NumPy arrays.
    """
    tolerance = np.minimum(TOLERANCE_PER_CELL * cells, MAX_TOLERANCE) + 1e-6  # 0.99 is inexact in binary
    return (negatives == 0) & ((total == 0) | (abs(total - 1) <= tolerance))


def faulty_rows(shares: NDArray[Any]) -> Any:
    """Return which rows, along the last axis, break the rule for probabilities."""
    negatives = 0 if shares.min(initial=0) >= 0 else (shares < 0).sum(axis=-1)
    return ~are_probabilities(_row_sums(shares), negatives, shares.shape[-1])


def rescale_rows(shares: Floats) -> None:
    """Make each row, along the last axis, sum to exactly 1, in place. A row of zeros stays as it is."""
    sums = _row_sums(shares)
    shares /= np.where(sums > 0, sums, 1.0)[..., None]


def _row_sums(shares: NDArray[Any]) -> Any:
    """Return `shares.sum(axis=-1)`, several times faster where the rows are short."""
    return np.einsum("...k->...", shares, dtype=np.float64, casting="same_kind")


def restrict_batch(advice: NDArray[Any], retired: Flags, eligible: Flags) -> None:
    """Do what `restrict` does to each round of a batch, in place and in NumPy.

    Args:
        advice: Valid actions [B, N], where -1 abstains, or probabilities [B, N, K], which are rescaled.
        retired: The experts [N] who abstain in every round. An empty mask retires none.
        eligible: The actions [B, K] that each round allows. An empty mask allows all.
    """
    if retired.size:
        advice[:, retired] = ASLEEP if advice.ndim == 2 else 0.0
    if eligible.size and advice.ndim == 2:
        advice[~np.take_along_axis(eligible, advice.clip(0), axis=1)] = ASLEEP
    elif eligible.size:
        advice *= eligible[:, None]
    if advice.ndim == 3:
        rescale_rows(advice)


def take_advice(given: NDArray[Any], actions: int, picks: Picks, shares: Floats, scratch: Floats) -> int:
    """Fill `picks` and `shares` from [N] actions or [N, K] probabilities, and return the form or INVALID.

    An action of -1, or a row of zeros, abstains. `scratch` holds N numbers.
    """
    return (take_picks if given.ndim == 1 else take_shares)(given, actions, picks, shares, scratch)


def take_picks(given: NDArray[Any], actions: int, picks: Picks, shares: Floats, scratch: Floats) -> int:
    faults = 0
    for i in range(len(picks)):
        faults += (given[i] < ASLEEP) | (given[i] >= actions)
        picks[i] = given[i]
    return INVALID if faults else PICKED


def take_shares(given: NDArray[Any], actions: int, picks: Picks, shares: Floats, scratch: Floats) -> int:
    transpose(given, shares)
    negatives = faults = 0
    fill(scratch, 0.0)
    for action in range(actions):
        row = shares[action]
        for i in range(len(row)):
            negatives += row[i] < 0
            scratch[i] += row[i]
    for i in range(len(picks)):
        faults += not are_probabilities(scratch[i], negatives, actions)
    if faults:
        return INVALID
    rescale(scratch, picks, shares)
    return SOFT


@overload(take_advice, jit_options=INNER, strict=False)  # type: ignore[untyped-decorator]
def _by_dimension(given: numba.types.Array, *rest: Any) -> Any:
    return take_picks if given.ndim == 1 else take_shares


@kernel
def transpose(source: NDArray[Any], target: Floats) -> None:
    """Copy four source rows at a time, so that each visit to a target row writes half a cache line."""
    rows, columns = source.shape
    for block in range(rows // 4):
        i = 4 * block
        for j in range(columns):
            target[j, i], target[j, i + 1] = source[i, j], source[i + 1, j]
            target[j, i + 2], target[j, i + 3] = source[i + 2, j], source[i + 3, j]
    for i in range(rows // 4 * 4, rows):
        for j in range(columns):
            target[j, i] = source[i, j]


@kernel
def rescale(sums: Floats, picks: Picks, shares: Floats) -> None:
    """Divide each expert's shares by their sum, and mark those whose sum is 0 as abstaining."""
    inexact = 0
    for i in range(len(picks)):
        picks[i] = 0 if sums[i] > 0 else ASLEEP
        inexact += (sums[i] > 0) & (abs(sums[i] - 1) > 1e-14)
    if inexact:
        for action in range(len(shares)):
            row = shares[action]
            for i in range(len(row)):
                row[i] /= sums[i] if sums[i] > 0 else 1.0


@kernel
def restrict(advice: Advice, retired: Flags, eligible: Flags, scratch: Floats) -> None:
    """Silence retired experts and take forbidden actions out of the advice. An empty mask does nothing."""
    picks, shares = advice.picks, advice.shares
    if advice.form == SOFT:
        fill(scratch, 0.0)
        for action in range(len(shares)):
            row = shares[action]
            if len(eligible) and not eligible[action]:
                fill(row, 0.0)
            for i in range(len(retired)):
                row[i] = 0.0 if retired[i] else row[i]
            add(row, scratch)
        rescale(scratch, picks, shares)
    else:
        for i in range(len(picks)):
            if (len(retired) and retired[i]) or (
                len(eligible) and picks[i] != ASLEEP and not eligible[picks[i]]
            ):
                picks[i] = ASLEEP
