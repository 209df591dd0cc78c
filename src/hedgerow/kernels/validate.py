"""From advice as callers hold it (a row per expert) to `Advice`, checking it on the way."""

from typing import Any

import numba
from numba.extending import overload
from numpy.typing import NDArray

from hedgerow.kernels.advice import ASLEEP, PICKED, SOFT, Advice
from hedgerow.kernels.arrays import Flags, Floats, Picks, add, fill
from hedgerow.kernels.compiler.jit import INNER, kernel

SUM_TOLERANCE = 1e-3  # how far from 1 a distribution may sum; it is then rescaled
INVALID = -1


def faulty_rows(shares: NDArray[Any]) -> Any:
    """Which rows, along the last axis, `take_advice` would refuse. For naming them, in plain NumPy."""
    sums = shares.sum(axis=-1)
    return ~((shares.min(axis=-1) >= 0) & ((sums == 0) | (abs(sums - 1) <= SUM_TOLERANCE)))


def take_advice(given: NDArray[Any], actions: int, picks: Picks, shares: Floats, scratch: Floats) -> int:
    """Fill `picks` and `shares` from [N] actions or [N, K] probabilities; the form, or INVALID.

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
    faults = 0
    fill(scratch, 0.0)
    for action in range(actions):
        row = shares[action]
        for i in range(len(row)):
            faults += not row[i] >= 0
            scratch[i] += row[i]
    for i in range(len(picks)):
        faults += (scratch[i] != 0) & (not abs(scratch[i] - 1) <= SUM_TOLERANCE)
    if faults:
        return INVALID
    rescale(scratch, picks, shares)
    return SOFT


@overload(take_advice, jit_options=INNER, strict=False)  # type: ignore[untyped-decorator]
def _by_dimension(given: numba.types.Array, *rest: Any) -> Any:
    return take_picks if given.ndim == 1 else take_shares


@kernel
def transpose(source: NDArray[Any], target: Floats) -> None:
    """Four source rows at a time, so that each visit to a target row writes half a cache line."""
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
    """Divide each expert's shares by their sum, and put those with none to sleep."""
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
