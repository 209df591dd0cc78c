"""What every environment has in common. An `Environment` is settings; it starts a `World`, which is state."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, Picks
from hedgerow.kernels.simulate import World
from hedgerow.kernels.validate import faulty_rows


class Environment(ABC):
    rounds: int | None = None  # how many it has, if it ends
    experts: Sequence[str] | None = None  # names, if it has them
    actions: Sequence[str] | None = None
    oblivious = True  # its losses and advice do not depend on what was played
    restricted = False  # the learner picks an expert unseen, and hears only from the action's backers

    @abstractmethod
    def start(self, seed: int) -> World:
        """A world of its own for one run."""

    def capacity(self, rounds: int) -> float:
        """A ceiling on the mean capacity of the advice over the first `rounds`, if one is known."""
        return math.inf


def no_advice() -> Picks:
    return np.zeros(0, np.int32)


def numbers(name: str, values: ArrayLike, dimensions: tuple[int, ...]) -> NDArray[Any]:
    """A non-empty, contiguous numeric array."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if array.dtype.kind not in "biuf" or array.ndim not in dimensions or not array.size:
        expected = " or ".join(map(str, dimensions))
        raise InputError(f"{name} must be numbers in {expected} dimensions, not {array.dtype} {array.shape}")
    return np.require(array, requirements=["C", "W"])


def unit_interval(name: str, values: ArrayLike, dimensions: int) -> Floats:
    array = numbers(name, values, (dimensions,)).astype(np.float64, copy=False)
    if not (array.min() >= 0 and array.max() <= 1):
        place = np.argwhere(~((array >= 0) & (array <= 1)))[0]
        raise InputError(f"{name}{place.tolist()} is {array[tuple(place)]}, outside [0, 1]")
    return array


def as_losses(losses: ArrayLike | None, rewards: ArrayLike | None, dimensions: int) -> Floats:
    if losses is not None and rewards is None:
        return unit_interval("losses", losses, dimensions)
    if rewards is not None and losses is None:
        return 1 - unit_interval("rewards", rewards, dimensions)
    raise InputError("give either losses= or rewards=")


def as_advice(advice: ArrayLike, actions: int, leading: int) -> NDArray[Any]:
    """[..., N] actions, or [..., N, K] probabilities, after `leading` dimensions of rounds."""
    array = numbers("advice", advice, (leading + 1, leading + 2))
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
