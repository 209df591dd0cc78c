"""Exponential weights."""

import math

from hedgerow.kernels.advice import ASLEEP
from hedgerow.kernels.arrays import Floats, Picks, least, scale
from hedgerow.kernels.compiler.elementary import exp
from hedgerow.kernels.compiler.jit import kernel


@kernel
def softmax(losses: Floats, rate: float, picks: Picks, out: Floats) -> None:
    """Fill `out` with weights in proportion to exp(-rate * losses) for awake experts, and 0 for the others."""
    for i in range(len(picks)):
        out[i] = math.inf if picks[i] == ASLEEP else rate * losses[i]
    scale(out, 1 / exponentiate(out, least(out)))


@kernel
def exponentiate(penalties: Floats, lowest: float) -> float:
    """Replace each penalty by exp(lowest - penalty), or by 0 if it is infinite, and return their sum."""
    mass = 0.0
    for i in range(len(penalties)):
        weight = exp(lowest - penalties[i])
        penalties[i] = weight if penalties[i] < math.inf else 0.0
        mass += penalties[i]
    return mass
