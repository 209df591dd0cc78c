"""Adding recent rounds to the evidence. It is done in batches, so that a single decision does not wait for it."""

import math

from hedgerow.kernels.compiler.jit import entry
from hedgerow.kernels.evidence.scoring import PENDING, Observation
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.ledger import CANCELLED, DISCARDED
from hedgerow.kernels.rounds import RoundBuffer

NEVER = 2**62


@entry
def count(evidence: Evidence, rounds: RoundBuffer, start: int, stop: int, peeking: bool) -> None:
    """Count rounds start to stop - 1. Where the batches begin and end makes no difference.

    While `peeking`, on a copy, no new plan takes effect, since it would rest on rewards that may be unknown.
    """
    for number in range(start, stop):
        entry, round = rounds.entry(number), rounds.round(number)
        if entry["status"] not in (DISCARDED, CANCELLED):
            reward = PENDING if math.isnan(entry["loss"]) else 1 - entry["loss"]
            outcome = Observation(
                round.action, round.probability, reward, 1.0, rounds.distributions[rounds.slot(number)]
            )
            evidence.record(round.advice, outcome, NEVER if peeking else entry["overtaken"])
