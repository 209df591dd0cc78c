"""A sequential test by betting. A trial bets that its candidate is not behind each rival, and watches for a change."""

import math
from typing import Any, NamedTuple

import numpy as np

from hedgerow.kernels.advice import SOFT, Advice
from hedgerow.kernels.arrays import Floats, Records, State, add, least
from hedgerow.kernels.compiler import simd
from hedgerow.kernels.compiler.elementary import log
from hedgerow.kernels.compiler.jit import compiled, inlined, kernel
from hedgerow.kernels.compiler.simd import WIDTH, Lanes, across, at_most, clip, highest, load, store
from hedgerow.kernels.evidence.estimates import (
    LEAST_CLIP,
    has_forecasts,
    importance,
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

MAX_LOSS = 0.9  # One round can take at most this share of the wealth.
MAX_GAIN = 1e6  # With this cap on a weight, a product of SETTLE_EVERY rounds cannot overflow.
SETTLE_EVERY = 32
KEPT_LEAD = 0.4  # A lead that shrinks below this share of what it was is a sign of change.
TOLERANCE_SPREADS = 0.03  # The automatic tolerance is about this many standard deviations of the rewards.
# Each rival's four bets are these times its stake, which follows the probability of its advice up to a limit.
BETS, LARGEST_STAKE = np.array([0.9, 0.33, 0.12, 0.04]), 0.45
UNDISPUTED_STAKE = 0.1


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
                watch(trial, totals, experts, actions[EXPECTED, observation.action], observation)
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
        said = at_most(gates * odds[played], 1.0) * (
            ahead * expected[played] + behind * (1 - expected[played])
        )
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
def watch(trial: Trial, totals: Any, experts: Floats, expected: float, observation: Observation) -> None:
    """Estimate each lead, and add up how far each rival has lately done better than the tolerance allows.

    For a rival that is ruled out, the sum is quicker: it trusts a learner's forecasts more, and it also counts the
    loss of much of the lead so far.
    """
    candidate, pairs = trial.candidate, trial.pairs
    error = 0.0 if observation.reward == PENDING else observation.reward - expected
    ratio = importance(totals, observation)
    full, cautious = ratio * error, min(ratio, LEAST_CLIP if has_forecasts(observation) else ratio) * error
    allowed, spread = tolerance_of(totals), totals["auto_tolerance"] / TOLERANCE_SPREADS
    present, forecasts, backing = experts[PRESENT], experts[EXPECTED], experts[BACKING]
    own_forecast, own_backing = forecasts[candidate], backing[candidate]
    leads, squares = pairs[PAIR_LEAD], pairs[PAIR_SQUARES]
    for i in range(len(present)):
        lead = present[i] * (own_forecast - forecasts[i] + full * (own_backing - backing[i]))
        leads[i] += lead
        squares[i] += lead * lead
    excesses, squares, cleared, rounds = pairs[EXCESS], pairs[EXCESS_SQUARES], pairs[CLEARED], pairs[ROUNDS]
    for i in range(len(present)):
        kept = KEPT_LEAD * max(leads[i], 0.0) / (rounds[i] + 1) if cleared[i] else 0.0
        error = cautious if cleared[i] else full
        excess = forecasts[i] - own_forecast + error * (backing[i] - own_backing) + kept - allowed
        total = excesses[i] + present[i] * excess
        squares[i] = squares[i] + present[i] * (excess * excess + spread * spread) if total > 0 else 0.0
        excesses[i] = max(total, 0.0)


@inlined
def tolerance_of(totals: Any) -> float:
    return float(totals["auto_tolerance"] if totals["tolerance"] < 0 else totals["tolerance"])


@kernel
def update_tolerance(totals: Any) -> None:
    """Follow the rewards' spread in steps, so that a verdict does not come and go with it."""
    count, first, second = max(totals["rewards"][0], 1.0), totals["rewards"][1], totals["rewards"][2]
    wanted = TOLERANCE_SPREADS * math.sqrt(max(second / count - (first / count) ** 2, 0.0))
    if abs(wanted - totals["auto_tolerance"]) > (1.0 if totals["is_settled"] else 0.15) * wanted:
        totals["auto_tolerance"] = wanted


@inlined
def settle(trial: Trial, totals: Any, risk: float) -> bool:
    """Keep each pair's best lower limit so far, and set its stake. Return whether a rival has pulled ahead."""
    pairs, factors, logs, rounds = trial.pairs, trial.factors, trial.logs, totals["rounds"]
    need, alarm, has_fallen = -log(totals["risk"] * risk), 2 * log(1.0 * rounds) + 4, False
    for i in range(len(logs)):
        store(load(logs, i) + simd.log(load(factors, i)), logs, i)
        store(1.0 + 0.0 * load(BETS), factors, i)
        set_stake(trial, i, 1 - SETTLE_EVERY / (128 + rounds / 16))
        if pairs[EXCESS, i] ** 2 > alarm * pairs[EXCESS_SQUARES, i] > 0:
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
