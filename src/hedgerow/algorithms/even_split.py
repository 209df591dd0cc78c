"""The N-way A/B test."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hedgerow.algorithms.base import Algorithm, Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Flags, Floats, State
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler


@compiled
class EvenLearner(NamedTuple):
    weights: Floats

    def weigh(self, advice: Advice) -> None:
        """The weights never change."""

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        return sampler.play(advice, self.weights)

    def learn(self, round: Round, loss: float) -> None:
        """It never learns."""

    def export_state(self) -> State:
        return {"kind": "even-split", "version": 1}


@dataclass(frozen=True)
class EvenSplit(Algorithm):
    """A baseline: every awake expert gets the same share of the traffic, for ever."""

    takes_floors = True

    def start(self, problem: Problem) -> EvenLearner:
        return EvenLearner(np.ones(problem.experts))

    def resize(self, learner: Any, problem: Problem, retired: Flags) -> EvenLearner:
        return self.start(problem)
