"""What becomes of each decision: it is pending until it is rewarded, defaulted, discarded or cancelled."""

import math
from typing import Any, NamedTuple

import numpy as np

from hedgerow.kernels.arrays import Record, State, new_record
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.delay import LEARN, WAIT, DelayModel, new_delay_model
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

# These stored codes say whether a decision has been learned. A pending one that has, has had the default. One is
# skipped if its reward may have been lost in an outage.
NOT_YET, LEARNED, SKIPPED = range(3)
MAX_TURNS = 64  # At most this many earlier decisions are learned before a new one, so that none waits long.

COUNTS = np.dtype([(name, "i8") for name in ("decisions", *STATUS_NAMES.values(), "evicted")])
CURSOR = np.dtype([("oldest_pending", "i8"), ("next_turn", "i8"), ("now", "f8")])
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
        entry["overtaken"], entry["learned"], entry["wave"] = 0, NOT_YET, self.delay.totals["waves"]
        self.delay.note_decision(entry["action"])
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
            self.close(learner, cursor["oldest_pending"], status, policy["default_loss"])

    def record(self, learner: CompiledLearner, number: int, loss: float) -> bool:
        """Close a decision with its loss, or cancel it if that is NaN. Return False if it was not pending."""
        entry = self.rounds.entry(number)
        if number < self.cursor["oldest_pending"] or entry["status"] != PENDING:
            return False
        if not math.isnan(loss + self.policy["default_loss"]):
            is_success = loss != self.policy["default_loss"]
            self.delay.note_report(number, entry, loss, is_success, self.counts["decisions"])
        self.close(learner, number, CANCELLED if math.isnan(loss) else REWARDED, loss)
        return True

    def close(self, learner: CompiledLearner, number: int, status: int, loss: float) -> None:
        entry, counts = self.rounds.entry(number), self.counts
        entry["status"], entry["loss"] = status, loss
        counts["pending"] -= 1
        counts["rewarded"] += status == REWARDED
        counts["defaulted"] += status == DEFAULTED
        counts["discarded"] += status in (DISCARDED, CANCELLED)
        counts["cancelled"] += status == CANCELLED
        if entry["learned"] != LEARNED and self.policy["presumes"] and self.delay.learns_in_order():
            number = self.advance()
        elif entry["learned"] == SKIPPED and status == REWARDED:
            # Where nearly every decision is reported, a skipped one's report is fair.
            entry["learned"] = NOT_YET
        while number >= 0:
            self.learn(learner, number, self.rounds.entry(number)["loss"])
            number = self.advance()

    def advance(self) -> int:
        """Move the oldest pending decision on. Stop at a closed one that awaits its turn and return it, or else -1."""
        cursor, decisions = self.cursor, self.counts["decisions"]
        for number in range(cursor["oldest_pending"], decisions):
            entry = self.rounds.entry(number)
            if entry["status"] == PENDING:
                break
            entry["overtaken"], cursor["oldest_pending"] = decisions - 1 - number, number + 1
            if number >= cursor["next_turn"]:
                cursor["next_turn"] = number + 1
                self.delay.note_turn(entry["status"] == DEFAULTED)
                if entry["learned"] == NOT_YET:
                    return number
        return -1

    def learn_in_turn(self, learner: CompiledLearner) -> None:
        """Go on through the decisions that are old enough. Each has one turn, and a silent one gets the default."""
        cursor, decisions = self.cursor, self.counts["decisions"]
        if not self.policy["presumes"] or cursor["next_turn"] == decisions:
            return
        self.delay.refresh()
        for number in range(cursor["next_turn"], min(decisions, cursor["next_turn"] + MAX_TURNS)):
            entry = self.rounds.entry(number)
            turn, is_silent = self.delay.turn(number, entry, decisions), entry["status"] == PENDING
            if turn == WAIT:
                break
            if turn == LEARN:
                self.delay.note_turn(is_silent)
            if entry["learned"] == NOT_YET:
                if turn == LEARN:
                    self.learn(learner, number, self.policy["default_loss"] if is_silent else entry["loss"])
                else:
                    entry["learned"] = SKIPPED
            cursor["next_turn"] = number + 1

    def learn(self, learner: CompiledLearner, number: int, loss: float) -> None:
        """Teach a decision's loss, or correct the default if that has been taught."""
        entry, default = self.rounds.entry(number), self.policy["default_loss"]
        is_new = entry["learned"] == NOT_YET and not math.isnan(loss)
        if is_new or (entry["learned"] == LEARNED and loss != default):
            entry["learned"] = LEARNED
            teach(self.rounds, number, learner, math.nan if is_new else default, loss)

    def export_state(self) -> State:
        return {"kind": "ledger", "version": 1, "counts": self.counts, "cursor": self.cursor}


@kernel
def teach(rounds: RoundBuffer, number: int, learner: Any, presumed: float, loss: float) -> None:
    """This is no method, which would be inlined, so that an entry holds only one copy of the learner's code."""
    if math.isnan(presumed):
        rounds.teach(number, learner, loss)
    elif rounds.round(number).advice.anyone_awake():
        learner.revise(rounds.round(number), presumed, loss)


def new_ledger(rounds: RoundBuffer, actions: int) -> Ledger:
    return Ledger(
        rounds, new_record(COUNTS), new_record(CURSOR), new_record(POLICY), new_delay_model(actions)
    )
