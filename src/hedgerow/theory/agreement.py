"""Measure how often each pair of experts gives the same advice."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.arrays import Floats

MAX_COMPARISONS = 10**9  # Above this, pairs are compared on a sample of the rounds.
MIN_SAMPLED_ROUNDS = 200
MIN_SHARED_ROUNDS = 30  # Two experts that answer together in fewer rounds are not compared.


class Pair(NamedTuple):
    """An expert, an earlier expert that it resembles, and their agreement."""

    expert: int
    original: int
    agreement: float


@dataclass(frozen=True)
class PairwiseAgreement:
    """The agreement between every pair of experts."""

    matrix: Floats  # [N, N] It is the mean overlap where both answer, or NaN if they seldom do.
    rounds: int  # This many rounds were compared.

    def near_copies(self, threshold: float) -> list[Pair]:
        """Return each expert whose agreement with an earlier one, not itself a copy, reaches `threshold`."""
        originals, copies = [0], []
        for expert, row in enumerate(np.nan_to_num(self.matrix[1:]), 1):
            closest = originals[int(row[originals].argmax())]
            if row[closest] >= threshold:
                copies.append(Pair(expert, closest, float(row[closest])))
            else:
                originals.append(expert)
        return copies

    def closest_pair(self) -> Pair | None:
        """Return the two experts that agree most, or None if no pair could be compared."""
        earlier = np.where(np.tri(len(self.matrix), k=-1, dtype=bool), self.matrix, np.nan)
        if np.isnan(earlier).all():
            return None
        expert, original = divmod(int(np.nanargmax(earlier)), len(earlier))
        return Pair(expert, original, float(earlier[expert, original]))

    def order(self) -> list[int]:
        """Return the experts in the order of a maximum spanning tree, which puts similar ones together."""
        matrix = np.nan_to_num(self.matrix)
        order, closeness = [int(matrix.sum(axis=1).argmax())], np.zeros(len(matrix))
        while len(order) < len(matrix):
            closeness = np.maximum(closeness, matrix[order[-1]])
            closeness[order] = -1
            order.append(int(closeness.argmax()))
        return order


def answered(advice: NDArray[Any]) -> NDArray[np.bool_]:
    """Return whether each expert answered, as [T, N], given [T, N] actions or [T, N, K] probabilities."""
    return np.asarray(advice >= 0 if advice.ndim == 2 else advice.any(axis=2))


def agreement(advice: NDArray[Any]) -> PairwiseAgreement:
    """Compare every pair of experts.

    Two actions overlap by 1 if they are the same, and two distributions by 1 minus their total variation
    distance.
    """
    experts = advice.shape[1]
    max_rounds = max(MAX_COMPARISONS // (experts * advice[0].size), MIN_SAMPLED_ROUNDS)
    if len(advice) > max_rounds:
        advice = advice[np.sort(np.random.default_rng(0).choice(len(advice), max_rounds, replace=False))]
    awake = answered(advice).astype(np.float64)
    rows, overlap = np.moveaxis(advice, 1, 0).reshape(experts, -1).copy(), np.zeros((experts, experts))
    for i, row in enumerate(rows):
        shared = (rows[i:] == row) & (row >= 0) if advice.ndim == 2 else np.minimum(rows[i:], row)
        overlap[i, i:] = overlap[i:, i] = shared.sum(axis=1)
    together = awake.T @ awake
    together[together < min(MIN_SHARED_ROUNDS, len(advice))] = np.nan
    return PairwiseAgreement(overlap / together, len(advice))
