"""What becomes of each decision: it is pending until it is rewarded, defaulted, discarded or cancelled."""

import math
from typing import Any, NamedTuple

import numpy as np

from hedgerow.kernels.arrays import Record, State, new_record
from hedgerow.kernels.compiler.jit import compiled, inlined, kernel
from hedgerow.kernels.delay import LEARN, WAIT, DelayModel, new_delay_model
from hedgerow.kernels.pages import PageTable
from hedgerow.kernels.rounds import CompiledLearner, Round, RoundBuffer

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
# One late reward can free millions of closed decisions to be counted. So that no call waits for them all, the
# oldest pending decision moves on by at most BURST at once, and then by SWEEP_RATE for each decision or report.
BURST, SWEEP_RATE = 8192, 8
DONE, BLOCKED = -1, -2  # These stand in place of the next decision to learn.
UNLIMITED = 2**62

COUNTS = np.dtype([(name, "i8") for name in ("decisions", *STATUS_NAMES.values(), "evicted")])
CURSOR = np.dtype(
    [
        ("oldest_pending", "i8"),  # All before this one are closed. In a backlog, it may be closed itself.
        # This is its time. It is infinity if there is none, and minus infinity while its page is absent.
        ("oldest_time", "f8"),
        ("sweep_limit", "i8"),  # It may move on as far as this,
        ("is_held_back", "i8"),  # and this says whether that stopped it.
        ("next_turn", "i8"),
        ("now", "f8"),
    ]
)
POLICY = np.dtype(
    [
        ("window", "f8"),
        ("default_loss", "f8"),  # A decision gets this when its window closes, and NaN discards it.
        ("max_pending", "i8"),
        ("first_kept", "i8"),  # The decisions before this one no longer fit in memory.
        ("must_warn", "i8"),  # While this is set, an eviction waits for Python.
        ("presumes", "i8"),  # If this is set, the learner learns the default early and is corrected later.
        ("commit", "i8"),  # A store's pages are marked with this when they change.
    ]
)


@compiled
class Ledger(NamedTuple):
    rounds: RoundBuffer
    pages: PageTable
    counts: Record
    cursor: Record
    policy: Record  # It follows from the settings, so it is not saved.
    delay: DelayModel

    def open(self) -> None:
        """Record that the next decision has been made."""
        cursor, number = self.cursor, self.counts["decisions"]
        entry, page = self.rounds.entry(number), self.pages.row(number)
        entry["status"], entry["time"], entry["loss"] = PENDING, cursor["now"], math.nan
        entry["overtaken"], entry["learned"], entry["wave"] = 0, NOT_YET, self.delay.totals["waves"]
        entry["taught"] = 0.0
        page["changed"] = page["filled"] = self.policy["commit"]
        self.delay.note_decision(entry["action"])
        self.counts["decisions"] += 1
        self.counts["pending"] += 1
        cursor["oldest_time"] = min(cursor["oldest_time"], cursor["now"])
        extend_sweep(cursor)

    def is_overdue(self, now: float) -> bool:
        """Return whether the window of the oldest pending decision has passed."""
        return bool(now - self.cursor["oldest_time"] >= self.policy["window"])

    def must_close(self, room: int) -> bool:
        """Return whether the oldest pending decision is overdue, or is in the way of `room` new ones."""
        cursor, policy = self.cursor, self.policy
        is_full = self.counts["pending"] + room > policy["max_pending"]
        return bool(
            self.is_overdue(cursor["now"]) | is_full | (cursor["oldest_pending"] < policy["first_kept"])
        )

    def expire(self, learner: CompiledLearner, now: float, room: int) -> bool:
        """Close the decisions whose window has passed, and evict as many more as `room` new ones need.

        Return False if Python must run first, for example to load a page. The same call then goes on.
        """
        self.cursor["now"] = max(self.cursor["now"], now)
        if not (self.must_close(room) or self.cursor["is_held_back"]):
            return True
        return self.sweep(learner, advance(self, room), room)

    def record(self, learner: CompiledLearner, number: int, loss: float) -> int:
        """Close a decision with its loss, or cancel it if that is NaN. Return whether it was pending, or BLOCKED."""
        cursor = self.cursor
        if number < cursor["oldest_pending"]:
            return 0
        if not self.pages.has(number, number + 1):
            return BLOCKED
        entry = self.pages.entry(self.rounds, number)
        if entry["status"] != PENDING:
            return 0
        if not math.isnan(loss):
            is_success = loss != self.policy["default_loss"]
            self.delay.note_report(number, entry, loss, is_success, self.counts["decisions"])
        extend_sweep(cursor)
        is_due = self.close(number, entry, CANCELLED if math.isnan(loss) else REWARDED, loss)
        self.sweep(learner, number if is_due else advance(self, 0), 0)
        return 1

    def close(self, number: int, entry: Record, status: int, loss: float) -> bool:
        """Give a decision its outcome. Return whether that is to be learned now, and not in its turn."""
        counts = self.counts
        entry["status"], entry["loss"] = status, loss
        self.pages.row(number)["changed"] = self.policy["commit"]
        counts["pending"] -= 1
        counts["rewarded"] += status == REWARDED
        counts["defaulted"] += status == DEFAULTED
        counts["discarded"] += status in (DISCARDED, CANCELLED)
        counts["cancelled"] += status == CANCELLED
        if entry["learned"] != LEARNED and self.policy["presumes"] and self.delay.learns_in_order():
            return False
        if entry["learned"] == SKIPPED and status == REWARDED:
            # Where nearly every decision is reported, a skipped one's report is fair.
            entry["learned"] = NOT_YET
        return True

    def sweep(self, learner: CompiledLearner, number: int, room: int) -> bool:
        """Learn this decision, and each that `advance` stops at. Return whether that reached the end."""
        while number >= 0:
            entry = self.pages.entry(self.rounds, number)
            self.learn(learner, number, entry, entry["loss"])
            number = advance(self, room)
        return number == DONE

    def can_take_turns(self) -> bool:
        start = self.cursor["next_turn"]
        return not self.policy["presumes"] or self.pages.has(start, self.last_turn())

    def last_turn(self) -> int:
        """Return the decision before which the turns stop this time. Large rounds have small pages, and fewer."""
        most = self.cursor["next_turn"] + min(MAX_TURNS, 4 << self.pages.bits)
        return min(self.counts["decisions"], most)  # type: ignore[no-any-return]

    def learn_in_turn(self, learner: CompiledLearner) -> None:
        """Go on through the decisions that are old enough. Each has one turn, and a silent one gets the default."""
        cursor, decisions = self.cursor, self.counts["decisions"]
        if not self.policy["presumes"] or cursor["next_turn"] == decisions:
            return
        self.delay.refresh()
        for number in range(cursor["next_turn"], self.last_turn()):
            entry = self.pages.entry(self.rounds, number)
            turn, is_silent = self.delay.turn(number, entry, decisions), entry["status"] == PENDING
            if turn == WAIT:
                break
            if turn == LEARN:
                self.delay.note_turn(is_silent)
            if entry["learned"] == NOT_YET:
                self.pages.row(number)["changed"] = self.policy["commit"]
                if turn == LEARN:
                    loss = self.policy["default_loss"] if is_silent else entry["loss"]
                    self.learn(learner, number, entry, loss)
                else:
                    entry["learned"] = SKIPPED
            cursor["next_turn"] = number + 1

    def learn(self, learner: CompiledLearner, number: int, entry: Record, loss: float) -> None:
        """Teach a decision's loss, or correct the default if that has been taught."""
        taught = entry["taught"]
        is_new = entry["learned"] == NOT_YET and not math.isnan(loss)
        if is_new or (entry["learned"] == LEARNED and loss != taught):
            entry["learned"], entry["taught"] = LEARNED, loss
            round = self.rounds.round_in(self.pages.slot(self.rounds, number, entry), entry)
            teach(round, learner, math.nan if is_new else taught, loss)

    def export_state(self) -> State:
        return {"kind": "ledger", "version": 1, "counts": self.counts, "cursor": self.cursor}


@kernel
def advance(ledger: Ledger, room: int) -> int:
    """Move the oldest pending decision on, closing those that must go. Stop at one that is to be learned."""
    counts, cursor, policy = ledger.counts, ledger.cursor, ledger.policy
    for number in range(cursor["oldest_pending"], counts["decisions"]):
        if not ledger.pages.has(number, number + 1):
            cursor["oldest_time"] = -math.inf
            return BLOCKED
        entry = ledger.pages.entry(ledger.rounds, number)
        cursor["oldest_time"] = entry["time"]
        is_overdue, is_pending = ledger.is_overdue(cursor["now"]), entry["status"] == PENDING
        if not ledger.must_close(room) and (is_pending or number >= cursor["sweep_limit"]):
            cursor["is_held_back"] = not is_pending
            return DONE
        if is_pending:
            if policy["must_warn"] and not is_overdue:
                return BLOCKED
            counts["evicted"] += not is_overdue
            status = DISCARDED if math.isnan(policy["default_loss"]) else DEFAULTED
            if ledger.close(number, entry, status, policy["default_loss"]):
                return number
        entry["overtaken"], cursor["oldest_pending"] = counts["decisions"] - 1 - number, number + 1
        ledger.pages.row(number)["changed"] = policy["commit"]
        if number >= cursor["next_turn"]:
            cursor["next_turn"] = number + 1
            ledger.delay.note_turn(entry["status"] == DEFAULTED)
            if entry["learned"] == NOT_YET:
                return number
    cursor["oldest_time"], cursor["is_held_back"] = math.inf, False
    return DONE


@inlined
def extend_sweep(cursor: Record) -> None:
    oldest = cursor["oldest_pending"]
    cursor["sweep_limit"] = min(max(cursor["sweep_limit"], oldest) + SWEEP_RATE, oldest + BURST)


@kernel
def teach(round: Round, learner: Any, presumed: float, loss: float) -> None:
    """This is no method, which would be inlined, so that an entry holds only one copy of the learner's code."""
    if round.advice.anyone_awake():
        if math.isnan(presumed):
            learner.learn(round, loss)
        else:
            learner.revise(round, presumed, loss)


def new_ledger(rounds: RoundBuffer, pages: PageTable) -> Ledger:
    """Return a ledger whose decisions wait for ever."""
    cursor, policy = new_record(CURSOR), new_record(POLICY)
    cursor["oldest_time"], policy["window"], policy["max_pending"] = math.inf, math.inf, UNLIMITED
    return Ledger(rounds, pages, new_record(COUNTS), cursor, policy, new_delay_model(rounds.actions))
