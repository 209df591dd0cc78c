"""The assumption that no action was less likely than the least probability in the log, and its checks."""

import math

import numpy as np

from hedgerow.evaluation.audit import ProbabilityAudit, uncovered
from hedgerow.evaluation.robust import UNREACHABLE
from hedgerow.kernels.arrays import Floats

MIN_PLAYS = 200  # A floor narrows the intervals only if it promises each action this many plays.
LIKELY_USEFUL = 0.005  # A log is usually long enough for a floor this high.


def first_guess(probabilities: Floats, weights: Floats, *, fixed_sample: bool) -> float:
    """Return the floor that the whole log will probably have, from its first rows. A wrong guess costs a pass."""
    least = _rounded(float(probabilities.min()))
    is_useful = fixed_sample or least >= LIKELY_USEFUL or least * len(probabilities) >= MIN_PLAYS
    return least * (is_useful and weights.max() == 1)


def floor_of(audit: ProbabilityAudit, sums: Floats, *, fixed_sample: bool) -> float:
    """Return the floor to assume, or 0 if it would not help or if the log contradicts it."""
    least = _rounded(audit.rarest[0])
    is_useful = fixed_sample or least * audit.rounds >= MIN_PLAYS
    return least * (is_useful and audit.max_weight == 1 and not is_contradicted(sums))


def is_contradicted(sums: Floats) -> bool:
    """Return whether a policy advises what the logger could not have played. `sums` are those of `DoublyRobust`."""
    return bool(sums[UNREACHABLE].any() or uncovered(sums).any())


def assumption(floor: float) -> str:
    chance = np.format_float_positional(floor, precision=10, trim="-")
    return (
        f"This assumes that whatever a policy advises had a chance of at least {chance} of being played, as every "
        "logged action had. Nothing in the log contradicts that."
    )


def _rounded(probability: float) -> float:
    """Round down to two digits, so that the first rows usually give the whole log's floor."""
    unit = 10.0 ** (math.floor(math.log10(probability)) - 1)
    return min(math.floor(probability / unit + 1e-9) * unit, probability)
