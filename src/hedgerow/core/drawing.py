"""Drawing decisions from a copy of the learner, which leaves the bandit as it was."""

import copy
import secrets
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.algorithms.state import learner_state
from hedgerow.kernels import engine as entries
from hedgerow.kernels.advice import PICKED, SOFT
from hedgerow.kernels.arrays import Flags, Floats, Integers
from hedgerow.kernels.compiler.pinning import pin
from hedgerow.kernels.engine import Engine
from hedgerow.kernels.ledger import UNLIMITED, new_ledger
from hedgerow.kernels.pages import new_table
from hedgerow.kernels.rounds import new_rounds
from hedgerow.kernels.sampler import new_sampler


class EngineCopy:
    """It has a random stream of its own, so copies in different processes draw independently. It never learns."""

    def __init__(self, original: Engine, *, soft: bool = False) -> None:
        self.original, self.soft, rounds = original, soft, original.ledger.rounds
        sizes = len(rounds.identity), rounds.actions
        ledger = new_ledger(
            new_rounds(1, 1, *sizes, rounds.memos.shape[1], SOFT if soft else PICKED), new_table()
        )
        learner, sampler = copy.deepcopy(original.learner), new_sampler(secrets.randbits(128), *sizes)
        self.engine = Engine(learner, sampler, ledger, original.retired, np.array([UNLIMITED]))
        self.pinned = pin(self.engine)

    @cached_property
    def _parts(self) -> list[tuple[Any, Any, Any]]:
        own, original = self.engine, self.original
        parts = list(pairs(learner_state(own.learner), learner_state(original.learner)))
        for name in "floors", "needs", "reserved", "holdout", "default":
            parts.append((getattr(own.sampler, name), getattr(original.sampler, name), ...))
        return parts

    def refresh(self) -> None:
        """Take on what the original has learned, and where it aims the exploring."""
        for own, original, key in self._parts:
            own[key] = original[key]

    def draw(self, advice: NDArray[Any], eligible: Flags) -> tuple[Integers, Floats, Floats]:
        """Return each row's action, its probability, and the distribution that it was drawn from."""
        rows, width = len(advice), self.engine.ledger.rounds.distributions.shape[1]
        drawn = np.zeros(rows, np.int64), np.zeros(rows), np.zeros((rows, width))
        entries.decide_many(self.pinned, advice, eligible, 0.0, *drawn)
        return drawn


def pairs(own: Any, original: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Yield each array or record of two saved states, with a key that reaches its contents."""
    if isinstance(own, dict):
        for name in own:
            yield from pairs(own[name], original[name])
    elif isinstance(own, np.void):
        yield from ((own, original, field) for field in own.dtype.names or ())
    elif isinstance(own, np.ndarray):
        yield own, original, ...
