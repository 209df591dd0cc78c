"""An environment whose rounds are given in advance."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow.environments.base import Environment, as_advice, as_losses, numeric_array
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Integers, copy
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.stream import RandomStream
from hedgerow.theory.capacity import capacity


@compiled
class TableWorld(NamedTuple):
    losses: Floats
    advice: NDArray[Any]
    flat_advice: NDArray[Any]  # This is a one-dimensional view of `advice`.
    all_advice: NDArray[Any]  # [T, flat_advice.size]
    all_losses: Floats  # [T, K], or empty
    labels: Integers  # [T], or empty

    def advance(self, round: int, previous: int, stream: RandomStream) -> bool:
        copy(self.all_advice[round], self.flat_advice)
        if len(self.labels):
            self.losses[self.labels[max(round - 1, 0)]] = 1.0
            self.losses[self.labels[round]] = 0.0
        else:
            copy(self.all_losses[round], self.losses)
        return True

    def outcome(self, action: int, stream: RandomStream) -> float:
        return float(self.losses[action])


class Table(Environment):
    """A fixed sequence of outcomes and advice. Give exactly one of `losses`, `rewards` and `labels`.

    Args:
        losses: The [T, K] loss of each action in each round.
        rewards: The [T, K] reward of each action in each round.
        labels: The [T] right actions. The right action costs 0 and the others cost 1.
        advice: [T, N] actions, where -1 abstains, or [T, N, K] probabilities, where a row of zeros abstains.
            By default there are no experts.
        experts: The experts' names.
        actions: The actions' names.

    Raises:
        InputError: A value is out of range, or the shapes and the numbers of names do not match.

    Example:
        >>> Table(labels=[0, 1, 1], advice=[[0, 1], [1, 1], [1, -1]], experts=["old", "new"]).rounds
        3
    """

    def __init__(
        self,
        *,
        losses: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        advice: ArrayLike | None = None,
        experts: Sequence[str] | None = None,
        actions: Sequence[str] | None = None,
    ) -> None:
        if labels is None:
            self.losses, self.labels = as_losses(losses, rewards, 2), np.zeros(0, np.int64)
        elif losses is None and rewards is None:
            given = numeric_array("labels", labels, (1,))
            width = len(actions) if actions else _actions_used(given, advice)
            if given.dtype.kind == "f" or given.min() < 0 or given.max() >= width:
                raise InputError(f"labels must be integers from 0 to {width - 1}")
            self.losses, self.labels = np.zeros((0, width)), given.astype(np.int64, copy=False)
        else:
            raise InputError("give only one of losses=, rewards= and labels=")
        rounds, width = max(len(self.losses), len(self.labels)), self.losses.shape[1]
        self.advice = np.zeros((rounds, 0), np.int16) if advice is None else as_advice(advice, width, 1)
        if len(self.advice) != rounds:
            raise InputError(f"there are {rounds} rounds of outcomes but {len(self.advice)} of advice")
        for kind, names, count in ("experts", experts, self.advice.shape[1]), ("actions", actions, width):
            if names and len(names) != count:
                raise InputError(f"there are {count} {kind} but {len(names)} names for them")
        self.rounds, self.experts, self.actions = rounds, experts, actions

    def capacity(self, rounds: int) -> float:
        """Return an upper bound on the mean capacity of the first `rounds`. See `Environment.capacity`."""
        if not self.advice.size:
            return super().capacity(rounds)
        return float(capacity(self.advice[:rounds], steps=0).upper.mean())

    def start(self, seed: int) -> TableWorld:
        """Return a new world for the run with this seed. See `Environment.start`."""
        advice, all_advice = self.advice[0].copy(), self.advice.reshape(len(self.advice), self.advice[0].size)
        losses = np.ones(self.losses.shape[1])
        return TableWorld(losses, advice, advice.reshape(-1), all_advice, self.losses, self.labels)


def _actions_used(labels: NDArray[Any], advice: ArrayLike | None) -> int:
    """Return the number of actions that the labels and the advice imply."""
    named = labels if advice is None else numeric_array("advice", advice, (2, 3))
    return named.shape[2] if named.ndim == 3 else int(max(labels.max(), named.max())) + 1
