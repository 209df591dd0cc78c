"""Which experts say the same things."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.arrays import Floats

MAX_COMPARISONS = 10**9  # past this, pairs are compared on a sample of the rounds
FEWEST_SAMPLED = 200
FEWEST_SHARED = 30  # two experts who answer together more rarely are not compared


class Pair(NamedTuple):
    expert: int
    original: int
    agreement: float


@dataclass(frozen=True)
class Agreement:
    matrix: Floats  # [N, N] the mean overlap of two experts' advice where both answer; NaN if they hardly do
    rounds: int  # how many were compared

    def near_copies(self, threshold: float) -> list[Pair]:
        """Each expert who agrees that much with an earlier one that is not itself a copy."""
        originals, copies = [0], []
        for expert, row in enumerate(np.nan_to_num(self.matrix[1:]), 1):
            closest = originals[int(row[originals].argmax())]
            if row[closest] >= threshold:
                copies.append(Pair(expert, closest, float(row[closest])))
            else:
                originals.append(expert)
        return copies

    def closest_pair(self) -> Pair | None:
        earlier = np.where(np.tri(len(self.matrix), k=-1, dtype=bool), self.matrix, np.nan)
        if np.isnan(earlier).all():
            return None
        expert, original = divmod(int(np.nanargmax(earlier)), len(earlier))
        return Pair(expert, original, float(earlier[expert, original]))

    def order(self) -> list[int]:
        """The experts in the order in which a maximum spanning tree reaches them, so like sits by like."""
        matrix = np.nan_to_num(self.matrix)
        order, pull = [int(matrix.sum(axis=1).argmax())], np.zeros(len(matrix))
        while len(order) < len(matrix):
            pull = np.maximum(pull, matrix[order[-1]])
            pull[order] = -1
            order.append(int(pull.argmax()))
        return order


def answered(advice: NDArray[Any]) -> NDArray[np.bool_]:
    """[T, N], from [T, N] actions or [T, N, K] probabilities."""
    return np.asarray(advice >= 0 if advice.ndim == 2 else advice.any(axis=2))


def agreement(advice: NDArray[Any]) -> Agreement:
    """For actions, overlap is naming the same one; for distributions, 1 less their total variation."""
    experts = advice.shape[1]
    affordable = max(MAX_COMPARISONS // (experts * advice[0].size), FEWEST_SAMPLED)
    if len(advice) > affordable:
        advice = advice[np.sort(np.random.default_rng(0).choice(len(advice), affordable, replace=False))]
    awake = answered(advice).astype(np.float64)
    rows, overlap = np.moveaxis(advice, 1, 0).reshape(experts, -1).copy(), np.zeros((experts, experts))
    for i, row in enumerate(rows):
        shared = (rows[i:] == row) & (row >= 0) if advice.ndim == 2 else np.minimum(rows[i:], row)
        overlap[i, i:] = overlap[i:, i] = shared.sum(axis=1)
    together = awake.T @ awake
    together[together < min(FEWEST_SHARED, len(advice))] = np.nan
    return Agreement(overlap / together, len(advice))
