"""The default: `Adaptive`'s master over the user's experts and one that learns whom to trust together."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.auto.cues import CUES
from hedgerow.algorithms.auto.learned_expert import (
    ROUND_CUES,
    LearnedExpert,
    new_learned_expert,
    resized_learned_expert,
    teach,
)
from hedgerow.algorithms.base import Algorithm, Conditions, Problem
from hedgerow.algorithms.master import OFFSETS, Master, new_master, resized_master
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.theory.bounds import Bound, auto

USERS_PRIOR = 0.005  # the master's first weight on all the user's experts; the learned one has the rest


@compiled
class AutoLearner(NamedTuple):
    """Its memo is where the master's starts, the learned expert's memo, and the master's."""

    master: Master
    learned: LearnedExpert
    weights: Floats  # the learned expert's favour: the master's weights say little while it leads

    def weigh(self, advice: Advice) -> None:
        self.learned.cues.weigh(advice)

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        learned, split = self.learned, 1 + ROUND_CUES + CUES * len(sampler.mixture)
        memo[0] = split
        learned.advise(advice, memo[1:])
        play = self.master.act(advice, learned.proposal, learned.losses, memo[split:], sampler)
        learned.note(play[0], memo[1:])
        return play

    def learn(self, round: Round, loss: float) -> None:
        self.master.learn(round, round.memo[int(round.memo[0]) :], loss)
        teach(self.learned, round, round.memo[1:], math.nan, 1 - loss)

    def revise(self, round: Round, presumed: float, loss: float) -> None:
        self.master.revise(round, round.memo[int(round.memo[0]) :], presumed, loss)
        teach(self.learned, round, round.memo[1:], 1 - presumed, 1 - loss)


@dataclass(frozen=True)
class Auto(Algorithm):
    """No horizon and no settings. It often beats the best expert, and its regret against each is bounded.

    `hedgerow.theory.bounds.auto` bounds its expected regret; docs/auto.md has the proof and the evidence.
    """

    takes_priors = takes_floors = True
    plays_its_weights = False

    def bound(self, problem: Problem, conditions: Conditions) -> Bound:
        spread = problem.width if conditions.soft else conditions.capacity
        return Bound("Auto's bound", auto(experts=problem.experts, rounds=conditions.rounds, capacity=spread))

    def memo_size(self, problem: Problem) -> int:
        return (1 + ROUND_CUES + CUES * problem.actions) + (OFFSETS + 1 + problem.experts)

    def start(self, problem: Problem) -> AutoLearner:
        learned = new_learned_expert(problem)
        return AutoLearner(
            new_master(with_learned(problem.trust), problem.actions), learned, learned.cues.favour
        )

    def resize(self, learner: AutoLearner, problem: Problem, retired: Flags) -> AutoLearner:
        priors = with_learned(problem.trust)
        master = resized_master(learner.master, priors, problem.actions, np.append(False, retired))
        learned = resized_learned_expert(learner.learned, problem, retired)
        return AutoLearner(master, learned, learned.cues.favour)


def with_learned(trust: Floats) -> Floats:
    return np.append(1 - USERS_PRIOR, USERS_PRIOR * trust / trust.sum())
