"""An empirical Bernstein confidence sequence, mixed over a grid of bets, which bounds a sum at all times."""

import numpy as np

from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.compiler.elementary import exp, log
from hedgerow.kernels.compiler.jit import entry

# The best bet is about sqrt(2 log(1/risk) / squares), so this grid serves squares from 0 to 1e16.
BETS = np.concatenate([[0.97, 0.9, 0.8, 0.7], 0.55 * 0.5 ** (np.arange(46) / 2)])
PRIOR = (1 + np.maximum(np.arange(len(BETS)) - 3, 0) / 8) ** -2
PRIOR /= PRIOR.sum()
NEWTON_STEPS = 3  # Each step stays on the safe side of the root, so stopping early is valid.


def margins(squares: Floats, risks: Floats, max_drop: float) -> Floats:
    """Return the margins by which sums ever exceed their means with a probability of at most `risks`.

    `squares` sums the terms' squared distances from their forecasts. No term can fall short of its forecast
    by more than `max_drop`.
    """
    usable = BETS * max_drop < 1
    bets = BETS[usable]
    costs = (-np.log1p(-bets * max_drop) - bets * max_drop) / max_drop**2
    result = np.empty(squares.shape)
    needs = np.broadcast_to(-np.log(risks), squares.shape)
    _solve(squares.flatten(), needs.flatten(), bets, costs, np.log(PRIOR[usable]), result.reshape(-1))
    return result


@entry
def _solve(squares: Floats, needs: Floats, bets: Floats, costs: Floats, stakes: Floats, out: Floats) -> None:
    """Find the margin at which the wealth, sum of exp(stake + bet * margin - cost * squares), reaches exp(need)."""
    for i in range(len(out)):
        margin = 1e300
        for k in range(len(bets)):
            margin = min(margin, (needs[i] - stakes[k] + costs[k] * squares[i]) / bets[k])
        for _ in range(NEWTON_STEPS if len(bets) else 0):
            wealth = slope = 0.0
            for k in range(len(bets)):
                part = exp(stakes[k] + bets[k] * margin - costs[k] * squares[i] - needs[i])
                wealth += part
                slope += bets[k] * part
            margin -= log(wealth) * wealth / slope
        out[i] = margin
