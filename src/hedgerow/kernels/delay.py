"""When to presume that a pending decision will get no reward.

Where only successes are reported, a learner would otherwise see nothing else for a whole window. A "success"
here is any reward other than the default, and delays are counted in decisions.
"""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.arrays import Record, State
from hedgerow.kernels.compiler.jit import compiled

STATISTICS = np.dtype(
    [
        ("presumed", "i8"),  # The pending decisions before this one have been learned at the default.
        ("newest", "i8"),  # This is the newest decision with a success.
        ("first_batch", "i8"),  # This many decisions came before the first success, unless that was prompt.
        ("successes", "i8"),
        ("lag", "f8"),  # Successes arrive this far behind `newest`, on average,
        ("age", "f8"),  # and this far behind the newest decision.
    ]
)
LAG_MEMORY = 256
FIRST_SILENCE = 48  # With more pending, a first reward for the newest is taken for a batch in reverse.
LONGEST_SILENCE = 8  # This is in mean gaps between successes.
REVISED_SHARE = 0.05  # This share of the presumptions is wrong when delays are exponential.


@compiled
class DelayModel(NamedTuple):
    statistics: Record

    def observe_success(self, number: int, counts: Record, oldest_pending: int) -> int:
        """Note a success, and return the decision before which all have been overtaken by more than is usual."""
        stats, newest = self.statistics, counts["decisions"] - 1
        if stats["successes"] == 0:
            prompt = number == newest and counts["pending"] <= FIRST_SILENCE
            stats["first_batch"] = 0 if prompt else counts["decisions"]
        stats["successes"] += 1
        memory = min(stats["successes"], LAG_MEMORY)
        stats["lag"] += (max(stats["newest"] - number, 0) - stats["lag"]) / memory
        stats["age"] += (newest - number - stats["age"]) / memory
        if number <= stats["newest"]:
            return 0
        stats["newest"] = number
        if number < stats["first_batch"]:
            return 0
        return number - int(max(math.log(self.rate(oldest_pending) / REVISED_SHARE), 1.0) * stats["lag"])

    def silent_before(self, counts: Record, oldest_pending: int) -> int:
        """Return the decision before which all have been silent for too long, unless that looks like an outage."""
        stats, rate = self.statistics, self.rate(oldest_pending)
        if not (counts["rewarded"] == stats["successes"] > 0 and rate < 0.5):
            return 0
        return int(
            min(counts["decisions"] - int(2 * stats["age"]), stats["newest"] + int(LONGEST_SILENCE / rate))
        )

    def rate(self, oldest_pending: int) -> float:
        stats = self.statistics
        return float(stats["successes"] / max(stats["presumed"], oldest_pending, stats["successes"], 1))

    def export_state(self) -> State:
        return {"kind": "delay", "version": 1, "statistics": self.statistics}


def new_delay_model() -> DelayModel:
    return DelayModel(np.array([(0, -1, 0, 0, 0, 0)], STATISTICS)[0])
