"""Losses that adapt to what the learner has played."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import checks
from hedgerow.environments.base import Environment, as_advice, no_advice
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.stream import RandomStream


@compiled
class AdversaryWorld(NamedTuple):
    losses: Floats
    advice: NDArray[Any]
    habits: Floats  # [K] recent shares of the plays
    forgetting: float
    edge: float

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        actions = len(self.losses)
        for action in range(actions):
            self.habits[action] += self.forgetting * ((action == previous) - self.habits[action])
            punished = self.habits[action] > 1 / actions
            self.losses[action] = (1 - self.edge) * punished + self.edge * (action != actions - 1)
        return True

    def outcome(self, action: int, stream: RandomStream) -> float:
        return float(self.losses[action])


class Adversary(Environment):
    """It punishes every action that had more than its share of the last `memory` or so plays.

    Punishment costs 1 - `edge`, and every action but the last costs `edge` more. Losses are a function of
    past rounds alone, never of the current action. `advice`, if given, is the same in every round.
    """

    oblivious = False

    def __init__(
        self, actions: int, *, memory: int = 50, edge: float = 0.1, advice: ArrayLike | None = None
    ) -> None:
        self.action_count = checks.whole("actions", actions)
        self.memory = checks.whole("memory", memory)
        self.edge = checks.number("edge", edge, 0, 1)
        self.advice = no_advice() if advice is None else as_advice(advice, actions, 0)

    def start(self, seed: int) -> AdversaryWorld:
        losses, habits = np.zeros((2, self.action_count))
        return AdversaryWorld(losses, self.advice, habits, 1 / self.memory, self.edge)
