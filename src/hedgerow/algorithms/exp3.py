"""Exp3 (Auer, Cesa-Bianchi, Freund and Schapire 2002), on losses and without uniform mixing."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.base import FixedRate, Problem
from hedgerow.kernels.advice import ASLEEP, PLAIN, Advice
from hedgerow.kernels.arrays import Floats, State, cell, least
from hedgerow.kernels.compiler.elementary import exp
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.softmax import softmax
from hedgerow.kernels.sum_tree import SumTree, new_sum_tree
from hedgerow.theory import bounds
from hedgerow.theory.bounds import Bound

MIN_MASS = 1e-60  # Below this the tree is rebuilt, long before its weights underflow.
ARM, ARM_PROBABILITY = range(2)  # These are the places in the memo.


@compiled
class Exp3Learner(NamedTuple):
    rate: float
    losses: Floats
    weights: Floats
    tree: SumTree  # Its leaves are exp(-rate (losses - origin)).
    origin: Floats

    def weigh(self, advice: Advice) -> None:
        softmax(self.losses, self.rate, advice.picks, self.weights)

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        if advice.form == PLAIN:
            arm, probability = self.tree.draw(sampler.stream.uniform())
            memo[ARM], memo[ARM_PROBABILITY] = arm, probability
            return arm, probability
        self.weigh(advice)
        arm = sampler.stream.choice(self.weights)
        memo[ARM], memo[ARM_PROBABILITY] = arm, self.weights[arm]
        sampler.mix(advice, self.weights)
        action = sampler.follow(advice, arm)
        return action, min(sampler.mixture[action], 1.0)

    def learn(self, round: Round, loss: float) -> None:
        arm, plain = int(round.memo[ARM]), round.advice.form == PLAIN
        self.losses[arm] += loss / round.memo[ARM_PROBABILITY]
        if not plain:
            for i in range(len(self.losses)):
                self.losses[i] += loss if round.advice.picks[i] == ASLEEP else 0.0
        elif loss > 0:
            self.tree.set(arm, self.leaf(arm))
        if not plain or self.tree.mass() < MIN_MASS:
            self.origin[0] = least(self.losses)
            for i in range(len(self.losses)):
                self.tree.place(i, self.leaf(i))
            self.tree.rebuild()

    def leaf(self, arm: int) -> float:
        return exp(self.rate * (self.origin[0] - self.losses[arm]))

    def export_state(self) -> State:
        sums = {"losses": self.losses, "tree": self.tree.nodes, "origin": self.origin}
        return {"kind": "exp3", "version": 1, **sums}


@dataclass(frozen=True)
class Exp3(FixedRate):
    """The plain adversarial bandit, in O(log K) a round. Given experts, it takes each for a separate arm.

    Given a `horizon` T, its expected regret among K arms is at most sqrt(2 T K ln K).

    Args:
        horizon: The number of rounds to tune for. A later decision raises `HorizonError`.
        rate: A learning rate in place of the tuned one. No bound is claimed for it.

    Raises:
        InputError: A setting is out of range.

    Example:
        >>> import hedgerow as hr
        >>> hr.Bandit(4, algorithm=hr.Exp3(horizon=1000)).choose().probability
        0.25
    """

    def tuned_rate(self, problem: Problem, horizon: int) -> float:
        return math.sqrt(2 * math.log(problem.experts) / (horizon * problem.experts))

    def memo_size(self, problem: Problem) -> int:
        return 2

    def tuned_bound(self, problem: Problem, horizon: int) -> Bound:
        return Bound("Exp3's bound", bounds.exp3(actions=problem.experts, rounds=horizon))

    def start(self, problem: Problem) -> Exp3Learner:
        losses, weights = np.zeros((2, problem.experts))
        return Exp3Learner(self.rate_for(problem), losses, weights, new_sum_tree(problem.experts), cell())
