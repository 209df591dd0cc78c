"""Whose advice it would help most to play, to reach a verdict and to keep it."""

import numpy as np

from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.verdict.bounds import ConfidenceBounds
from hedgerow.verdict.selection import rule

CLOSEST = 3  # a lead that is smaller than this fraction of its margin of error is as good as a tie
COMFORT = 2  # a lead that is this many margins of error is settled


def needs(limits: ConfidenceBounds, running: Flags, tolerance: float) -> Floats:
    """For each expert, the rounds that it takes to settle it against the likeliest choice, over those so far.

    The choice is in every comparison, so it needs their sum. A beaten expert still needs a little: rewards
    may drift, so one that is never played again returns to the race.
    """
    choice = rule(limits, running, tolerance).choice
    lead = -np.nan_to_num(limits.difference(choice))
    error = np.maximum(lead - limits.lead(choice), 1e-12)
    result: Floats = running * (COMFORT * error / np.maximum(lead + tolerance, error / CLOSEST)) ** 2
    result[choice] = 0
    result[choice] = result.sum()
    return result
