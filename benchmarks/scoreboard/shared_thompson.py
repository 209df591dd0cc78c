"""The peer that a careful engineer would write: Thompson sampling that credits every expert who agreed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms import Algorithm
from hedgerow.kernels.advice import ASLEEP
from hedgerow.kernels.compiler.jit import compiled


@compiled
class SharedLearner(NamedTuple):
    wins: np.ndarray
    losses: np.ndarray
    weights: np.ndarray

    def weigh(self, advice):
        for i in range(len(self.wins)):
            self.weights[i] = self.wins[i] / (self.wins[i] + self.losses[i])

    def act(self, advice, memo, sampler):
        chosen, best_odds = 0, -1.0
        for i in range(len(self.wins)):
            if advice.picks[i] != ASLEEP:
                odds = sampler.stream.gamma(self.wins[i]) / sampler.stream.gamma(self.losses[i])
                if odds > best_odds:
                    chosen, best_odds = i, odds
        action = sampler.follow(advice, chosen)
        return action, advice.share(chosen, action)

    def learn(self, round, loss):
        self.credit(round, loss, 1.0)

    def revise(self, round, presumed, loss):
        self.credit(round, presumed, -1.0)
        if not math.isnan(loss):
            self.credit(round, loss, 1.0)

    def credit(self, round, loss, times):
        for i in range(len(self.wins)):
            share = times * round.advice.share(i, round.action)
            self.wins[i] += share * (1 - loss)
            self.losses[i] += share * loss


@dataclass(frozen=True)
class SharedThompson(Algorithm):
    knows_probabilities = False

    def start(self, problem):
        return SharedLearner(*np.ones((3, problem.experts)))
