"""Adding recent rounds to the evidence. It is done in batches, so that a single decision does not wait for it."""

import math
from typing import Any, NamedTuple

from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.compiler.jit import entry, inlined
from hedgerow.kernels.evidence.observation import PENDING, Observation
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.ledger import CANCELLED, DEFAULTED, DISCARDED, SKIPPED
from hedgerow.kernels.pages import PageTable
from hedgerow.kernels.rounds import RoundBuffer

NEVER = 2**62
# CLOSED rounds are counted for good. The other two modes are for copies. While PEEKING, no new plan takes effect,
# since it would rest on rewards that may be unknown. While PRESUMING, a pending decision has the default reward,
# unless an outage may have lost its own.
CLOSED, PEEKING, PRESUMING = range(3)


class Counting(NamedTuple):
    """How to read the rounds."""

    mode: int
    default: float  # This is the default reward, or NaN.
    forecasts: int  # This many numbers at the start of each memo are forecasts.
    bounded: int  # The decisions from this one on go only into the point estimates.
    exposures: (
        Floats  # While PEEKING, this is each decision's chance that a success would have been reported.
    )


@entry
def count(
    evidence: Evidence, rounds: RoundBuffer, pages: PageTable, start: int, stop: int, how: Counting
) -> None:
    """Count rounds start to stop - 1. Where the batches begin and end makes no difference."""
    for number in range(start, stop):
        entry = pages.entry(rounds, number)
        slot = pages.slot(rounds, number, entry)
        round = rounds.round_in(slot, entry)
        is_dropped, reward = entry["status"] in (DISCARDED, CANCELLED), 1 - entry["loss"]
        if how.mode == CLOSED:
            note_outcome(evidence.outcomes[round.action], entry["status"], reward - how.default)
        is_dropped |= how.mode == PRESUMING and entry["learned"] == SKIPPED
        if how.mode == PRESUMING and math.isnan(reward) and not is_dropped:
            reward = how.default
        exposure = how.exposures[number - start] if how.mode == PEEKING else 1.0
        seen = how.default if math.isnan(reward) else reward
        if exposure != 1:
            seen -= (1 - exposure) * how.default
        if is_dropped or math.isnan(seen) or not exposure:
            seen = exposure = 0.0
        observation = Observation(
            round.action, round.probability, PENDING if math.isnan(reward) else reward, 1.0,
            rounds.distributions[slot], round.memo[: how.forecasts], seen, exposure, number, entry["time"],
        )  # fmt: skip
        is_bounded = number < how.bounded and not is_dropped and not (how.mode == PRESUMING and not exposure)
        evidence.record(
            round.advice, observation, NEVER if how.mode == PEEKING else entry["overtaken"], is_bounded
        )


@inlined
def note_outcome(outcomes: Any, status: int, gain: float) -> None:
    outcomes["closed"] += 1
    outcomes["discarded"] += status in (DISCARDED, CANCELLED)
    outcomes["defaulted"] += status == DEFAULTED
    if status != DEFAULTED and not math.isnan(gain):
        outcomes["gains"] += gain
        outcomes["gain_squares"] += gain * gain
