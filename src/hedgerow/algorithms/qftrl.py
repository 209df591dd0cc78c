"""Algorithm 1 of Cesa-Bianchi, Eldowa, Esposito and Olkhovskaya (arXiv 2406.16802)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow import checks
from hedgerow.algorithms.base import FixedRate, Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Floats, add
from hedgerow.kernels.compiler.jit import compiled, kernel
from hedgerow.kernels.estimators import estimate_losses
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.tsallis import Leader, new_leader
from hedgerow.theory import bounds
from hedgerow.theory.bounds import Bound

Q_MARGIN = 1e-6  # nearer to 0 or 1 than this, the step has no digits left


@kernel
def tuned_q(experts: int, width: float) -> float:
    """Theorem 3.1's exponent, for advice that tells `width` actions apart."""
    spread = math.log(experts) - math.log(width)
    return (1 + spread / (math.sqrt(spread * spread + 4) + 2)) / 2


@compiled
class QFTRLLearner(NamedTuple):
    q: float
    rate: float
    leader: Leader
    weights: Floats  # the leader's
    estimates: Floats

    def weigh(self, advice: Advice) -> None:
        """The weights are always up to date."""

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        return sampler.play(advice, self.weights)

    def learn(self, round: Round, loss: float) -> None:
        if loss > 0:
            estimate_losses(round, loss, 0.0, self.estimates)
            add(self.estimates, self.leader.losses)
            self.leader.follow(self.q, self.rate)


@dataclass(frozen=True)
class QFTRL(FixedRate):
    """Follow-the-regularised-leader over experts with the q-Tsallis entropy, for any `q` in (0, 1).

    Given only a `horizon` T, with w = min(K, N), its expected regret is at most
    2 sqrt(e w T (2 + ln(N / w))) (Theorem 3.1).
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
        leader, estimates = new_leader(problem.experts), np.zeros(problem.experts)
        return QFTRLLearner(self.q_for(problem), self.rate_for(problem), leader, leader.weights, estimates)
