"""An environment of experts that differ in skill and agree to a chosen degree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import checks
from hedgerow.environments.base import Environment, as_losses, unit_interval
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Integers, Picks
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.stream import RandomStream


@compiled
class ExpertWorld(NamedTuple):
    losses: Floats
    advice: Picks
    good: Integers  # [1] This is the round's good action.
    skills: Floats
    agreement: float
    good_loss: float
    bad_loss: float

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        actions = len(self.losses)
        self.losses[self.good[0]] = self.bad_loss
        good = self.good[0] = stream.below(actions)
        self.losses[good] = self.good_loss
        unanimous = stream.uniform() < self.agreement
        for i in range(len(self.advice)):
            if unanimous and i > 0:
                self.advice[i] = self.advice[0]
            else:
                self.advice[i] = good if stream.uniform() < self.skills[i] else stream.below(actions)
        return True

    def outcome(self, action: int, stream: RandomStream) -> float:
        return stream.flip(self.losses[action])


class Experts(Environment):
    """Experts that try to name each round's one good action, which is drawn uniformly.

    An expert of skill s names the good action with probability s. Otherwise it names a uniformly random
    action.

    Args:
        experts: The [N] skills, or a count of experts whose skills are evenly spaced from 0 to 0.9.
        actions: The number of actions.
        agreement: The share of the rounds in which all experts copy the first. The mean capacity is
            proportional to 1 - `agreement`.
        losses: The Bernoulli mean losses of the good action and of the others, as a pair.
        rewards: The same pair as rewards. If neither is given, the rewards are 0.6 and 0.3.

    Raises:
        InputError: An argument is out of range, or the means are not a pair.

    Example:
        >>> Experts(3, actions=5).skills.tolist()
        [0.0, 0.45, 0.9]
    """

    def __init__(
        self,
        experts: int | ArrayLike,
        actions: int,
        *,
        agreement: float = 0.0,
        losses: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
    ) -> None:
        if np.ndim(experts) == 0:
            experts = np.linspace(0, 0.9, checks.whole("experts", experts))
        self.skills = unit_interval("experts", experts, 1)
        self.action_count = checks.whole("actions", actions)
        self.agreement = checks.number("agreement", agreement, 0, 1)
        self.means = as_losses(losses, (0.6, 0.3) if losses is None and rewards is None else rewards, 1)
        if len(self.means) != 2:
            raise InputError("give two means: the good action's, and that of the rest")

    def start(self, seed: int) -> ExpertWorld:
        """Return a new world for the run with this seed. See `Environment.start`."""
        good_loss, bad_loss = self.means.tolist()
        losses, advice = np.full(self.action_count, bad_loss), np.zeros(len(self.skills), np.int32)
        good = np.zeros(1, np.int64)
        return ExpertWorld(losses, advice, good, self.skills, self.agreement, good_loss, bad_loss)
