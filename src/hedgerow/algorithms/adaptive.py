"""The anytime, restart-free, scale-free learner: AdaHedge on EXP4's estimates with a gated baseline."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.adahedge import OFFSETS, AdaHedge, new_adahedge, resized_adahedge
from hedgerow.algorithms.base import Algorithm, Conditions, Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Flags, Floats, State, cell, fill
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.theory import bounds
from hedgerow.theory.bounds import Bound


@compiled
class AdaptiveLearner(NamedTuple):
    master: AdaHedge
    weights: Floats  # These are the master's.
    baselines: Floats  # [K] Each is the mean loss so far.
    rounds: Floats
    total_loss: Floats

    def weigh(self, advice: Advice) -> None:
        self.master.weigh(advice)

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        fill(self.baselines, min(max(self.total_loss[0] / max(self.rounds[0], 1.0), 0.0), 1.0))
        return self.master.act(advice, self.baselines[:0], self.baselines, memo, sampler)

    def learn(self, round: Round, loss: float) -> None:
        self.master.learn(round, round.memo, loss)
        self.rounds[0] += 1
        self.total_loss[0] += loss

    def revise(self, round: Round, presumed: float, loss: float) -> None:
        self.master.revise(round, round.memo, presumed, loss)
        self.rounds[0] -= math.isnan(loss)
        self.total_loss[0] += (0.0 if math.isnan(loss) else loss) - presumed

    def export_state(self) -> State:
        totals = {"rounds": self.rounds, "total_loss": self.total_loss}
        return {"kind": "adaptive", "version": 1, "master": self.master.export_state(), **totals}

    def memo_columns(self, memos: Floats) -> State:
        return self.master.memo_columns(memos)


@dataclass(frozen=True)
class Adaptive(Algorithm):
    """Exponential weights with no horizon, no restarts and no settings.

    With equal priors, no floors and no delay, its expected regret after any number of rounds is at most
    2.74 sqrt((ln N + 1/2) C) + 4 ln N + 6, where C is the sum of the rounds' capacities.
    """

    takes_priors = takes_floors = takes_warm_start = True
    not_restricted = None

    def bound(self, problem: Problem, conditions: Conditions) -> Bound:
        return bounds.for_adaptive(
            problem.experts, conditions.rounds, conditions.capacity, conditions.restricted
        )

    def memo_size(self, problem: Problem) -> int:
        return OFFSETS + problem.experts

    def start(self, problem: Problem) -> AdaptiveLearner:
        master = new_adahedge(problem.prior_weights, problem.actions)
        return AdaptiveLearner(master, master.weights, np.zeros(problem.actions), cell(), cell())

    def resize(self, learner: AdaptiveLearner, problem: Problem, retired: Flags) -> AdaptiveLearner:
        master = resized_adahedge(learner.master, problem.prior_weights, problem.actions, retired)
        return learner._replace(master=master, weights=master.weights, baselines=np.zeros(problem.actions))
