"""Aiming the traffic for exploring at the rivals that a verdict is waiting for, and forecasting how long it will."""

import math
from collections.abc import Sequence

import numpy as np

from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.evidence.layout import NO_EXPERT
from hedgerow.kernels.evidence.scoring import HOLDOUT
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.evidence.tolerance import tolerance_of
from hedgerow.kernels.sampler import EXPLORING, TOPPING_UP, Sampler
from hedgerow.verdict.result import Amount
from hedgerow.verdict.selection import Standings
from hedgerow.verdict.trial import FIRST_TRIAL, TrialView, end_race, next_review, nominate

# With explore="auto", the closest rival's advice gets up to this probability where it differs, and at most this
# share of a round is moved.
MAX_PROBABILITY, MAX_SHARE = 0.33, 0.2
# Both grow until the first of these decisions, while the learner still explores for itself and the leader is
# unsure. After the second, they fall with the square root of the decisions.
RISING_DECISIONS, STEADY_DECISIONS = 10_000, 150_000
MAX_HOLDOUT = 0.05
HOPELESS_ERRORS = 3.0  # A gap that is this many standard errors below zero will not close.
# To halve a margin takes 2 ** NARROWING times the rounds. That is under 4, as part of a margin falls with 1 / rounds.
NARROWING = 1.5
SETTLED_MARGINS = 2  # A lead of this many margins of error needs little more data.


def review(
    copies: Sequence[Evidence],
    running: Flags,
    decisions: int,
    rewarded: int,
    explore: Amount,
    sampler: Sampler,
) -> int:
    """Choose the candidate and aim the exploring, by the last of the `copies`. Return when to do it again."""
    nominate(copies, running, decisions)
    sampler.needs[:] = sampler.holdout[:] = sampler.reserved[EXPLORING] = sampler.reserved[TOPPING_UP] = 0
    totals, standings = copies[-1].totals[0], None
    if explore and totals["last_nomination"]:
        standings = Standings(copies[-1], totals["risk"], running)
        sampler.needs[:] = needs(standings, tolerance_of(totals))
        if not sampler.needs.any():
            for evidence in copies:
                end_race(evidence)
    if explore == "auto":
        level = min(decisions / RISING_DECISIONS, 1.0)
        if standings is None and not rewarded and decisions >= FIRST_TRIAL:
            # The rewards have yet to come, so nothing says which opinions can be left untried.
            sampler.needs[:], level = running, 1.0
        _top_up(sampler, decisions, level, totals["incumbent"])
    elif explore:
        if not sampler.needs.any():
            sampler.needs[:] = upkeep(standings, tolerance_of(totals)) if standings else running
        sampler.reserved[EXPLORING] = explore * min(np.abs(sampler.needs).max(), 1)
    return next_review(decisions, len(running), exploring=bool(explore))


def _top_up(sampler: Sampler, decisions: int, level: float, incumbent: int) -> None:
    level = min(level, math.sqrt(STEADY_DECISIONS / max(decisions, 1)))
    sampler.needs[:] *= (MAX_PROBABILITY * level) ** 2
    if incumbent != NO_EXPERT:
        sampler.holdout[:] = incumbent, min(HOLDOUT / math.sqrt(decisions + 1), MAX_HOLDOUT)
    sampler.reserved[TOPPING_UP] = max(MAX_SHARE * level * sampler.needs.any(), sampler.holdout[1])


def upkeep(standings: Standings, tolerance: float) -> Floats:
    """Return the needs that keep the leaderboard's own intervals apart, which fade as the leads become clear."""
    result, trial = np.zeros(len(standings.running)), standings.trial
    if trial:
        gaps, _ = gaps_of(standings, trial, tolerance)
        margins = np.maximum(gaps - tolerance - standings.bounds.support(trial.candidate, 1.0), 0)
        result = standings.running * (SETTLED_MARGINS * margins / np.maximum(gaps, margins / 3 + 1e-12)) ** 2
        result[trial.candidate] -= result.sum()
    return result


def needs(standings: Standings, tolerance: float) -> Floats:
    """Return `Sampler.needs`, scaled so that the closest rival has 1. All are 0 once there is a verdict."""
    result, trial = np.zeros(len(standings.running)), standings.trial
    if trial is None or not (is_open := standings.limits(trial.candidate) < -tolerance).any():
        return result
    gaps, errors = gaps_of(standings, trial, tolerance)
    # No traffic can help against a bias, or against a rival that is ahead and cannot be the next candidate.
    is_stuck = ~standings.estimates.nameable(standings.running) | (standings.bounds.bias.size > np.abs(gaps))
    is_open &= ~(is_stuck & (gaps < -HOPELESS_ERRORS * errors))
    if is_open.any():
        # The plays that a rival needs grow with its noise, and no fewer can show that it hides no large reward.
        gaps = np.maximum(np.abs(gaps), errors + 1e-12)
        plays = is_open * (trial.disputed * standings.estimates.spread**2 / gaps + 1) / gaps
        result = (plays / plays.max()) ** 2
        result[trial.candidate] = -result.sum()
    return result


def gaps_of(standings: Standings, trial: TrialView, tolerance: float) -> tuple[Floats, Floats]:
    """Return how far each estimated lead is above what the verdict must show, and its standard error."""
    leads, errors = trial.leads(standings.estimates)
    return leads + tolerance - standings.bounds.bias.size, errors


def more_rounds(standings: Standings, tolerance: float) -> float:
    """Return about how many more rounds a verdict needs, or infinity if there is no telling."""
    if (trial := standings.trial) is None:
        return math.inf
    limits, (gaps, errors) = standings.limits(trial.candidate), gaps_of(standings, trial, tolerance)
    is_open = limits < -tolerance
    estimated = gaps[is_open]
    # A rival that seems ahead would take the candidate's place, and then have the tolerance on its own side.
    gaps = np.maximum(gaps - errors / 4, tolerance - standings.bounds.bias.size)[is_open]
    if not is_open.any() or (gaps <= (tolerance == 0) * errors[is_open]).any() or (limits == -1).any():
        return math.inf
    margins, rounds = np.maximum(estimated, gaps) - tolerance - limits[is_open], trial.rounds[is_open]
    return float((rounds * np.maximum((margins / gaps) ** NARROWING - 1, 0.1)).max(initial=100))
