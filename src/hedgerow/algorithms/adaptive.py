"""The anytime, restart-free, scale-free learner: AdaHedge on EXP4's estimates with a gated baseline."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.base import Algorithm, Conditions, Problem
from hedgerow.algorithms.master import OFFSETS, Master, new_master, resized_master
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Flags, Floats, cell, fill
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.theory import bounds
from hedgerow.theory.bounds import Bound


@compiled
class AdaptiveLearner(NamedTuple):
    master: Master
    weights: Floats  # the master's
    baselines: Floats  # [K] the mean loss so far
    seen: Floats
    suffered: Floats

    def weigh(self, advice: Advice) -> None:
        self.master.weigh(advice)

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        fill(self.baselines, min(max(self.suffered[0] / max(self.seen[0], 1.0), 0.0), 1.0))
        return self.master.act(advice, self.baselines[:0], self.baselines, memo, sampler)

    def learn(self, round: Round, loss: float) -> None:
        self.master.learn(round, round.memo, loss)
        self.seen[0] += 1
        self.suffered[0] += loss

    def revise(self, round: Round, presumed: float, loss: float) -> None:
        self.master.revise(round, round.memo, presumed, loss)
        self.seen[0] -= math.isnan(loss)
        self.suffered[0] += (0.0 if math.isnan(loss) else loss) - presumed


@dataclass(frozen=True)
class Adaptive(Algorithm):
    """Exponential weights with no horizon, no restarts and no settings.

    With equal priors, no floors and no delay, its expected regret after any number of rounds is at most
    2.74 sqrt((ln N + 1/2) C) + 4 ln N + 6, where C is the sum of the rounds' capacities.
    """

    takes_priors = takes_floors = True
    not_restricted = None

    def bound(self, problem: Problem, conditions: Conditions) -> Bound:
        return bounds.for_adaptive(
            problem.experts, conditions.rounds, conditions.capacity, conditions.restricted
        )

    def memo_size(self, problem: Problem) -> int:
        return OFFSETS + problem.experts

    def start(self, problem: Problem) -> AdaptiveLearner:
        master = new_master(problem.trust, problem.actions)
        return AdaptiveLearner(master, master.weights, np.zeros(problem.actions), cell(), cell())

    def resize(self, learner: AdaptiveLearner, problem: Problem, retired: Flags) -> AdaptiveLearner:
        master = resized_master(learner.master, problem.trust, problem.actions, retired)
        return learner._replace(master=master, weights=master.weights, baselines=np.zeros(problem.actions))
