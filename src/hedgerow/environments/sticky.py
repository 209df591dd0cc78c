"""A hard instance for the standard model, after Chase, Ito and Mehalel (arXiv 2511.00257)."""

from typing import NamedTuple

import numpy as np

from hedgerow import checks
from hedgerow.environments.base import Environment, draw_planted
from hedgerow.kernels.arrays import Floats, Picks
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.stream import RandomStream


@compiled
class StickyWorld(NamedTuple):
    losses: Floats
    advice: Picks
    size: int
    planted: int
    gap: float

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        if round == 0:
            for batch in range(len(self.losses) // 2):
                self.redraw(batch, stream)
        elif previous > 0:
            self.redraw((previous - 1) // 2, stream)
        return True

    def redraw(self, batch: int, stream: RandomStream) -> None:
        first_action, first_expert = 1 + 2 * batch, 1 + self.size * batch
        for i in range(first_expert, first_expert + self.size):
            self.advice[i] = first_action + stream.below(2)
        if first_expert <= self.planted < first_expert + self.size:
            self.losses[first_action] = self.losses[first_action + 1] = 0.5 + self.gap
            self.losses[self.advice[self.planted]] = 0.5 - self.gap

    def outcome(self, action: int, stream: RandomStream) -> float:
        return stream.flip(self.losses[action])


class StickyAdvice(Environment):
    """Advice that is fully visible but reveals nothing, because it changes only after it has been tried.

    The experts form batches, and each batch has two actions of its own. Each expert picks one of the two at
    random, and picks again only after either has been played. Both actions have a mean loss of 1/2, except in
    the batch of the best expert, which is drawn anew for each seed. Expert 0 belongs to no batch and always
    advises action 0, whose mean loss is a safe 1/2 - `gap` / 2.

    Args:
        batches: The number of batches. There are 2 * `batches` + 1 actions.
        size: The number of experts in a batch. There are `size` * `batches` + 1 experts.
        gap: The best expert's action has a mean loss of 1/2 - `gap`, and its batch's other action 1/2 +
            `gap`.

    Raises:
        InputError: A count is less than 1, or `gap` is outside [0, 1/2].
    """

    oblivious = False

    def __init__(self, batches: int, size: int, *, gap: float) -> None:
        self.batches, self.size = checks.whole("batches", batches), checks.whole("size", size)
        self.gap = checks.number("gap", gap, 0, 0.5)

    def planted(self, seed: int) -> int:
        """Return which expert is the best in one run.

        Args:
            seed: The run's seed.

        Returns:
            The expert's position.
        """
        return 1 + draw_planted(seed, self.batches * self.size)

    def start(self, seed: int) -> StickyWorld:
        """Return a new world for the run with this seed. See `Environment.start`."""
        losses, advice = np.full(2 * self.batches + 1, 0.5), np.zeros(self.batches * self.size + 1, np.int32)
        losses[0] -= self.gap / 2
        return StickyWorld(losses, advice, self.size, self.planted(seed), self.gap)
