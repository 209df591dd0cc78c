"""Environments whose losses are 0 or 1 at random, with fixed or switching means."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from hedgerow import checks
from hedgerow.environments.base import Environment, as_losses, fixed_advice
from hedgerow.kernels.arrays import Floats, copy
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.stream import RandomStream
from hedgerow.theory.capacity import capacity

NEVER = 2**62


@compiled
class BernoulliWorld(NamedTuple):
    losses: Floats
    advice: NDArray[Any]
    phases: Floats  # [S, K] These are the mean losses in each phase.
    every: int

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        if round < self.every or round % self.every:
            return False
        copy(self.phases[round // self.every % len(self.phases)], self.losses)
        return True

    def outcome(self, action: int, stream: RandomStream) -> float:
        return stream.flip(self.losses[action])


class Switching(Environment):
    """Bernoulli actions whose means cycle through S phases.

    Args:
        losses: The [S, K] mean losses in each phase.
        rewards: The [S, K] mean rewards. Give exactly one of `losses` and `rewards`.
        every: The length of a phase, in rounds. The first phase follows the last.
        advice: The advice that the experts give in every round: [N] actions or [N, K] probabilities. By
            default there are no experts.

    Raises:
        InputError: A mean is outside [0, 1], an array has the wrong shape, or `every` is less than 1.
    """

    def __init__(
        self,
        *,
        losses: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
        every: int,
        advice: ArrayLike | None = None,
    ) -> None:
        self.phases = as_losses(losses, rewards, 2)
        self.every = checks.whole("every", every, 1, NEVER)
        self.advice = fixed_advice(advice, self.phases.shape[1])

    def capacity(self, rounds: int) -> float:
        """Return an upper bound on the capacity of the fixed advice. See `Environment.capacity`."""
        return capacity(self.advice).upper if self.advice.size else super().capacity(rounds)

    def start(self, seed: int) -> BernoulliWorld:
        """Return a new world for the run with this seed. See `Environment.start`."""
        return BernoulliWorld(self.phases[0].copy(), self.advice, self.phases, self.every)


class Bernoulli(Switching):
    """Actions whose losses are 0 or 1 at random, with fixed means.

    Args:
        losses: The [K] mean losses.
        rewards: The [K] mean rewards. Give exactly one of `losses` and `rewards`.
        advice: The advice that the experts give in every round: [N] actions or [N, K] probabilities. By
            default there are no experts.

    Raises:
        InputError: A mean is outside [0, 1], or an array has the wrong shape.

    Example:
        >>> Bernoulli(rewards=[0.25, 0.5]).start(seed=0).losses.tolist()
        [0.75, 0.5]
    """

    def __init__(
        self,
        *,
        losses: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
        advice: ArrayLike | None = None,
    ) -> None:
        super().__init__(losses=as_losses(losses, rewards, 1)[None], every=NEVER, advice=advice)
