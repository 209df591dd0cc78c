"""The default: `Adaptive`'s master over the user's experts and one that learns whom to trust together."""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.adahedge import OFFSETS, AdaHedge, new_adahedge, resized_adahedge
from hedgerow.algorithms.auto.exploration import probe
from hedgerow.algorithms.auto.features import FEATURES
from hedgerow.algorithms.auto.learned_expert import (
    ROUND_FEATURES,
    LearnedExpert,
    new_learned_expert,
    resized_learned_expert,
    teach,
)
from hedgerow.algorithms.base import Algorithm, Conditions, Problem
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Flags, Floats, State
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.packing import shortened
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.theory.bounds import Bound, auto

# The user's experts start with this much weight in all, and the learned one has the rest.
USERS_PRIOR = 0.005
MIN_OUTCOMES = (
    30  # Before this many, the forecasts are only the prior, and the leaderboard is not given them.
)


@compiled
class AutoLearner(NamedTuple):
    """The memo holds each action's forecast reward, then the learned expert's part, and then the master's."""

    master: AdaHedge
    learned: LearnedExpert
    # These are the learned expert's, because the master's say little while that expert leads.
    weights: Floats

    def master_offset(self) -> int:
        return ROUND_FEATURES + (1 + FEATURES) * len(self.learned.proposal)

    def learned_part(self) -> slice:
        return slice(len(self.learned.proposal), self.master_offset())

    def weigh(self, advice: Advice) -> None:
        self.learned.features.weigh(advice)

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        learned, of_learned = self.learned, memo[self.learned_part()]
        learned.advise(advice, of_learned)
        is_trained = learned.experience["outcomes"] >= MIN_OUTCOMES
        for a in range(len(learned.losses)):
            forecast = shortened(max(1 - learned.losses[a], 1e-12))
            memo[a] = forecast if is_trained and learned.proposal[a] > 0 else 0.0
        if self.master.is_stalled():
            probe(of_learned[ROUND_FEATURES:], learned.proposal)
        # Exploring for a verdict is the learned expert's own choice, so the master's bound covers it.
        sampler.top_up(advice, learned.losses, learned.spread(), learned.proposal)
        of_master = memo[self.master_offset() :]
        play = self.master.act(advice, learned.proposal, learned.losses, of_master, sampler)
        learned.note(play[0], of_learned)
        return play

    def learn(self, round: Round, loss: float) -> None:
        self.master.learn(round, round.memo[self.master_offset() :], loss)
        teach(self.learned, round, round.memo[self.learned_part()], math.nan, 1 - loss)

    def revise(self, round: Round, presumed: float, loss: float) -> None:
        self.master.revise(round, round.memo[self.master_offset() :], presumed, loss)
        teach(self.learned, round, round.memo[self.learned_part()], 1 - presumed, 1 - loss)

    def export_state(self) -> State:
        parts = {"master": self.master.export_state(), "learned": self.learned.export_state()}
        return {"kind": "auto", "version": 1, **parts}

    def memo_columns(self, memos: Floats) -> State:
        forecasts, learned, master = np.hsplit(memos, [len(self.learned.proposal), self.master_offset()])
        parts = {"learned": self.learned.memo_columns(learned), "master": self.master.memo_columns(master)}
        return {"forecasts": forecasts, **parts}


@dataclass(frozen=True)
class Auto(Algorithm):
    """The default algorithm. It has no settings, often beats the best expert, and has a regret bound against each.

    `hedgerow.theory.bounds.auto` gives the bound, and docs/auto.md has the proof and the measurements.

    Example:
        >>> import hedgerow as hr
        >>> hr.Bandit(["small", "large"], ["rules", "router"]).algorithm
        Auto()
    """

    takes_priors = takes_floors = takes_warm_start = forecasts = True
    plays_its_weights = False

    def bound(self, problem: Problem, conditions: Conditions) -> Bound:
        capacity = problem.width if conditions.soft else conditions.capacity
        return Bound(
            "Auto's bound", auto(experts=problem.experts, rounds=conditions.rounds, capacity=capacity)
        )

    def memo_size(self, problem: Problem) -> int:
        return (ROUND_FEATURES + (1 + FEATURES) * problem.actions) + (OFFSETS + 1 + problem.experts)

    def start(self, problem: Problem) -> AutoLearner:
        learned = new_learned_expert(problem)
        return AutoLearner(
            new_adahedge(with_learned(problem.prior_weights), problem.actions),
            learned,
            learned.features.weights,
        )

    def offline_learner(self, learner: AutoLearner) -> AutoLearner:
        """Let a log teach only the forecasts, so that what it never played is explored as from a cold start."""
        master, experience = copy.deepcopy((learner.master, learner.learned.experience))
        return learner._replace(master=master, learned=learner.learned._replace(experience=experience))

    def resize(self, learner: AutoLearner, problem: Problem, retired: Flags) -> AutoLearner:
        priors = with_learned(problem.prior_weights)
        master = resized_adahedge(learner.master, priors, problem.actions, np.append(False, retired))
        learned = resized_learned_expert(learner.learned, problem, retired)
        return AutoLearner(master, learned, learned.features.weights)


def with_learned(prior_weights: Floats) -> Floats:
    return np.append(1 - USERS_PRIOR, USERS_PRIOR * prior_weights / prior_weights.sum())
