"""What becomes of each decision: it is pending until it is rewarded, defaulted or discarded."""

import math
from typing import Any, NamedTuple

import numpy as np

from hedgerow.kernels.arrays import Records
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.rounds import CompiledLearner, RoundBuffer

# A decision's state. PRESUMED is pending, but already learned at the default loss.
PENDING, PRESUMED, REWARDED, DEFAULTED, DISCARDED, CANCELLED = range(6)
# The answer to a reward or a cancellation.
ACCEPTED, DUPLICATE, CONFLICTING, LATE = range(4)

COUNTS = (
    *("decisions", "pending", "rewarded", "defaulted", "discarded"),
    *("cancelled", "evicted", "duplicate", "conflicting", "late"),
)
TALLY = np.dtype(
    [
        *((count, "i8") for count in COUNTS),
        ("head", "i8"),  # the oldest pending decision
        ("counted", "i8"),  # the decisions before this one are in the evidence, and need no slot
        ("review", "i8"),  # the decision before which the experts' needs are next worked out
        ("in_losses", "i8"),  # whether outcomes are reported as losses
        ("presumed", "i8"),  # no decision before this one is still PENDING
        ("newest", "i8"),  # the newest decision with a reward other than the default
        ("first_heard", "i8"),  # decisions made before the first such reward, unless that was prompt
        ("arrivals", "i8"),
        ("lag", "f8"),  # how far behind `newest` such rewards arrive, on average
        ("age", "f8"),  # and how far behind the newest decision
        ("now", "f8"),
        ("window", "f8"),
        ("default", "f8"),  # the loss of a decision whose window closes; NaN discards it
        ("presumes", "i8"),
        ("max_pending", "i8"),
        ("max_span", "i8"),  # the most decisions that are kept whole, from `head` on
        ("remember", "i8"),
        ("horizon", "i8"),
    ],
    align=True,
)

LAG_MEMORY = 256
FIRST_SILENCE = 48  # with more pending, a first reward for the newest is taken for a batch in reverse
LONGEST_SILENCE = 8  # in mean gaps between successes
REVISED_SHARE = 0.05  # of the decisions, when rewards are exponentially delayed


@compiled
class Ledger(NamedTuple):
    rounds: RoundBuffer
    tally: Records

    def is_full(self) -> bool:
        """Whether room must be made in the rings before another decision."""
        tally = self.tally[0]
        history = min(tally["decisions"], tally["remember"])
        span = tally["decisions"] - tally["counted"]
        return bool(span >= len(self.rounds.memos) or history >= len(self.rounds.entries))

    def open(self) -> None:
        """Record that the next decision has been made."""
        tally = self.tally[0]
        entry = self.rounds.entry(tally["decisions"])
        entry["state"], entry["time"], entry["loss"] = PENDING, tally["now"], math.nan
        entry["overtaken"] = 0
        tally["decisions"] += 1
        tally["pending"] += 1

    def expire(self, learner: CompiledLearner, now: float, room: int) -> None:
        """Close the decisions whose window has passed, and as many more as `room` new ones need."""
        tally = self.tally[0]
        tally["now"] = max(tally["now"], now)
        while tally["pending"]:
            waited = tally["now"] - self.rounds.entry(tally["head"])["time"]
            if waited < tally["window"]:
                span = tally["decisions"] - tally["head"]
                if tally["pending"] + room <= tally["max_pending"] and span + room <= tally["max_span"]:
                    break
                tally["evicted"] += 1
            state = DISCARDED if math.isnan(tally["default"]) else DEFAULTED
            close(self, learner, tally["head"], state, tally["default"])

    def settle(self, learner: CompiledLearner, number: int, loss: float) -> int:
        """Take a decision's loss, or its cancellation when `loss` is NaN."""
        tally, entry = self.tally[0], self.rounds.entry(number)
        state = CANCELLED if math.isnan(loss) else REWARDED
        forgotten = number < min(tally["head"], tally["decisions"] - tally["remember"])
        if forgotten or entry["state"] == DEFAULTED or entry["state"] == DISCARDED:
            tally["late"] += 1
            return LATE
        if entry["state"] == state and (state == CANCELLED or entry["loss"] == loss):
            tally["duplicate"] += 1
            return DUPLICATE
        if entry["state"] > PRESUMED:
            tally["conflicting"] += 1
            return CONFLICTING
        if tally["presumes"] and state == REWARDED and loss != tally["default"]:
            self.presume_overdue(learner, number)
        close(self, learner, number, state, loss)
        return ACCEPTED

    def presume_overdue(self, learner: CompiledLearner, arrived: int) -> None:
        """Teach the default for decisions that rewards have overtaken by more than is usual.

        Where only successes are reported, the learner would otherwise see nothing else for a whole window.
        Waiting one mean lag teaches failures as promptly as successes. Where successes are common it waits
        longer, so that few presumptions have to be revised.
        """
        tally = self.tally[0]
        if tally["arrivals"] == 0:
            prompt = arrived == tally["decisions"] - 1 and tally["pending"] <= FIRST_SILENCE
            tally["first_heard"] = 0 if prompt else tally["decisions"]
        tally["arrivals"] += 1
        tally["lag"] += (max(tally["newest"] - arrived, 0) - tally["lag"]) / min(
            tally["arrivals"], LAG_MEMORY
        )
        tally["age"] += (tally["decisions"] - 1 - arrived - tally["age"]) / min(tally["arrivals"], LAG_MEMORY)
        if arrived <= tally["newest"]:
            return
        tally["newest"] = arrived
        if (
            arrived < tally["first_heard"]
        ):  # the first batch of rewards is still showing how shuffled they are
            return
        patience = max(math.log(self.success_rate() / REVISED_SHARE), 1.0) * tally["lag"]
        self.presume_before(learner, arrived - int(patience))

    def presume_silence(self, learner: CompiledLearner) -> None:
        """Between rare successes, where nothing else is ever reported, go on teaching the default.

        Otherwise the learner would always decide in its mood just after a success. It stops when the silence
        is too long to be chance, as in an outage.
        """
        tally, rate = self.tally[0], self.success_rate()
        if tally["rewarded"] == tally["arrivals"] > 0 and rate < 0.5:
            overdue = tally["decisions"] - int(2 * tally["age"])
            self.presume_before(learner, min(overdue, tally["newest"] + int(LONGEST_SILENCE / rate)))

    def success_rate(self) -> float:
        """The share of rewards other than the default, among the decisions that have been learned."""
        tally = self.tally[0]
        return float(tally["arrivals"] / max(tally["presumed"], tally["head"], tally["arrivals"], 1))

    def presume_before(self, learner: CompiledLearner, stop: int) -> None:
        tally = self.tally[0]
        for number in range(max(tally["presumed"], tally["head"]), stop):
            entry = self.rounds.entry(number)
            if entry["state"] == PENDING:
                entry["state"] = PRESUMED
                teach(self.rounds, number, learner, tally["default"])
            tally["presumed"] = number + 1


@kernel
def teach(rounds: RoundBuffer, number: int, learner: CompiledLearner, loss: float) -> None:
    """Not a method, which would be inlined, so that a learner's code is compiled into an entry only once."""
    rounds.teach(number, learner, loss)


@kernel
def close(ledger: Ledger, learner: Any, number: int, state: int, loss: float) -> None:
    rounds, tally = ledger.rounds, ledger.tally[0]
    entry = rounds.entry(number)
    if entry["state"] == PENDING:
        if not math.isnan(loss):
            teach(rounds, number, learner, loss)
    elif loss != tally["default"] and rounds.round(number).advice.anyone_awake():
        learner.revise(rounds.round(number), tally["default"], loss)
    entry["state"], entry["loss"] = state, loss
    tally["pending"] -= 1
    tally["rewarded"] += state == REWARDED
    tally["defaulted"] += state == DEFAULTED
    tally["discarded"] += state >= DISCARDED
    tally["cancelled"] += state == CANCELLED
    while tally["head"] < tally["decisions"] and rounds.entry(tally["head"])["state"] > PRESUMED:
        rounds.entry(tally["head"])["overtaken"] = tally["decisions"] - 1 - tally["head"]
        tally["head"] += 1
