"""Allocating the traffic for exploring to the experts that a verdict is waiting for."""

import numpy as np

from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.verdict.bounds import ConfidenceBounds
from hedgerow.verdict.selection import select

TIE_RATIO = 3  # A lead that is this many times smaller than its margin of error counts as a tie.
SETTLED_RATIO = 2  # A lead of this many margins of error needs no more data.


def needs(bounds: ConfidenceBounds, running: Flags, tolerance: float) -> Floats:
    """Return the rounds needed to compare each expert with the likeliest choice, as a multiple of those so far.

    The choice is in every comparison, so it needs their sum. A beaten expert still needs a little: rewards
    may drift, so one that is never played again returns to the race.
    """
    choice = select(bounds, running, tolerance).choice
    lead = -np.nan_to_num(bounds.difference(choice))
    error = np.maximum(lead - bounds.lead(choice), 1e-12)
    result: Floats = running * (SETTLED_RATIO * error / np.maximum(lead + tolerance, error / TIE_RATIO)) ** 2
    result[choice] = 0
    result[choice] = result.sum()
    return result
