"""The model of how long rewards take, which says when silence can be learned as the default reward.

A "success" is any reward other than the default. Age is counted in waves: a wave is a run of reports with no
decision between them. That clock does not depend on the machine's speed, gives a batch one age, and stops in an
outage. The model keeps only totals by action and age. docs/delay.md explains it.
"""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.arrays import Floats, Integers, Picks, Record, State, copy, new_record
from hedgerow.kernels.compiler.jit import compiled, entry, inlined, kernel

WAIT, LEARN, SKIP = range(3)  # These are what to do with the next decision in order.

BINS = 44  # Bin b holds the ages above 2^(b - 1), up to 2^b.
POOL = 0
MAX_GROUPS = 32  # Past this many, actions share their totals.
PRIOR_SUCCESSES = 5.0  # An action's delays are shrunk towards the pool's by this many successes.
# At most this share of the successes, and of the presumed failures, may turn out to be late. Waiting costs
# little where the rewards vary, since they then teach by themselves.
LATE_SHARE, LATE_SHARE_IF_VARIED = 0.25, 0.1
MIN_FAILURE_RATE = 0.05  # This keeps the wait finite where every reward comes.
# If more decisions than this are silent, outcomes are learned in the order of the decisions.
COMMON_SILENCE = 0.03
OUTAGE_BATCHES = 3  # A gap between reports that is this many times the usual one may be an outage.
MIN_REPORTS = 10  # No outage is declared before this many reports, or with fewer than this many missing.

TOTALS = np.dtype(
    [
        ("waves", "i8"),
        ("wave_start", "i8"),  # This many decisions came before the latest wave.
        ("usual_batch", "f8"),  # This is a fading maximum of the decisions between two waves.
        ("reports", "i8"),
        ("first_loss", "f8"),
        ("losses_vary", "i8"),  # Until they do, only silence tells the actions apart.
        ("silent_share", "f8"),  # This share of recent decisions had no report when their turn came.
        ("wait", "f8"),  # A silent decision is learned at the default once it is this old.
        ("next_fit", "i8"),
    ]
)
OUTAGE = np.dtype(
    [
        ("stop", "i8"),  # The decisions before this one were made before the last outage ended.
        ("deadline", "i8"),  # Their backlog is waited for until this decision.
        ("expected", "f8"),  # This many of their reports were missing,
        ("received", "f8"),  # and this many have come since, each weighted by one over its probability.
        ("received_at", "i8"),  # This many decisions had been made when the last of them came.
    ]
)


@compiled
class DelayModel(NamedTuple):
    """The first column of each table is for the pool of all actions."""

    totals: Record
    outage: Record
    plays: Floats  # [G + 1]
    # [BINS, 2, G + 1] Row b holds `plays` at the last two waves that are multiples of 2^b.
    past_plays: Floats
    successes: Floats  # [BINS, G + 1]
    rates: Floats  # [2, BINS] This is scratch for one action's rates of success by age, and for the pool's.

    def note_decision(self, action: int) -> None:
        self.plays[group_of(action)] += 1
        self.plays[POOL] += 1

    def note_report(self, number: int, entry: Record, loss: float, is_success: bool, decisions: int) -> None:
        totals, outage = self.totals, self.outage
        if decisions > totals["wave_start"] or not totals["waves"]:
            start_wave(self, decisions)
        if not totals["reports"]:
            totals["first_loss"] = loss
        totals["reports"] += 1
        totals["losses_vary"] |= loss != totals["first_loss"]
        age = float(totals["waves"] - entry["wave"])
        if number < outage["stop"]:
            outage["received"] += 1 / entry["probability"]
            outage["received_at"] = decisions
            age = min(age, totals["wait"])  # A backlog says nothing about the usual delays.
        if is_success:
            bin = bin_of(age)
            self.successes[bin, group_of(entry["action"])] += 1
            self.successes[bin, POOL] += 1

    def note_turn(self, was_silent: bool) -> None:
        self.totals["silent_share"] += (was_silent - self.totals["silent_share"]) / 256

    def learns_in_order(self) -> bool:
        """Return whether a report must wait for its decision's turn.

        Where silence is common, a learner would otherwise see runs of successes and then runs of failures.
        """
        return bool(self.totals["silent_share"] > COMMON_SILENCE or not self.totals["losses_vary"])

    def refresh(self) -> None:
        totals = self.totals
        if totals["waves"] >= totals["next_fit"]:
            totals["wait"] = fit_wait(self)
            totals["next_fit"] = totals["waves"] + 1 + min(totals["waves"] // 16, 256)

    def turn(self, number: int, entry: Record, decisions: int) -> int:
        """Return what to do with the oldest decision that has not had its turn."""
        totals, outage = self.totals, self.outage
        if number >= outage["stop"]:
            return LEARN if totals["waves"] - entry["wave"] >= totals["wait"] else WAIT
        is_complete = outage["received"] >= outage["expected"] / 2
        if decisions >= outage["deadline"]:
            return LEARN if is_complete else SKIP
        return LEARN if is_complete and decisions - outage["received_at"] > totals["usual_batch"] else WAIT

    def export_state(self) -> State:
        tables = {"plays": self.plays, "past_plays": self.past_plays, "successes": self.successes}
        return {"kind": "delay", "version": 1, "totals": self.totals, "outage": self.outage, **tables}


@kernel
def group_of(action: int) -> int:
    return 1 + action % MAX_GROUPS


@kernel
def bin_of(age: float) -> int:
    bin = 0
    while age > 1 << bin:
        bin += 1
    return bin


@kernel
def usual_batch(usual: float, latest: float) -> float:
    """Update a fading maximum of the decisions between reports, which one outage raises only a little."""
    return max(0.98 * usual, min(latest, 4 * usual)) if usual else max(latest, 1.0)


@inlined
def start_wave(model: DelayModel, decisions: int) -> None:
    """Advance the clock. If the gap since the last wave was far longer than usual, it was an outage."""
    totals, outage = model.totals, model.outage
    gap, usual = decisions - totals["wave_start"], totals["usual_batch"]
    missing = (gap - OUTAGE_BATCHES * usual) * totals["reports"] / max(model.plays[POOL] - gap, 1.0)
    if totals["reports"] >= MIN_REPORTS and missing >= MIN_REPORTS:
        if decisions - gap >= outage["deadline"]:
            outage["expected"] = outage["received"] = 0.0
        outage["stop"], outage["deadline"] = decisions, decisions + gap
        outage["expected"] += missing
    totals["usual_batch"] = usual_batch(usual, gap)
    totals["waves"] += 1
    totals["wave_start"] = decisions
    for bin in range(BINS):
        if totals["waves"] & ((1 << bin) - 1):
            break
        for group in range(len(model.plays)):
            model.past_plays[bin, 0, group] = model.past_plays[bin, 1, group]
            model.past_plays[bin, 1, group] = model.plays[group]


@kernel
def plays_as_old_as(model: DelayModel, bin: int, group: int) -> float:
    """Return about how many of a group's decisions have reached the middle of this bin of ages."""
    waves, past = model.totals["waves"], model.past_plays
    wave, marked = waves + 1 - max(0.75 * (1 << bin), bin + 1.0), waves >> bin << bin
    if wave <= marked:
        return max(between(past[bin, 1, group], past[bin, 0, group], (marked - wave) / (1 << bin)), 0.0)
    return between(past[bin, 1, group], past[0, 1, group], (wave - marked) / (waves - marked))


@kernel
def between(start: float, end: float, share: float) -> float:
    return start + share * (end - start)


@kernel
def fit_wait(model: DelayModel) -> float:
    """Return the age by which nearly all successes have come, for the action whose successes are slowest."""
    if not model.totals["waves"]:
        return math.inf
    wait = group_wait(model, POOL)
    copy(model.rates[0], model.rates[1])
    for group in range(1, len(model.plays)):
        wait = max(wait, group_wait(model, group))
    return wait


@kernel
def group_wait(model: DelayModel, group: int) -> float:
    """Estimate a group's rate of success at each age, shrunk towards the pool's, and return its wait.

    If the rewards' values vary, they teach by themselves and a wrong presumption would drown them. So as many
    successes are then assumed to be still to come as came at the oldest ages seen.
    """
    rates, is_pool, bins = model.rates[0], group == POOL, bin_of(model.totals["waves"]) + 1
    prior = 1.0 if is_pool else PRIOR_SUCCESSES * model.plays[POOL] / max(model.totals["reports"], 1)
    rate = late = 0.0
    for bin in range(bins):
        plays, successes = plays_as_old_as(model, bin, group), model.successes[bin, group]
        rates[bin] = (successes + (0.0 if is_pool else prior * model.rates[1, bin])) / (plays + prior)
        rate += rates[bin]
        if model.totals["losses_vary"] and plays_as_old_as(model, bin + 1, group) <= plays / 4:
            late += successes / (plays + prior)
    share = LATE_SHARE_IF_VARIED if model.totals["losses_vary"] else LATE_SHARE
    allowed = share * min(rate + late, max(1 - rate - late, MIN_FAILURE_RATE))
    if late > allowed:
        return math.inf
    for bin in range(bins - 1, 0, -1):
        if late + rates[bin] > allowed:
            return between(1 << bin, 1 << (bin - 1), (allowed - late) / rates[bin])
        late += rates[bin]
    return 1.0


@entry
def reported_shares(model: DelayModel, actions: Picks, waves: Integers, table: Floats, out: Floats) -> bool:
    """Fill `out` with the share of the successes that have come by each decision's age, for its action.

    Return False if the reports have not tailed off, so that the shares are not known. `table` is scratch.
    """
    if fit_wait(model) == math.inf:
        return False
    bins = bin_of(model.totals["waves"]) + 1
    for group in range(1, len(model.plays)):
        group_wait(model, group)
        rate = 0.0
        for bin in range(bins):
            table[bin, group] = rate = rate + model.rates[0, bin]
    for row in range(len(out)):
        age, group = model.totals["waves"] - waves[row], group_of(actions[row])
        bin, whole = bin_of(age), table[bins - 1, group]
        # The ages of the last bin end with the oldest decision's.
        first, last = (1 << bin) >> 1, min(1 << bin, model.totals["waves"])
        rate = between(
            table[bin - 1, group] if bin else 0.0, table[bin, group], (age - first) / (last - first)
        )
        out[row] = rate / whole if whole > 0 else min(age, 1)
    return True


def new_delay_model(actions: int) -> DelayModel:
    columns = min(actions, MAX_GROUPS) + 1
    tables = np.zeros(columns), np.zeros((BINS, 2, columns)), np.zeros((BINS, columns)), np.zeros((2, BINS))
    return DelayModel(new_record(TOTALS), new_record(OUTAGE), *tables)
