"""Weights that can be changed, and drawn from, in O(log N)."""

from typing import NamedTuple

import numpy as np

from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.compiler.jit import compiled
from hedgerow.kernels.rounds import ring_length


@compiled
class SumTree(NamedTuple):
    """Node n is the sum of nodes 2n and 2n + 1; the second half are the weights. Sums never drift."""

    nodes: Floats

    def mass(self) -> float:
        return float(self.nodes[1])

    def place(self, index: int, weight: float) -> None:
        """Set a weight and leave the sums to `rebuild`."""
        self.nodes[len(self.nodes) // 2 + index] = weight

    def rebuild(self) -> None:
        for node in range(len(self.nodes) // 2 - 1, 0, -1):
            self.nodes[node] = self.nodes[2 * node] + self.nodes[2 * node + 1]

    def set(self, index: int, weight: float) -> None:
        node = len(self.nodes) // 2 + index
        self.nodes[node] = weight
        while node > 1:
            weight += self.nodes[node ^ 1]
            node >>= 1
            self.nodes[node] = weight

    def draw(self, uniform: float) -> tuple[int, float]:
        """Return an index, whose weight is never zero, and its probability."""
        node, leaves, point = 1, len(self.nodes) // 2, uniform * self.nodes[1]
        while node < leaves:
            left = self.nodes[2 * node]
            right = (point >= left) & (self.nodes[2 * node + 1] > 0)
            point -= left * right
            node = 2 * node + right
        return int(node - leaves), self.nodes[node] / self.nodes[1]


def new_sum_tree(size: int) -> SumTree:
    """Return a tree of `size` weights of 1."""
    levels = [(np.arange(ring_length(size)) < size).astype(np.float64)]
    while len(levels[0]) > 1:
        levels.insert(0, levels[0][::2] + levels[0][1::2])
    return SumTree(np.concatenate([[0.0], *levels]))
