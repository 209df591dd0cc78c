"""Choosing whom to put on trial, and reading a trial. `hedgerow.kernels.evidence.trial` runs it."""

from collections.abc import Sequence

import numpy as np

from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.evidence.layout import (
    ABSENT,
    CLEARED,
    CLEARED_TIME,
    DISPUTED,
    ESTIMATED,
    EXCESS,
    EXCESS_SQUARES,
    FALLEN,
    NO_EXPERT,
    PAIR_LEAD,
    PAIR_SQUARES,
    PEAK,
    RECENT_ABSENCE,
    RESTARTED,
    ROUNDS,
    SLOPE,
)
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.evidence.tolerance import tolerance_of
from hedgerow.verdict.estimates import Estimates, ratio

FIRST_TRIAL = 500  # Before this many rounds, the leader is little more than a guess.
SPACING = 0.25  # The decisions grow by this share between one trial and the next.
# A challenger must lead by this many standard errors, and by this share of the tolerance.
CHALLENGE_ERRORS, CHALLENGE_TOLERANCES = 0.5, 0.25
DOUBT = 3.0  # A rival that has lately been ahead by this many standard errors suspends a verdict.
ALL = slice(None)


class TrialView:
    """One look at the trial. Each array has an item for each rival."""

    def __init__(self, evidence: Evidence, slot: int = 0) -> None:
        self.candidate, pairs = int(evidence.trials.slots[slot]["candidate"]), evidence.trials.pairs[slot]
        self.rounds, self.cleared, self.cleared_time = pairs[ROUNDS], pairs[CLEARED], pairs[CLEARED_TIME]
        self.disputed = (pairs[DISPUTED] + 1) / (self.rounds + 2)
        self.doubted: Flags = pairs[EXCESS] ** 2 > DOUBT**2 * pairs[EXCESS_SQUARES]
        self._pairs, self._risk = pairs, float(evidence.trials.slots[slot]["risk"])

    def limits(self, risk: float) -> Floats:
        """Return a lower bound on the candidate's lead over each rival."""
        return ratio(self._pairs[PEAK] + np.log(risk * self._risk), self._pairs[SLOPE], -1.0).clip(-1, 1)

    def leads(self, estimates: Estimates) -> tuple[Floats, Floats]:
        """Return the candidate's estimated lead over each rival, or 0, and its standard error.

        All the history is used, unless one of the two has fallen behind since, which makes it stale.
        """
        pairs, whole = self._pairs, -estimates.difference(self.candidate)
        is_stale = (pairs[RESTARTED] + estimates.sums[FALLEN] > 0) | np.isnan(whole)
        rounds = np.where(
            is_stale, self.rounds, np.minimum(estimates.answered, estimates.answered[self.candidate])
        )
        variance = (pairs[PAIR_SQUARES] + 30 * estimates.spread**2) / (self.rounds + 10)
        leads = np.where(is_stale, ratio(pairs[PAIR_LEAD], self.rounds, 0.0), whole)
        return leads, np.sqrt(variance / (rounds + 1))


def next_review(decisions: int, experts: int, *, exploring: bool) -> int:
    """Return the decision before which the candidate is chosen again, and exploring is aimed again."""
    if exploring:
        return decisions + min(max(decisions // 16, FIRST_TRIAL), 4096 + 8 * experts)
    return decisions + min(max(decisions // 4, FIRST_TRIAL), 32_768 + 64 * experts)


def nominate(copies: Sequence[Evidence], running: Flags, start: int) -> None:
    """Put a new leader on trial from decision `start` on. The last of the `copies` says who leads, for them all."""
    view = copies[-1]
    if view.totals[0]["estimated"] < FIRST_TRIAL:
        return
    nameable, candidate = (estimates := Estimates(view)).nameable(running), view.trials.slots[0]["candidate"]
    if not view.totals[0]["last_nomination"] or not nameable[candidate]:
        _promote(copies, estimates.order[nameable[estimates.order]][0], start)
        return
    if (trial := TrialView(view)).cleared[running].all():
        return  # A rival that is ahead by less than the tolerance is no reason to give up a verdict.
    leads, errors = trial.leads(estimates)
    advantages = np.where(nameable, -leads - CHALLENGE_ERRORS * errors, -np.inf)
    best = int(advantages.argmax())
    earliest = view.totals[0]["last_nomination"] * (1 + SPACING)
    is_due = best in view.trials.slots["candidate"] or start >= earliest
    if is_due and advantages[best] > CHALLENGE_TOLERANCES * tolerance_of(view.totals[0]):
        _promote(copies, best, start)


def end_race(evidence: Evidence) -> None:
    """Close every trial but the first, which saves their time."""
    evidence.trials.slots["candidate"][1:] = NO_EXPERT


def reopen(evidence: Evidence, expert: int, uncounted: int) -> None:
    """Treat an expert as joining the line-up now, after `uncounted` decisions that the evidence has yet to see."""
    answered = evidence.experts[ESTIMATED, expert] + evidence.deferred[ESTIMATED]
    evidence.experts[ABSENT, expert] = evidence.totals[0]["estimated"] + uncounted - answered
    evidence.experts[RECENT_ABSENCE, expert] = 0
    _clear(evidence, ALL, expert)
    _clear(evidence, evidence.trials.slots["candidate"] == expert, ALL)


def reopen_all(evidence: Evidence, start: int) -> None:
    """Begin the trials again from decision `start`, because the experts now advise on other actions."""
    evidence.totals["is_stale"], evidence.trials.slots["start"] = start > 0, start
    _clear(evidence, ALL, ALL)


def _promote(copies: Sequence[Evidence], expert: int, start: int) -> None:
    """Give the first slot to an expert's trial. However many are opened, their risks sum to under the spare risk."""
    for evidence in copies:
        totals, slots = evidence.totals[0], evidence.trials.slots
        totals["last_nomination"] = start
        if expert in slots["candidate"]:
            slot = int(np.argmax(slots["candidate"] == expert))
            for array in evidence.trials:
                array[[0, slot]] = array[[slot, 0]]
        else:
            share = 3 / ((totals["opened"] + 3) * (totals["opened"] + 4))
            slots[0] = expert, start, totals["spare_risk"] * share
            totals["opened"] += 1
            _clear(evidence, 0, ALL)


def _clear(evidence: Evidence, slots: int | slice | Flags, rivals: int | slice) -> None:
    trials = evidence.trials
    trials.pairs[slots, :, rivals], trials.factors[slots, rivals], trials.logs[slots, rivals] = 0, 1, 0
