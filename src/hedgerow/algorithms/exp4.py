"""EXP4 (Auer, Cesa-Bianchi, Freund and Schapire 2002), on losses and without uniform mixing."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.base import FixedRate, Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Floats, State, add
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.estimators import estimate_losses
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.softmax import softmax
from hedgerow.theory import bounds
from hedgerow.theory.bounds import Bound


@compiled
class Exp4Learner(NamedTuple):
    rate: float
    losses: Floats
    weights: Floats
    estimates: Floats

    def weigh(self, advice: Advice) -> None:
        softmax(self.losses, self.rate, advice.picks, self.weights)

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        self.weigh(advice)
        return sampler.play(advice, self.weights)

    def learn(self, round: Round, loss: float) -> None:
        estimate_losses(round, loss, 0.0, self.estimates)
        add(self.estimates, self.losses)

    def export_state(self) -> State:
        return {"kind": "exp4", "version": 1, "losses": self.losses}


@dataclass(frozen=True)
class Exp4(FixedRate):
    """Exponential weights over experts, each of which is charged its share of the loss seen.

    Given a `horizon` T, its expected regret is at most sqrt(2 T min(K, N) ln N).

    Args:
        horizon: The number of rounds to tune for. A later decision raises `HorizonError`.
        rate: A learning rate in place of the tuned one. No bound is claimed for it.

    Raises:
        InputError: A setting is out of range.

    Example:
        >>> import hedgerow as hr
        >>> bandit = hr.Bandit(["small", "large"], ["rules", "router"], hr.Exp4(horizon=1000))
        >>> bandit.choose({"rules": "small", "router": "large"}).probability
        0.5
    """

    not_restricted = None

    def tuned_rate(self, problem: Problem, horizon: int) -> float:
        return math.sqrt(2 * math.log(problem.experts) / (horizon * problem.width))

    def tuned_bound(self, problem: Problem, horizon: int) -> Bound:
        regret = bounds.exp4(experts=problem.experts, actions=problem.actions, rounds=horizon)
        return Bound("EXP4's bound", regret)

    def start(self, problem: Problem) -> Exp4Learner:
        return Exp4Learner(self.rate_for(problem), *np.zeros((3, problem.experts)))
