"""Thompson sampling (Thompson 1933) with a Beta posterior for each expert."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.base import Algorithm, Problem
from hedgerow.kernels.advice import ASLEEP, Advice
from hedgerow.kernels.arrays import Flags, Floats, State, padded
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler

RECENT_ROUNDS = 200


@compiled
class ThompsonLearner(NamedTuple):
    wins: Floats
    losses: Floats
    weights: Floats  # These are recent shares of the traffic, because the probabilities have no closed form.

    def weigh(self, advice: Advice) -> None:
        """The weights are always up to date."""

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        chosen, best_odds = 0, -1.0
        for i in range(len(self.wins)):
            if advice.picks[i] != ASLEEP:
                odds = sampler.stream.gamma(self.wins[i]) / sampler.stream.gamma(self.losses[i])
                if odds > best_odds:
                    chosen, best_odds = i, odds
        for i in range(len(self.wins)):
            self.weights[i] = max(self.weights[i] * (1 - 1 / RECENT_ROUNDS), 1e-12)
        self.weights[chosen] += 1 / RECENT_ROUNDS
        memo[0] = chosen
        action = sampler.follow(advice, chosen)
        return action, advice.share(chosen, action)

    def learn(self, round: Round, loss: float) -> None:
        self.credit(int(round.memo[0]), loss, 1.0)

    def revise(self, round: Round, presumed: float, loss: float) -> None:
        self.credit(int(round.memo[0]), presumed, -1.0)
        if not math.isnan(loss):
            self.learn(round, loss)

    def credit(self, expert: int, loss: float, times: float) -> None:
        self.wins[expert] += times * (1 - loss)
        self.losses[expert] += times * loss

    def export_state(self) -> State:
        posteriors = {"wins": self.wins, "losses": self.losses}
        return {"kind": "thompson", "version": 1, **posteriors, "shares": self.weights}


@dataclass(frozen=True)
class Thompson(Algorithm):
    """A baseline: follow the expert whose posterior draw is best. Nothing is shared among experts.

    A decision's probability is the one given that draw, so its logs cannot be used to evaluate policies.
    """

    knows_probabilities = False

    def memo_size(self, problem: Problem) -> int:
        return 1

    def start(self, problem: Problem) -> ThompsonLearner:
        wins, losses = np.ones((2, problem.experts))
        return ThompsonLearner(wins, losses, np.full(problem.experts, 1 / problem.experts))

    def resize(self, learner: ThompsonLearner, problem: Problem, retired: Flags) -> ThompsonLearner:
        shape = (problem.experts,)
        weights = padded(learner.weights, shape, 1 / problem.experts)
        return ThompsonLearner(padded(learner.wins, shape, 1), padded(learner.losses, shape, 1), weights)
