"""A plan holds the guesses that narrow the intervals: forecasts of the experts, and baselines for the actions.

A poor guess widens an interval but leaves it valid, provided that it was fixed before the rounds that use it
were played. So each plan is prepared while the one before is in use, and covers no decision already made.
"""

import math
from typing import Any

from hedgerow.kernels.arrays import Floats, copy, scale, total
from hedgerow.kernels.compiler.jit import kernel
from hedgerow.kernels.evidence.layout import BANDS, FORECAST, GAINS, LOSSES, NEXT_FORECAST

GATE = 0.05  # Baselines may lower an estimate by this times the square root of the rounds.
MEMORY = 0.9  # The baselines keep this share of their data from one plan to the next.


@kernel
def band(probability: float) -> int:
    return min(int(math.sqrt(probability) * BANDS), BANDS - 1)


@kernel
def advance(totals: Any, experts: Floats, ahead: int) -> None:
    """Put the next plan into effect. Make another, for after this round and the `ahead` already decided."""
    copy(experts[NEXT_FORECAST], experts[FORECAST])
    copy(totals["baselines"][1], totals["baselines"][0])
    totals["gate"][0], totals["mean"][0] = totals["gate"][1], totals["mean"][1]

    rounds, count = totals["rounds"], experts.shape[1]
    totals["next_plan"] = rounds + 1 + max(ahead, min(rounds // 8, 1024 + 8 * count))
    plays, rewards = totals["band_plays"], totals["band_rewards"]
    mean = totals["mean"][1] = (total(rewards) + 0.5) / (total(plays) + 1)
    for b in range(BANDS):
        totals["baselines"][1, b] = (rewards[b] + mean) / (plays[b] + 1)
    scale(plays, MEMORY)
    scale(rewards, MEMORY)
    totals["gate"][1] = max(GATE * math.sqrt(totals["next_plan"]), totals["least_gate"])
    for i in range(count):
        gains, losses = max(experts[GAINS, i], 0.0), max(experts[LOSSES, i], 0.0)
        experts[NEXT_FORECAST, i] = (gains + 0.5) / (gains + losses + 1)
