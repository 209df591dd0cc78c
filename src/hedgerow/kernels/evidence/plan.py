"""The guesses that tighten the intervals: forecasts, baselines, and which experts to compare with all others.

A poor guess costs width and never validity, provided that it was fixed before the rounds that use it were
played. So each plan is drawn up one plan ahead, and covers no decision that has already been made.
"""

import math
from typing import Any

from hedgerow.kernels.arrays import Floats, Records, copy, fill, scale, total
from hedgerow.kernels.compiler.jit import kernel
from hedgerow.kernels.evidence.tallies import (
    AWAKE,
    BANDS,
    FORECAST,
    GAIN_SQUARES,
    GAINS,
    LOSS_SQUARES,
    LOSSES,
    NEXT_FORECAST,
    NOBODY,
)

GATE = 0.05  # baselines may deepen an estimate's fall by this times the root of the rounds
MEMORY = 0.9  # what the baselines keep from one plan to the next
FIRST_ELECTION, TERM = 64, 1.5  # a seat changes hands at most once while the rounds grow by this factor


@kernel
def band(chance: float) -> int:
    return min(int(math.sqrt(chance) * BANDS), BANDS - 1)


@kernel
def open_duel(totals: Any, duel: Any, anchor: int) -> None:
    """Start a duel now. However many are opened, their risks sum to less than the reserve."""
    duel["anchor"] = duel["successor"] = anchor
    duel["since"] = totals["rounds"]
    duel["risk"] = totals["reserve"] * 4 / ((totals["opened"] + 4) * (totals["opened"] + 5))
    totals["opened"] += 1


@kernel
def adopt(totals: Any, experts: Floats, duels: Records, leads: Floats) -> None:
    """Put the next plan into effect."""
    copy(experts[NEXT_FORECAST], experts[FORECAST])
    copy(totals["baselines"][1], totals["baselines"][0])
    totals["gate"][0], totals["mean"][0] = totals["gate"][1], totals["mean"][1]
    for d in range(len(duels)):
        if duels[d]["successor"] != duels[d]["anchor"]:
            open_duel(totals, duels[d], duels[d]["successor"])
            for line in range(len(leads)):
                fill(leads[line, d], 0.0)


@kernel
def draw_up(totals: Any, experts: Floats, duels: Records, ahead: int) -> None:
    """Make the next plan from the rounds so far, for after this round and the `ahead` already decided."""
    rounds, count = totals["rounds"], experts.shape[1]
    totals["switch"] = rounds + 1 + max(ahead, min(rounds // 8, 1024 + 8 * count))

    plays, rewards = totals["band_plays"], totals["band_rewards"]
    mean = totals["mean"][1] = (total(rewards) + 0.5) / (total(plays) + 1)
    for b in range(BANDS):
        totals["baselines"][1, b] = (rewards[b] + mean) / (plays[b] + 1)
    scale(plays, MEMORY)
    scale(rewards, MEMORY)
    totals["gate"][1] = GATE * math.sqrt(totals["switch"])

    for i in range(count):
        gains, losses = max(experts[GAINS, i], 0.0), max(experts[LOSSES, i], 0.0)
        experts[NEXT_FORECAST, i] = (gains + 0.5) / (gains + losses + 1)

    if rounds >= max(totals["election"], FIRST_ELECTION):
        _elect(totals, experts, duels)


@kernel
def _elect(totals: Any, experts: Floats, duels: Records) -> None:
    """Give the most promising expert, if it anchors no duel, the seat of the least promising one."""
    best = 0
    for i in range(experts.shape[1]):
        if _promise(totals, experts, i) > _promise(totals, experts, best):
            best = i
    weakest, least = NOBODY, math.inf
    for d in range(len(duels)):
        if duels[d]["anchor"] == best:
            return
        promise = _promise(totals, experts, duels[d]["anchor"])
        if duels[d]["seat"] and promise < least:
            weakest, least = d, promise
    if weakest != NOBODY:
        duels[weakest]["successor"] = best
        totals["election"] = int(totals["rounds"] * TERM)


@kernel
def _promise(totals: Any, experts: Floats, i: int) -> float:
    """An expert's estimated value, less one standard error."""
    if i == NOBODY:
        return -math.inf
    squares = min(experts[GAIN_SQUARES, i] + totals["owed"][1], experts[LOSS_SQUARES, i] + totals["owed"][2])
    error = math.sqrt(max(squares, 0.0) + 1) / (experts[AWAKE, i] + totals["owed"][0] + 1)
    return float(experts[NEXT_FORECAST, i] - error)
