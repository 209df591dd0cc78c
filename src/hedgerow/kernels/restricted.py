"""Restricted advice: pick an expert unseen, then hear only from those who backed the action played."""

from typing import Any, NamedTuple

import numpy as np

from hedgerow.kernels.advice import SOFT, Advice
from hedgerow.kernels.arrays import Floats, dot, total
from hedgerow.kernels.compiler.jit import compiled, entry, kernel
from hedgerow.kernels.rounds import CompiledLearner, Round
from hedgerow.kernels.sampler import Play, Sampler
from hedgerow.kernels.stream import RandomStream


@kernel
def advised_action(clique: Any, loss: Any) -> Any:
    """Return the one of a clique's two actions that costs `loss`, in the reduction from feedback graphs."""
    return 2 * clique + loss


@compiled
class RestrictedLearner(NamedTuple):
    """A learner that is only ever handed one column of the advice, and that after the expert is picked."""

    learner: CompiledLearner
    weights: Floats  # These are the learner's.
    column: Floats  # [N] Each expert's probability of the action played.
    shown: Advice  # This is `column`, as advice about a single action.
    memo: Floats  # The memo stays zero, because the learner never acts.

    def pick(self, stream: RandomStream) -> int:
        self.learner.weigh(self.shown)
        return stream.choice(self.weights)

    def probability(self) -> float:
        """Return the probability that the action of `column` had, at the weights of the last pick."""
        return min(dot(self.weights, self.column) / total(self.weights), 1.0)

    def reveal(self, probability: float, loss: float) -> None:
        self.learner.learn(Round(self.shown, self.memo, 0, probability), loss)

    # The rest is the environment's side of the protocol, in the shape that the simulator drives.

    def weigh(self, advice: Advice) -> None:
        self.learner.weigh(self.shown)

    def act(self, advice: Advice, memo: Floats, sampler: Sampler) -> Play:
        # A run with a sleeping expert is refused.
        action = max(sampler.follow(advice, self.pick(sampler.stream)), 0)
        advice.backing(action, 0.0, self.column)
        return action, self.probability()

    def learn(self, round: Round, loss: float) -> None:
        round.advice.backing(round.action, 0.0, self.column)
        self.reveal(round.probability, loss)


def new_restricted_learner(learner: CompiledLearner, experts: int, memo: int) -> RestrictedLearner:
    shown = Advice(SOFT, np.zeros(experts, np.int32), np.zeros((1, experts)))
    return RestrictedLearner(learner, learner.weights, shown.shares[0], shown, np.zeros(memo))


@entry
def finish_round(restricted: RestrictedLearner, stream: RandomStream, loss: float) -> int:
    """Learn from `column`, and pick the next round's expert."""
    restricted.reveal(restricted.probability(), loss)
    return restricted.pick(stream)


@entry
def first_pick(restricted: RestrictedLearner, stream: RandomStream) -> int:
    return restricted.pick(stream)
