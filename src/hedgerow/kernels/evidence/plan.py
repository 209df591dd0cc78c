"""A plan holds the guesses that narrow the intervals: forecasts, baselines and the comparisons' references.

A poor guess widens an interval but leaves it valid, provided that it was fixed before the rounds that use it
were played. So each plan is prepared while the one before is in use, and covers no decision already made.
"""

import math
from typing import Any

from hedgerow.kernels.arrays import Floats, Records, copy, fill, scale, total
from hedgerow.kernels.compiler.jit import kernel
from hedgerow.kernels.evidence.layout import (
    AWAKE,
    BANDS,
    FORECAST,
    GAIN_SQUARES,
    GAINS,
    LOSS_SQUARES,
    LOSSES,
    NEXT_FORECAST,
    NO_EXPERT,
)

GATE = 0.05  # Baselines may lower an estimate by this times the square root of the rounds.
MEMORY = 0.9  # The baselines keep this share of their data from one plan to the next.
# A reference changes once at most while the rounds grow 1.5 times.
FIRST_RESELECTION, RESELECTION_GROWTH = 64, 1.5


@kernel
def band(probability: float) -> int:
    return min(int(math.sqrt(probability) * BANDS), BANDS - 1)


@kernel
def open_comparison(totals: Any, comparison: Any, reference: int) -> None:
    """Start a comparison now. However many are opened, their risks sum to less than the spare risk."""
    comparison["reference"] = comparison["next_reference"] = reference
    comparison["since"] = totals["rounds"]
    comparison["risk"] = totals["spare_risk"] * 4 / ((totals["opened"] + 4) * (totals["opened"] + 5))
    totals["opened"] += 1


@kernel
def adopt(totals: Any, experts: Floats, comparisons: Records, leads: Floats) -> None:
    """Put the next plan into effect."""
    copy(experts[NEXT_FORECAST], experts[FORECAST])
    copy(totals["baselines"][1], totals["baselines"][0])
    totals["gate"][0], totals["mean"][0] = totals["gate"][1], totals["mean"][1]
    for d in range(len(comparisons)):
        if comparisons[d]["next_reference"] != comparisons[d]["reference"]:
            open_comparison(totals, comparisons[d], comparisons[d]["next_reference"])
            for line in range(len(leads)):
                fill(leads[line, d], 0.0)


@kernel
def prepare_next(totals: Any, experts: Floats, comparisons: Records, ahead: int) -> None:
    """Make the next plan from the rounds so far, for after this round and the `ahead` already decided."""
    rounds, count = totals["rounds"], experts.shape[1]
    totals["next_plan"] = rounds + 1 + max(ahead, min(rounds // 8, 1024 + 8 * count))

    plays, rewards = totals["band_plays"], totals["band_rewards"]
    mean = totals["mean"][1] = (total(rewards) + 0.5) / (total(plays) + 1)
    for b in range(BANDS):
        totals["baselines"][1, b] = (rewards[b] + mean) / (plays[b] + 1)
    scale(plays, MEMORY)
    scale(rewards, MEMORY)
    totals["gate"][1] = GATE * math.sqrt(totals["next_plan"])

    for i in range(count):
        gains, losses = max(experts[GAINS, i], 0.0), max(experts[LOSSES, i], 0.0)
        experts[NEXT_FORECAST, i] = (gains + 0.5) / (gains + losses + 1)

    if rounds >= max(totals["next_reselection"], FIRST_RESELECTION):
        _reselect(totals, experts, comparisons)


@kernel
def _reselect(totals: Any, experts: Floats, comparisons: Records) -> None:
    """If the leading expert is not a reference, let it replace the weakest reference that follows the leader."""
    best = 0
    for i in range(experts.shape[1]):
        if _cautious_value(totals, experts, i) > _cautious_value(totals, experts, best):
            best = i
    weakest, least = NO_EXPERT, math.inf
    for d in range(len(comparisons)):
        if comparisons[d]["reference"] == best:
            return
        value = _cautious_value(totals, experts, comparisons[d]["reference"])
        if comparisons[d]["follows_leader"] and value < least:
            weakest, least = d, value
    if weakest != NO_EXPERT:
        comparisons[weakest]["next_reference"] = best
        totals["next_reselection"] = int(totals["rounds"] * RESELECTION_GROWTH)


@kernel
def _cautious_value(totals: Any, experts: Floats, i: int) -> float:
    """Return an expert's estimated value, less one standard error."""
    if i == NO_EXPERT:
        return -math.inf
    squares = min(
        experts[GAIN_SQUARES, i] + totals["deferred"][1], experts[LOSS_SQUARES, i] + totals["deferred"][2]
    )
    error = math.sqrt(max(squares, 0.0) + 1) / (experts[AWAKE, i] + totals["deferred"][0] + 1)
    return float(experts[NEXT_FORECAST, i] - error)
