"""A sequential test by betting. A trial bets that its candidate is not behind each rival."""

import math
from typing import Any, NamedTuple

import numpy as np

from hedgerow.kernels.advice import SOFT, Advice
from hedgerow.kernels.arrays import Floats, Records, State, add, least
from hedgerow.kernels.compiler import simd
from hedgerow.kernels.compiler.elementary import log
from hedgerow.kernels.compiler.jit import compiled, inlined
from hedgerow.kernels.compiler.simd import WIDTH, Lanes, across, at_most, clip, highest, load, store
from hedgerow.kernels.evidence.change import has_changed, watch
from hedgerow.kernels.evidence.estimates import (
    knows_distribution,
)
from hedgerow.kernels.evidence.layout import (
    BACKING,
    CHANCES,
    CLEARED,
    CLEARED_TIME,
    DISPUTED,
    EXCESS,
    EXCESS_SQUARES,
    EXPECTED,
    FALLEN,
    GAIN,
    LOSS,
    NO_EXPERT,
    ODDS,
    PAIR_LEAD,
    PAIR_LINES,
    PAIR_SQUARES,
    PEAK,
    PRESENT,
    RECENT_CHANCES,
    RECENT_DISPUTES,
    RESTARTED,
    ROUNDS,
    SLOPE,
    STAKE,
    STAKED,
)
from hedgerow.kernels.evidence.observation import PENDING, Observation
from hedgerow.kernels.evidence.tolerance import tolerance_of

MAX_LOSS = 0.9  # One round can take at most this share of the wealth.
MAX_GAIN = 1e6  # With this cap on a weight, a product of SETTLE_EVERY rounds cannot overflow.
SETTLE_EVERY = 32
# Each rival's four bets are these times its stake, which follows the probability of its advice up to a limit.
BETS, LARGEST_STAKE = np.array([0.9, 0.33, 0.12, 0.04]), 0.45
UNDISPUTED_STAKE = 0.1  # A pair has this stake until its first dispute.


class Trial(NamedTuple):
    """The log of each bet's wealth is `logs` plus the log of `factors`, which saves a log in every round."""

    candidate: int
    pairs: Floats  # [line, N]
    factors: Floats  # [N, WIDTH]
    logs: Floats  # [N, WIDTH]
    gates: Floats  # [N, WIDTH] A bet trusts a forecast in full if this times the action's odds is 1 or more.


@compiled
class Trials(NamedTuple):
    """Each slot holds a trial's arrays. Exploring serves the first, and the others run while they stand a chance."""

    slots: Records
    pairs: Floats
    factors: Floats
    logs: Floats
    gates: Floats

    def record(
        self, totals: Any, experts: Floats, actions: Floats, advice: Advice, observation: Observation
    ) -> None:
        is_prepared = False
        for slot in range(len(self.slots)):
            header = self.slots[slot]
            if header["candidate"] == NO_EXPERT or observation.number < header["start"]:
                continue
            trial = Trial(
                header["candidate"], self.pairs[slot], self.factors[slot], self.logs[slot], self.gates[slot]
            )
            if not is_prepared:
                note_chances(actions, observation)
            is_prepared = True
            if experts[PRESENT, trial.candidate]:
                # A row of a thinned log stands for several, so a bet on it could lose more than all.
                if observation.weight == 1:
                    bet(trial, advice, experts, actions, observation)
                watch(
                    trial.pairs,
                    trial.candidate,
                    totals,
                    experts,
                    actions[EXPECTED, observation.action],
                    observation,
                )
            if totals["rounds"] % SETTLE_EVERY == 0 and settle(trial, totals, header["risk"]):
                experts[FALLEN, trial.candidate] = totals["rounds"]
                header["candidate"] = NO_EXPERT if slot else trial.candidate
            if totals["rounds"] % SETTLE_EVERY == 0 and not slot:
                totals["is_settled"] = least(trial.pairs[CLEARED]) > 0

    def export_state(self) -> State:
        pairs = {name: self.pairs[:, line] for name, line in PAIR_LINES.items()}
        return {
            "slots": self.slots,
            "pairs": pairs,
            "factors": self.factors,
            "logs": self.logs,
            "gates": self.gates,
        }


@inlined
def note_chances(actions: Floats, observation: Observation) -> None:
    """Where only the played action's probability is known, it sets the stakes, and no forecast is trusted."""
    known, chances, odds = knows_distribution(observation), actions[CHANCES], actions[ODDS]
    for a in range(len(odds)):
        chance = observation.distribution[a] if known else observation.probability
        chances[a], odds[a] = min(chance, 0.5), chance / max(1 - chance, 1e-12) * known


@inlined
def bet(trial: Trial, advice: Advice, experts: Floats, actions: Floats, observation: Observation) -> None:
    """Multiply each wealth by 1 + bet * lead. The advice that the two experts share is no part of the lead.

    The lead adds a gain for the candidate's other advice and a loss for the rival's, less the advice in dispute.
    The larger a bet and the smaller a probability, the less of a forecast it trusts, so it never loses all.
    """
    candidate, pairs, present, backing = trial.candidate, trial.pairs, experts[PRESENT], experts[BACKING]
    chances, odds, expected, played = actions[CHANCES], actions[ODDS], actions[EXPECTED], observation.action
    # The bounds have finished with these two lines of scratch.
    stakes, disputes, chances_seen = pairs[STAKE], experts[GAIN], experts[LOSS]
    worst, best = (0.0, 1.0) if observation.reward == PENDING else (observation.reward, observation.reward)
    inverse, own = 1 / observation.probability, advice.picks[candidate]
    for i in range(len(present)):
        gates, other = load(trial.gates, i), max(advice.picks[i], 0)
        if advice.form == SOFT:
            lead, disputed, chance = 0.0 * gates, 0.0, 0.0
            for a in range(len(odds) if present[i] else 0):
                gap = advice.shares[a, candidate] - advice.shares[a, i]
                lead = lead + at_most(gates * odds[a], 1.0) * (gap * expected[a] - min(gap, 0.0))
                disputed, chance = disputed + abs(gap), chance + abs(gap) * chances[a]
            disputed, chance = disputed / 2, chance / 2
        else:
            disputed = present[i] * (other != own)
            lead = at_most(gates * odds[own], 1.0) * (disputed * expected[own])
            lead = lead + at_most(gates * odds[other], 1.0) * (disputed * (1 - expected[other]))
            chance = disputed * min(chances[own], chances[other])
        gap = present[i] * (backing[candidate] - backing[i])
        ahead, behind = max(gap, 0.0), max(-gap, 0.0)
        forecast = ahead * expected[played] + behind * (1 - expected[played])
        said = at_most(gates * odds[played], 1.0) * forecast
        lead = lead - disputed + at_most((ahead * worst + behind * (1 - best) - said) * inverse, MAX_GAIN)
        store(load(trial.factors, i) * (1.0 + stakes[i] * load(BETS) * lead), trial.factors, i)
        disputes[i], chances_seen[i] = disputed, chance
    add(present, pairs[ROUNDS])
    add(disputes, pairs[DISPUTED])
    add(disputes, pairs[RECENT_DISPUTES])
    add(chances_seen, pairs[RECENT_CHANCES])
    staked = pairs[STAKED]
    for i in range(len(present)):
        staked[i] += present[i] * stakes[i]


@inlined
def settle(trial: Trial, totals: Any, risk: float) -> bool:
    """Keep each pair's best lower limit so far, and set its stake. Return whether a rival has pulled ahead."""
    pairs, factors, logs, rounds = trial.pairs, trial.factors, trial.logs, totals["rounds"]
    need, has_fallen = -log(totals["risk"] * risk), False
    for i in range(len(logs)):
        store(load(logs, i) + simd.log(load(factors, i)), logs, i)
        store(1.0 + 0.0 * load(BETS), factors, i)
        set_stake(trial, i, 1 - SETTLE_EVERY / (128 + rounds / 16))
        if has_changed(pairs, i, rounds):
            totals["has_reversed"] |= pairs[CLEARED, i] > 0
            restart(trial, i, rounds)
            has_fallen = True
        elif pairs[STAKED, i]:
            peak, slope = tangent(load(logs, i), pairs[STAKED, i] * load(BETS), need)
            if not pairs[SLOPE, i] or (peak - need) / slope >= (pairs[PEAK, i] - need) / pairs[SLOPE, i]:
                pairs[PEAK, i], pairs[SLOPE, i] = peak, slope
            if not pairs[CLEARED, i] and peak - need >= -tolerance_of(totals) * slope:
                pairs[CLEARED, i], pairs[CLEARED_TIME, i] = rounds, totals["time"]
    return has_fallen


@inlined
def set_stake(trial: Trial, rival: int, memory: float) -> None:
    """Follow the recent disputes. The stake rests on earlier rounds alone, so it favours no kind of request."""
    pairs = trial.pairs
    disputes = pairs[RECENT_DISPUTES, rival]
    stake = pairs[RECENT_CHANCES, rival] / disputes if disputes > 1e-9 else UNDISPUTED_STAKE
    pairs[STAKE, rival] = stake = min(max(stake, 1e-9), LARGEST_STAKE)
    store(MAX_LOSS / (stake * load(BETS)) - 1.0, trial.gates, rival)
    if disputes > 10:
        pairs[RECENT_CHANCES, rival] *= memory
        pairs[RECENT_DISPUTES, rival] *= memory


@inlined
def restart(trial: Trial, rival: int, rounds: int) -> None:
    """Withdraw what was shown about a rival. A test that had shown nothing goes on, or it would get a second try."""
    pairs = trial.pairs
    if pairs[CLEARED, rival]:
        pairs[ROUNDS, rival] = pairs[DISPUTED, rival] = pairs[STAKED, rival] = 0.0
        pairs[PAIR_LEAD, rival] = pairs[PAIR_SQUARES, rival] = 0.0
        store(0.0 * load(BETS), trial.logs, rival)
    pairs[SLOPE, rival] = pairs[CLEARED, rival] = pairs[CLEARED_TIME, rival] = 0.0
    pairs[EXCESS, rival] = pairs[EXCESS_SQUARES, rival] = 0.0
    pairs[RESTARTED, rival] = rounds


@inlined
def tangent(logs: Lanes, slopes: Lanes, need: float) -> tuple[float, float]:
    """Return a line that lies under the log of the mean wealth, as a function of the lead that is bet against.

    It touches where the best single bet reaches the `need`. The function is convex, so the line is safe anywhere.
    """
    excess = logs - (need + math.log(WIDTH))
    lead = highest(excess / slopes)
    parts = simd.exp(clip(excess - slopes * lead, -30.0, 0.0))
    slope = across(parts * slopes) / across(parts)
    return need + log(across(parts)) + lead * slope, slope
