"""Algorithm 1 of Cesa-Bianchi, Eldowa, Esposito and Olkhovskaya (arXiv 2406.16802)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow import checks
from hedgerow.algorithms.base import FixedRate, Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Floats, State, add
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.estimators import estimate_losses
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.tsallis import TsallisSolver, new_solver
from hedgerow.theory import bounds
from hedgerow.theory.bounds import Bound

Q_MARGIN = 1e-6  # With q nearer to 0 or 1 than this, rounding would swamp the step.


@kernel
def tuned_q(experts: int, width: float) -> float:
    """Return Theorem 3.1's exponent, for advice that tells `width` actions apart."""
    log_ratio = math.log(experts) - math.log(width)
    return (1 + log_ratio / (math.sqrt(log_ratio * log_ratio + 4) + 2)) / 2


@compiled
class QFTRLLearner(NamedTuple):
    q: float
    rate: float
    solver: TsallisSolver
    weights: Floats  # These are the solver's.
    estimates: Floats

    def weigh(self, advice: Advice) -> None:
        """The weights are always up to date."""

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        return sampler.play(advice, self.weights)

    def learn(self, round: Round, loss: float) -> None:
        if loss > 0:
            estimate_losses(round, loss, 0.0, self.estimates)
            add(self.estimates, self.solver.losses)
            self.solver.follow(self.q, self.rate)

    def export_state(self) -> State:
        return {"kind": "qftrl", "version": 1, **self.solver.export_state()}


@dataclass(frozen=True)
class QFTRL(FixedRate):
    """Follow-the-regularised-leader over experts, with the q-Tsallis entropy.

    Given only a `horizon` T, with w = min(K, N), its expected regret is at most
    2 sqrt(e w T (2 + ln(N / w))) (Theorem 3.1).

    Args:
        horizon: The number of rounds to tune for. A later decision raises `HorizonError`.
        rate: A learning rate in place of the tuned one. No bound is claimed for it.
        q: The entropy's exponent, between 0 and 1, in place of the tuned one.

    Raises:
        InputError: A setting is out of range.

    Example:
        >>> import hedgerow as hr
        >>> bandit = hr.Bandit(["small", "large"], ["rules", "router"], hr.QFTRL(horizon=1000))
        >>> bandit.choose({"rules": "small", "router": "large"}).probability
        0.5
    """

    q: float | None = None
    not_restricted = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.q is not None:
            object.__setattr__(self, "q", checks.number("q", self.q, Q_MARGIN, 1 - Q_MARGIN))

    def q_for(self, problem: Problem) -> float:
        return tuned_q(problem.experts, problem.width) if self.q is None else self.q

    def tuned_rate(self, problem: Problem, horizon: int) -> float:
        q = self.q_for(problem)
        return math.sqrt(2 * q * problem.experts ** (1 - q) / (horizon * (1 - q) * problem.width**q))

    def tuned_bound(self, problem: Problem, horizon: int) -> Bound | None:
        regret = bounds.qftrl(experts=problem.experts, actions=problem.actions, rounds=horizon)
        return Bound("Theorem 3.1", regret) if self.q is None else None

    def start(self, problem: Problem) -> QFTRLLearner:
        solver, estimates = new_solver(problem.experts), np.zeros(problem.experts)
        return QFTRLLearner(self.q_for(problem), self.rate_for(problem), solver, solver.weights, estimates)
