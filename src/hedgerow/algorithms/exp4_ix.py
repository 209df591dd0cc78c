"""EXP4-IX (Neu 2015), with the decreasing rates that need no horizon."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.base import Algorithm, Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Floats, State, add, cell
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.estimators import estimate_losses
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.softmax import softmax


@compiled
class Exp4IXLearner(NamedTuple):
    first_rate: float
    rounds: Floats
    losses: Floats
    weights: Floats
    estimates: Floats

    def rate(self) -> float:
        return self.first_rate / math.sqrt(self.rounds[0] + 1)

    def weigh(self, advice: Advice) -> None:
        softmax(self.losses, self.rate(), advice.picks, self.weights)

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        self.weigh(advice)
        return sampler.play(advice, self.weights)

    def learn(self, round: Round, loss: float) -> None:
        estimate_losses(round, loss, self.rate() / 2, self.estimates)
        add(self.estimates, self.losses)
        self.rounds[0] += 1

    def export_state(self) -> State:
        return {"kind": "exp4-ix", "version": 1, "rounds": self.rounds, "losses": self.losses}


@dataclass(frozen=True)
class Exp4IX(Algorithm):
    """EXP4 with slightly optimistic estimates, so that single runs, and not only their mean, do well.

    In round t its rate is sqrt(ln N / (K t)), and half of that is added to the estimator's denominator.
    """

    def start(self, problem: Problem) -> Exp4IXLearner:
        first_rate = math.sqrt(math.log(problem.experts) / problem.actions)
        return Exp4IXLearner(first_rate, cell(), *np.zeros((3, problem.experts)))
