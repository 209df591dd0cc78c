"""Hedge (Freund and Schapire 1997): exponential weights with full information."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hedgerow.algorithms.base import FixedRate, Problem
from hedgerow.algorithms.exp4 import Exp4Learner
from hedgerow.kernels.advice import Advice
from hedgerow.kernels.arrays import Floats, add
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.theory import bounds
from hedgerow.theory.bounds import Bound


@compiled
class HedgeLearner(NamedTuple):
    player: Exp4Learner  # It plays as EXP4 does, but has no need to estimate.
    weights: Floats

    def weigh(self, advice: Advice) -> None:
        self.player.weigh(advice)

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        return self.player.act(advice, memo, sampler)

    def learn(self, round: Round, loss: float) -> None:
        round.advice.expect(round.memo, loss, self.player.estimates)
        add(self.player.estimates, self.player.losses)


@dataclass(frozen=True)
class Hedge(FixedRate):
    """Exponential weights that see every action's outcome. It runs in `simulate` and `replay` only.

    Given a `horizon` T, its expected regret is at most sqrt(T ln(N) / 2).

    Args:
        horizon: The number of rounds to tune for. A later decision raises `HorizonError`.
        rate: A learning rate in place of the tuned one. No bound is claimed for it.

    Raises:
        InputError: A setting is out of range.
    """

    full_information = True
    not_restricted = "it needs every action's outcome"

    def tuned_rate(self, problem: Problem, horizon: int) -> float:
        return math.sqrt(8 * math.log(problem.experts) / horizon)

    def memo_size(self, problem: Problem) -> int:
        return problem.actions

    def tuned_bound(self, problem: Problem, horizon: int) -> Bound:
        return Bound("Hedge's bound", bounds.hedge(experts=problem.experts, rounds=horizon))

    def start(self, problem: Problem) -> HedgeLearner:
        player = Exp4Learner(self.rate_for(problem), *np.zeros((3, problem.experts)))
        return HedgeLearner(player, player.weights)
