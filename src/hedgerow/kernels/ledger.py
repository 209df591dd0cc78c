"""What becomes of each decision: it is pending until it is rewarded, defaulted, discarded or cancelled."""

import math
from typing import Any, NamedTuple

import numpy as np

from hedgerow.kernels.arrays import Record, State, new_record
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.delay import DelayModel, new_delay_model
from hedgerow.kernels.rounds import CompiledLearner, RoundBuffer

# These codes are stored, so never change one.
PENDING, REWARDED, DEFAULTED, DISCARDED, CANCELLED = 0, 2, 3, 4, 5
STATUS_NAMES: dict[int, Any] = {
    PENDING: "pending",
    REWARDED: "rewarded",
    DEFAULTED: "defaulted",
    DISCARDED: "discarded",
    CANCELLED: "cancelled",
}

COUNTS = np.dtype([(name, "i8") for name in ("decisions", *STATUS_NAMES.values(), "evicted")])
CURSOR = np.dtype([("oldest_pending", "i8"), ("now", "f8")])
POLICY = np.dtype(
    [
        ("window", "f8"),
        ("default_loss", "f8"),  # A decision gets this when its window closes, and NaN discards it.
        ("max_pending", "i8"),
        ("max_span", "i8"),  # At most this many decisions are kept whole, from the oldest pending one on.
        ("presumes", "i8"),  # If this is set, the learner learns the default early and is corrected later.
    ]
)


@compiled
class Ledger(NamedTuple):
    rounds: RoundBuffer
    counts: Record
    cursor: Record
    policy: Record  # It follows from the settings, so it is not saved.
    delay: DelayModel

    def open(self) -> None:
        """Record that the next decision has been made."""
        entry = self.rounds.entry(self.counts["decisions"])
        entry["status"], entry["time"], entry["loss"] = PENDING, self.cursor["now"], math.nan
        entry["overtaken"] = 0
        self.counts["decisions"] += 1
        self.counts["pending"] += 1

    def is_overdue(self, now: float) -> bool:
        """Return whether the window of some pending decision has passed."""
        waited = now - self.rounds.entry(self.cursor["oldest_pending"])["time"]
        return bool(self.counts["pending"] > 0 and waited >= self.policy["window"])

    def expire(self, learner: CompiledLearner, now: float, room: int) -> None:
        """Close the decisions whose window has passed, and evict as many more as `room` new ones need."""
        counts, cursor, policy = self.counts, self.cursor, self.policy
        cursor["now"] = max(cursor["now"], now)
        while counts["pending"]:
            if not self.is_overdue(cursor["now"]):
                span = counts["decisions"] - cursor["oldest_pending"]
                if counts["pending"] + room <= policy["max_pending"] and span + room <= policy["max_span"]:
                    break
                counts["evicted"] += 1
            status = DISCARDED if math.isnan(policy["default_loss"]) else DEFAULTED
            close(self, learner, cursor["oldest_pending"], status, policy["default_loss"])

    def record(self, learner: CompiledLearner, number: int, loss: float) -> bool:
        """Close a decision with its loss, or cancel it if that is NaN. Return False if it was not pending."""
        oldest = self.cursor["oldest_pending"]
        if number < oldest or self.rounds.entry(number)["status"] != PENDING:
            return False
        status = CANCELLED if math.isnan(loss) else REWARDED
        if self.policy["presumes"] and status == REWARDED and loss != self.policy["default_loss"]:
            self.presume_before(learner, self.delay.observe_success(number, self.counts, oldest))
        close(self, learner, number, status, loss)
        return True

    def presume_silent(self, learner: CompiledLearner) -> None:
        self.presume_before(learner, self.delay.silent_before(self.counts, self.cursor["oldest_pending"]))

    def presume_before(self, learner: CompiledLearner, stop: int) -> None:
        statistics = self.delay.statistics
        for number in range(max(statistics["presumed"], self.cursor["oldest_pending"]), stop):
            if self.rounds.entry(number)["status"] == PENDING:
                teach(self.rounds, number, learner, self.policy["default_loss"])
            statistics["presumed"] = number + 1

    def export_state(self) -> State:
        return {"kind": "ledger", "version": 1, "counts": self.counts, "cursor": self.cursor}


@kernel
def teach(rounds: RoundBuffer, number: int, learner: CompiledLearner, loss: float) -> None:
    """Call `rounds.teach` without inlining it, so that an entry holds only one copy of the learner's code."""
    rounds.teach(number, learner, loss)


@kernel
def close(ledger: Ledger, learner: Any, number: int, status: int, loss: float) -> None:
    rounds, counts, cursor = ledger.rounds, ledger.counts, ledger.cursor
    default = ledger.policy["default_loss"]
    if number >= ledger.delay.statistics["presumed"]:
        if not math.isnan(loss):
            teach(rounds, number, learner, loss)
    elif loss != default and rounds.round(number).advice.anyone_awake():
        learner.revise(rounds.round(number), default, loss)
    entry = rounds.entry(number)
    entry["status"], entry["loss"] = status, loss
    counts["pending"] -= 1
    counts["rewarded"] += status == REWARDED
    counts["defaulted"] += status == DEFAULTED
    counts["discarded"] += status in (DISCARDED, CANCELLED)
    counts["cancelled"] += status == CANCELLED
    oldest = cursor["oldest_pending"]
    while oldest < counts["decisions"] and rounds.entry(oldest)["status"] != PENDING:
        rounds.entry(oldest)["overtaken"] = counts["decisions"] - 1 - oldest
        oldest += 1
    cursor["oldest_pending"] = oldest


def new_ledger(rounds: RoundBuffer) -> Ledger:
    return Ledger(rounds, new_record(COUNTS), new_record(CURSOR), new_record(POLICY), new_delay_model())
