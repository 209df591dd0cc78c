"""Tsallis-INF (Zimmert and Seldin 2021), with the plain importance-weighted estimator."""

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
from hedgerow.kernels.tsallis import TsallisSolver, new_solver


@compiled
class TsallisLearner(NamedTuple):
    rounds: Floats
    solver: TsallisSolver
    weights: Floats  # These are the solver's.
    estimates: Floats

    def weigh(self, advice: Advice) -> None:
        """The weights are always up to date."""

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        return sampler.play(advice, self.weights)

    def learn(self, round: Round, loss: float) -> None:
        estimate_losses(round, loss, 0.0, self.estimates)
        add(self.estimates, self.solver.losses)
        self.rounds[0] += 1
        self.solver.follow(0.5, 1 / math.sqrt(self.rounds[0] + 1))

    def export_state(self) -> State:
        return {"kind": "tsallis-inf", "version": 1, "rounds": self.rounds, **self.solver.export_state()}


@dataclass(frozen=True)
class TsallisINF(Algorithm):
    """Algorithm 1 with q = 1/2 and a rate of 1 / sqrt(t) in round t, so that it needs no horizon.

    Its analysis is for plain arms. With experts it shares outcomes as EXP4 does.
    """

    def start(self, problem: Problem) -> TsallisLearner:
        solver = new_solver(problem.experts)
        return TsallisLearner(cell(), solver, solver.weights, np.zeros(problem.experts))
