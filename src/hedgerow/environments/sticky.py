"""A hard instance for the standard model, after Chase, Ito and Mehalel (arXiv 2511.00257)."""

from typing import NamedTuple

import numpy as np

from hedgerow import checks
from hedgerow.environments.base import Environment
from hedgerow.kernels.arrays import Floats, Picks
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.stream import INSTANCE, RandomStream, seed_sequence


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
    """Advice that is in full view and yet tells nothing, because it changes only after it is tried.

    Each of `batches` has two actions, and `size` experts who toss coins between them, tossing again only once
    either is played. Both have mean loss 1/2, except in the batch of one expert, drawn anew for each seed:
    its action has 1/2 - `gap` and the other 1/2 + `gap`. Expert 0 always advises action 0, a safe
    1/2 - `gap`/2. So K = 2 `batches` + 1 and N = `size` `batches` + 1.
    """

    oblivious = False

    def __init__(self, batches: int, size: int, *, gap: float) -> None:
        self.batches, self.size = checks.whole("batches", batches), checks.whole("size", size)
        self.gap = checks.number("gap", gap, 0, 0.5)

    def planted(self, seed: int) -> int:
        """The best expert of this seed's run."""
        return 1 + int(
            np.random.default_rng(seed_sequence(seed, INSTANCE)).integers(self.batches * self.size)
        )

    def start(self, seed: int) -> StickyWorld:
        losses, advice = np.full(2 * self.batches + 1, 0.5), np.zeros(self.batches * self.size + 1, np.int32)
        losses[0] -= self.gap / 2
        return StickyWorld(losses, advice, self.size, self.planted(seed), self.gap)
