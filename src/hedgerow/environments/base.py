"""The base class of environments, and the checks on their arrays."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.simulate import World
from hedgerow.kernels.stream import INSTANCE, seed_sequence
from hedgerow.kernels.validate import faulty_rows


class Environment(ABC):
    """The settings of a problem. The state of one run is a separate object, called a world.

    To write your own, subclass this and implement `start`. docs/simulate.md has an example.

    Attributes:
        rounds: The number of rounds, or None if the environment never ends.
        experts: The experts' names, if they have any.
        actions: The actions' names, if they have any.
        oblivious: Whether the losses and the advice are independent of what the learner plays.
        restricted: Whether the learner must pick an expert without seeing the advice. It then learns only
            which experts backed the action that was played.
    """

    rounds: int | None = None
    experts: Sequence[str] | None = None
    actions: Sequence[str] | None = None
    oblivious = True
    restricted = False

    @abstractmethod
    def start(self, seed: int) -> World:
        """Create the state of one run.

        Args:
            seed: The run's seed.

        Returns:
            A `@compiled` NamedTuple with the arrays `losses` and `advice` and the methods `advance` and
            `outcome`. It must share nothing that it changes with another run.
        """

    def capacity(self, rounds: int) -> float:
        """Return an upper bound on the mean capacity of the advice.

        Args:
            rounds: The number of rounds, from the first, to average over.

        Returns:
            The bound, or infinity if none is known.
        """
        return math.inf


def fixed_advice(advice: ArrayLike | None, actions: int) -> NDArray[Any]:
    """Validate and return the advice for every round. Without experts it is empty."""
    return np.zeros(0, np.int32) if advice is None else as_advice(advice, actions, 0)


def draw_planted(seed: int, experts: int) -> int:
    """Return which of this many experts is the best in the run with this seed."""
    return int(np.random.default_rng(seed_sequence(seed, INSTANCE)).integers(experts))


def numeric_array(name: str, values: ArrayLike, dimensions: tuple[int, ...]) -> NDArray[Any]:
    """Return `values` as a non-empty, contiguous numeric array with one of the given numbers of dimensions."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if array.dtype.kind not in "biuf" or array.ndim not in dimensions or not array.size:
        expected = " or ".join(map(str, dimensions))
        raise InputError(f"{name} must be numbers in {expected} dimensions, not {array.dtype} {array.shape}")
    return np.require(array, requirements=["C", "W"])


def unit_interval(name: str, values: ArrayLike, dimensions: int) -> Floats:
    """Return `values` as an array of floats, after checking that they lie in [0, 1]."""
    array = numeric_array(name, values, (dimensions,)).astype(np.float64, copy=False)
    if not (array.min() >= 0 and array.max() <= 1):
        place = np.argwhere(~((array >= 0) & (array <= 1)))[0]
        raise InputError(f"{name}{place.tolist()} is {array[tuple(place)]}, outside [0, 1]")
    return array


def as_losses(losses: ArrayLike | None, rewards: ArrayLike | None, dimensions: int) -> Floats:
    """Return the losses, given exactly one of `losses` and `rewards`."""
    if losses is not None and rewards is None:
        return unit_interval("losses", losses, dimensions)
    if rewards is not None and losses is None:
        return 1 - unit_interval("rewards", rewards, dimensions)
    raise InputError("give either losses= or rewards=")


def as_advice(advice: ArrayLike, actions: int, leading: int) -> NDArray[Any]:
    """Validate and return [..., N] actions or [..., N, K] probabilities, with `leading` axes of rounds."""
    array = numeric_array("advice", advice, (leading + 1, leading + 2))
    if array.ndim == leading + 1:
        if array.dtype.kind not in "iu":
            raise InputError("advice with one number for each expert names actions, so it must be integers")
        faults = (array < -1) | (array >= actions) if array.min() < -1 or array.max() >= actions else None
        fault = f"is not an action from 0 to {actions - 1}, or -1 to abstain"
    elif array.shape[-1] != actions:
        raise InputError(f"advice has probabilities for {array.shape[-1]} actions, but there are {actions}")
    else:
        faults = faulty_rows(array)
        fault = "is not probabilities that sum to 1, or all zeros to abstain"
    if faults is not None and faults.any():
        raise InputError(f"advice{np.argwhere(faults)[0].tolist()} {fault}")
    if array.ndim == leading + 2:
        return array.astype(np.float64, copy=False)
    return array.astype(np.int16 if actions < 2**15 else np.int32, copy=False)
