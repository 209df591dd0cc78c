"""Actions whose losses are coin flips, with fixed or switching means."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from hedgerow import checks
from hedgerow.environments.base import Environment, as_advice, as_losses, no_advice
from hedgerow.kernels.arrays import Floats, copy
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.stream import RandomStream
from hedgerow.theory.capacity import capacity

NEVER = 2**62


@compiled
class CoinWorld(NamedTuple):
    losses: Floats
    advice: NDArray[Any]
    phases: Floats  # [S, K]
    every: int

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        if round < self.every or round % self.every:
            return False
        copy(self.phases[round // self.every % len(self.phases)], self.losses)
        return True

    def outcome(self, action: int, stream: RandomStream) -> float:
        return stream.flip(self.losses[action])


class Switching(Environment):
    """Bernoulli actions whose [S, K] means move to the next row `every` so many rounds, and wrap around.

    `advice`, if given, is the same in every round: [N] actions or [N, K] probabilities.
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
        self.advice = no_advice() if advice is None else as_advice(advice, self.phases.shape[1], 0)

    def capacity(self, rounds: int) -> float:
        return capacity(self.advice).upper if self.advice.size else super().capacity(rounds)

    def start(self, seed: int) -> CoinWorld:
        return CoinWorld(self.phases[0].copy(), self.advice, self.phases, self.every)


class Bernoulli(Switching):
    """Actions whose losses are 0 or 1, with the [K] means given, and optionally fixed `advice`."""

    def __init__(
        self,
        *,
        losses: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
        advice: ArrayLike | None = None,
    ) -> None:
        super().__init__(losses=as_losses(losses, rewards, 1)[None], every=NEVER, advice=advice)
