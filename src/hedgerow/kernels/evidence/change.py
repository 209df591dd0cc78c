"""Detecting that a rival has pulled ahead of a trial's candidate, with a cumulative sum."""

from typing import Any

from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.compiler.elementary import log
from hedgerow.kernels.compiler.jit import inlined
from hedgerow.kernels.evidence.estimates import LEAST_CLIP, has_forecasts, importance
from hedgerow.kernels.evidence.layout import (
    BACKING,
    CLEARED,
    EXCESS,
    EXCESS_SQUARES,
    EXPECTED,
    PAIR_LEAD,
    PAIR_SQUARES,
    PRESENT,
    ROUNDS,
)
from hedgerow.kernels.evidence.observation import PENDING, Observation
from hedgerow.kernels.evidence.tolerance import TOLERANCE_SPREADS, tolerance_of

KEPT_LEAD = 0.4  # A lead that shrinks below this share of what it was is a sign of change.


@inlined
def watch(
    pairs: Floats, candidate: int, totals: Any, experts: Floats, expected: float, observation: Observation
) -> None:
    """Estimate each lead, and add up how far each rival has lately done better than the tolerance allows.

    For a rival that is ruled out, the sum is quicker: it trusts a learner's forecasts more, and it also counts the
    loss of much of the lead so far.
    """
    error = 0.0 if observation.reward == PENDING else observation.reward - expected
    ratio = importance(totals, observation)
    full, cautious = ratio * error, min(ratio, LEAST_CLIP if has_forecasts(observation) else ratio) * error
    allowed, spread = tolerance_of(totals), totals["auto_tolerance"] / TOLERANCE_SPREADS
    present, forecasts, backing = experts[PRESENT], experts[EXPECTED], experts[BACKING]
    own_forecast, own_backing = forecasts[candidate], backing[candidate]
    leads, squares = pairs[PAIR_LEAD], pairs[PAIR_SQUARES]
    for i in range(len(present)):
        lead = present[i] * (own_forecast - forecasts[i] + full * (own_backing - backing[i]))
        leads[i] += lead
        squares[i] += lead * lead
    excesses, squares, cleared, rounds = pairs[EXCESS], pairs[EXCESS_SQUARES], pairs[CLEARED], pairs[ROUNDS]
    for i in range(len(present)):
        kept = KEPT_LEAD * max(leads[i], 0.0) / (rounds[i] + 1) if cleared[i] else 0.0
        error = cautious if cleared[i] else full
        excess = forecasts[i] - own_forecast + error * (backing[i] - own_backing) + kept - allowed
        total = excesses[i] + present[i] * excess
        squares[i] = squares[i] + present[i] * (excess * excess + spread * spread) if total > 0 else 0.0
        excesses[i] = max(total, 0.0)


@inlined
def has_changed(pairs: Floats, rival: int, rounds: int) -> bool:
    """The threshold grows with the rounds, so that false alarms stay rare however long the trial runs."""
    return bool(pairs[EXCESS, rival] ** 2 > (2 * log(1.0 * rounds) + 4) * pairs[EXCESS_SQUARES, rival] > 0)
