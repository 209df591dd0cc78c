"""An environment whose losses adapt to what the learner has played."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import checks
from hedgerow.environments.base import Environment, fixed_advice
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.stream import RandomStream


@compiled
class AdversaryWorld(NamedTuple):
    losses: Floats
    advice: NDArray[Any]
    play_shares: Floats  # [K] Each is a moving average of an action's share of the plays.
    decay: float
    edge: float

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        actions = len(self.losses)
        for action in range(actions):
            self.play_shares[action] += self.decay * ((action == previous) - self.play_shares[action])
            punished = self.play_shares[action] > 1 / actions
            self.losses[action] = (1 - self.edge) * punished + self.edge * (action != actions - 1)
        return True

    def outcome(self, action: int, stream: RandomStream) -> float:
        return float(self.losses[action])


class Adversary(Environment):
    """An adversary that punishes every action that had more than an even share of the recent plays.

    The losses depend only on past rounds, never on the current action.

    Args:
        actions: The number of actions.
        memory: Roughly how many recent plays the adversary remembers.
        edge: The advantage of the last action. Every other action costs `edge` more, and a punishment costs 1
            - `edge`.
        advice: The advice that the experts give in every round: [N] actions or [N, K] probabilities. By
            default there are no experts.

    Raises:
        InputError: An argument is out of range, or the advice does not fit the actions.
    """

    oblivious = False

    def __init__(
        self, actions: int, *, memory: int = 50, edge: float = 0.1, advice: ArrayLike | None = None
    ) -> None:
        self.action_count = checks.whole("actions", actions)
        self.memory = checks.whole("memory", memory)
        self.edge = checks.number("edge", edge, 0, 1)
        self.advice = fixed_advice(advice, actions)

    def start(self, seed: int) -> AdversaryWorld:
        """Return a new world for the run with this seed. See `Environment.start`."""
        losses, play_shares = np.zeros((2, self.action_count))
        return AdversaryWorld(losses, self.advice, play_shares, 1 / self.memory, self.edge)
