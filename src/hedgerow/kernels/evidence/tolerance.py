"""The tolerance that the trials aim at."""

import math
from typing import Any

from hedgerow.kernels.compiler.jit import inlined, kernel

TOLERANCE_SPREADS = 0.03  # The automatic tolerance is about this many standard deviations of the rewards.


@inlined
def tolerance_of(totals: Any) -> float:
    return float(totals["auto_tolerance"] if totals["tolerance"] < 0 else totals["tolerance"])


@kernel
def update_tolerance(totals: Any) -> None:
    """Follow the rewards' spread in steps. While a verdict stands, only a fall by half can take it away."""
    count, first, second = max(totals["rewards"][0], 1.0), totals["rewards"][1], totals["rewards"][2]
    wanted = TOLERANCE_SPREADS * math.sqrt(max(second / count - (first / count) ** 2, 0.0))
    if abs(wanted - totals["auto_tolerance"]) > (1.0 if totals["is_settled"] else 0.15) * wanted:
        totals["auto_tolerance"] = wanted
