"""Array types, and small loops over arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.compiler.jit import kernel

Floats = NDArray[np.float64]
Picks = NDArray[np.int32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]
Record = Any  # This is one element of a structured array. Its fields can be assigned to.
State = dict[str, Any]  # This holds saved values, arrays and further states by name.


def new_record(fields: np.dtype[Any]) -> Record:
    return np.zeros(1, fields)[0]


def cell(value: float = 0.0) -> Floats:
    """Return an array of one number, which a NamedTuple's methods can change."""
    return np.array([value], np.float64)


def padded(array: NDArray[Any], shape: tuple[int, ...], value: float = 0) -> NDArray[Any]:
    """Return `array` in the corner of a larger one that is full of `value`."""
    result = np.full(shape, value, array.dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


@kernel
def fill(array: NDArray[Any], value: float) -> None:
    for i in range(len(array)):
        array[i] = value


@kernel
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def scale(array: Floats, factor: float) -> None:
    for i in range(len(array)):
        array[i] *= factor


@kernel
def add(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] += source[i]


@kernel
def add_scaled(source: Floats, factor: float, target: Floats) -> None:
    for i in range(len(source)):
        target[i] += factor * source[i]


@kernel
def total(array: Floats) -> float:
    result = 0.0
    for i in range(len(array)):
        result += array[i]
    return result


@kernel
def dot(left: Floats, right: Floats) -> float:
    result = 0.0
    for i in range(len(left)):
        result += left[i] * right[i]
    return result


@kernel
def least(array: Floats) -> float:
    """Return the minimum. It is found in four independent chains, because LLVM will not vectorise it."""
    a = b = c = d = float(array[len(array) - 1])
    for block in range(len(array) // 4):
        i = 4 * block
        a, b, c, d = min(a, array[i]), min(b, array[i + 1]), min(c, array[i + 2]), min(d, array[i + 3])
    for i in range(len(array) // 4 * 4, len(array)):
        a = min(a, array[i])
    return min(min(a, b), min(c, d))
