"""Random numbers that cost nothing to pass to compiled code, to save or to copy."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.arrays import Floats, total
from hedgerow.kernels.compiler.jit import compiled, kernel

LEARNER, WORLD, INSTANCE, IDS = range(4)  # One seed gives an independent stream for each of these.


@compiled
class RandomStream(NamedTuple):
    """The SFC64 generator, which gives the same numbers as NumPy's."""

    state: NDArray[np.uint64]

    def uniform(self) -> float:
        """Draw a number from [0, 1)."""
        a, b, c, count = self.state[0], self.state[1], self.state[2], self.state[3]
        bits = a + b + count
        self.state[0] = b ^ (b >> np.uint64(11))
        self.state[1] = c + (c << np.uint64(3))
        self.state[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + bits
        self.state[3] = count + np.uint64(1)
        return float(bits >> np.uint64(11)) * 2.0**-53

    def flip(self, probability: float) -> float:
        """Return 1 with the probability given, and otherwise 0."""
        return 1.0 if self.uniform() < probability else 0.0

    def below(self, count: int) -> int:
        """Draw one of 0 to count - 1."""
        return int(self.uniform() * count)

    def choice(self, weights: Floats) -> int:
        """Draw an index in proportion to its weight."""
        return locate(weights, self.uniform() * total(weights))

    def normal(self) -> float:
        return math.sqrt(-2 * math.log(1 - self.uniform())) * math.cos(2 * math.pi * self.uniform())

    def gamma(self, shape: float) -> float:
        """Draw by Marsaglia and Tsang's method, which needs a shape of at least 1."""
        scale = shape - 1 / 3
        while True:
            x = self.normal()
            cube = (1 + x / math.sqrt(9 * scale)) ** 3
            if cube > 0:
                u = 1 - self.uniform()
                if u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + scale * (1 - cube + math.log(cube)):
                    return scale * cube


@kernel
def locate(weights: Floats, point: float) -> int:
    """Return the first index at which the running total exceeds `point`. Its weight is never zero."""
    found = 0
    for i in range(len(weights)):
        if weights[i] > 0:
            found = i
            point -= weights[i]
            if point < 0:
                break
    return found


def seed_sequence(seed: int, purpose: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(purpose,))


def new_stream(seed: int, purpose: int) -> RandomStream:
    state: Any = np.random.SFC64(seed_sequence(seed, purpose)).state
    return RandomStream(state["state"]["state"])
