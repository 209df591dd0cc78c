"""The step of follow-the-regularised-solver with the q-Tsallis entropy."""

from typing import NamedTuple

import numpy as np

from hedgerow.kernels.arrays import Floats, State, fill, least
from hedgerow.kernels.compiler.elementary import exp, log
from hedgerow.kernels.compiler.jit import compiled, kernel

SERIES_REACH = 1e-3  # A cubic gives relative changes of weight below this to within 1e-13.


@compiled
class TsallisSolver(NamedTuple):
    """The minimiser of rate <losses, p> + psi_q(p) over the simplex.

    With k = 1 - q it is p_i = base_i^(-1/k), base_i = level + (k/q) rate (losses_i - min losses), at the one
    level in [1, N^k] that makes p sum to 1. A step usually takes one pass of powers: the last solution
    predicts the level, and a cubic in the remaining error corrects the weights.
    """

    losses: Floats
    weights: Floats
    bases: Floats
    inverses: Floats  # These are 1 / bases.

    def reset(self) -> None:
        fill(self.losses, 0.0)
        fill(self.weights, 1 / len(self.weights))
        fill(self.bases, 1.0)
        fill(self.inverses, 1.0)

    def follow(self, q: float, rate: float) -> None:
        solve(self, 1 - q, (1 - q) / q * rate)

    def export_state(self) -> State:
        """The last solution is included, because the next step starts from it."""
        solution = {"weights": self.weights, "bases": self.bases, "inverses": self.inverses}
        return {"losses": self.losses, **solution}


@kernel
def solve(solver: TsallisSolver, k: float, slope: float) -> None:
    losses, weights, bases, inverses = solver
    lowest, drift, sensitivity = least(losses), 0.0, 0.0
    for i in range(len(losses)):
        drift += weights[i] * inverses[i] * (bases[i] - slope * (losses[i] - lowest))
        sensitivity += weights[i] * inverses[i]
    level, power = max(drift / sensitivity, 1.0), 1 / k
    for _ in range(100):
        mass = first = second = third = 0.0
        for i in range(len(losses)):
            bases[i] = level + slope * (losses[i] - lowest)
            inverses[i] = 1 / bases[i]
        if k == 0.5:
            for i in range(len(losses)):
                weights[i] = inverses[i] * inverses[i]
        else:  # Two short loops keep more of the processor busy than one long one.
            for i in range(len(losses)):
                weights[i] = log(bases[i])
            for i in range(len(losses)):
                weights[i] = exp(-power * weights[i])
        for i in range(len(losses)):
            term = weights[i] * inverses[i]
            mass += weights[i]
            first += term
            second += term * inverses[i]
            third += term * inverses[i] * inverses[i]
        if abs(mass - 1) < SERIES_REACH * level * first:
            break
        # Newton's step on mass^-k, which is concave in the level: it converges from below.
        level = max(level + mass * (mass**k - 1) / first, 1.0)
    a = power
    b = a * (power + 1) / 2
    c = b * (power + 2) / 3
    step = 0.0
    for _ in range(3):
        excess = mass - 1 - step * (a * first - step * (b * second - step * c * third))
        step += excess / (a * first - step * (2 * b * second - 3 * step * c * third))
    for i in range(len(losses)):
        x = step * inverses[i]
        weights[i] *= 1 - x * (a - x * (b - x * c))
        bases[i] += step


def new_solver(experts: int) -> TsallisSolver:
    return TsallisSolver(np.zeros(experts), np.full(experts, 1 / experts), np.ones(experts), np.ones(experts))
