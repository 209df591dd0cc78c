"""Bound the capacity of distributions: from below by gradient ascent on Q, and from above by proof.

Q is not concave and has several local maxima, so an ascent that stalls proves nothing. The upper bounds
follow from (share - lowest)(highest - share) >= 0, which bounds each action's term of Q by a concave
function.
"""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.kernels.advice import ASLEEP, SOFT, Advice
from hedgerow.kernels.arrays import Floats, copy, dot, fill, least, scale, total
from hedgerow.kernels.compiler.elementary import exp, log
from hedgerow.kernels.compiler.jit import compiled, entry
from hedgerow.kernels.stream import INSTANCE, RandomStream, new_stream
from hedgerow.kernels.validate import INVALID, take_advice

# A search starts from each action's strongest backer, then from even weights, then from random ones.
STARTS = 8
TOLERANCE = 1e-12  # Bounds this close differ only by rounding error.
NEGLIGIBLE = 1e-100  # A smaller share counts as zero, so that no ratio overflows.


@compiled
class Search(NamedTuple):
    """One round's advice, and the scratch arrays for searching it."""

    advice: Advice
    stream: RandomStream
    initial_state: np.ndarray  # `stream` restarts here in each round, so that batching changes no result.
    weights: Floats  # [N]
    trial: Floats  # [N]
    direction: Floats  # [N]
    scratch: Floats  # [N]
    mixture: Floats  # [K]
    terms: Floats  # [K]
    highest: Floats  # [K]
    lowest: Floats  # [K]

    def bracket(self, steps: int, witness: Floats) -> tuple[float, float]:
        """Return lower and upper bounds on the capacity, and write the lower one's weights to `witness`."""
        copy(self.initial_state, self.stream.state)
        lower, upper = -1.0, self.bound_from_extremes()
        for attempt in range(STARTS):
            self.initialise(attempt)
            reached = self.ascend(steps, upper)
            upper = min(upper, self.bound_from_tangent())
            if reached > lower:
                lower = reached
                copy(self.weights, witness)
            if upper - lower <= TOLERANCE or steps == 0:
                break
        return lower, max(lower, upper)

    def bound_from_extremes(self) -> float:
        """Record each action's highest and lowest share, and return the upper bound that they imply."""
        picks, shares = self.advice.picks, self.advice.shares
        ends = roots = 0.0
        awake = 0
        for i in range(len(picks)):
            awake += picks[i] != ASLEEP
        for action in range(len(shares)):
            row = shares[action]
            for i in range(len(row)):
                row[i] = row[i] if row[i] > NEGLIGIBLE else 0.0
                self.scratch[i] = 1.0 if picks[i] == ASLEEP else row[i]
            self.lowest[action] = least(self.scratch)
        self.advice.peaks(self.highest)
        for action in range(len(shares)):
            ends += self.highest[action] + self.lowest[action]
            roots += math.sqrt(self.highest[action] * self.lowest[action])
        return min(ends - roots**2, awake) - 1

    def bound_from_tangent(self) -> float:
        """Return an upper bound: the maximum of the concave bound's tangent at the current weights."""
        self.advice.mix(self.weights, self.mixture)
        upper = -1.0
        for action in range(len(self.terms)):
            high, low, mixed = self.highest[action], self.lowest[action], self.mixture[action]
            ratio = high * low / mixed if low > 0 else 0.0
            upper += high + low - 2 * ratio
            self.terms[action] = -ratio / mixed if low > 0 else 0.0
        self.advice.expect(self.terms, 0.0, self.scratch)
        return upper - least(self.scratch)

    def initialise(self, attempt: int) -> None:
        """Set the weights to the starting point of this attempt."""
        picks, weights = self.advice.picks, self.weights
        for i in range(len(picks)):
            weight = float(attempt) if attempt < 2 else (1 - self.stream.uniform()) ** 4
            weights[i] = 0.0 if picks[i] == ASLEEP else weight
        if attempt == 0:
            for action in range(len(self.highest)):
                for i in range(len(picks)):
                    if self.advice.shares[action, i] == self.highest[action] > 0:
                        weights[i] = 1.0
                        break
        if total(weights) == 0:
            fill(weights, 1.0)
        scale(weights, 1 / total(weights))

    def ascend(self, steps: int, upper: float) -> float:
        """Increase Q by steps in the log-weights, and return its value. The steps grow while they succeed."""
        value = self.advice.disagreement(self.weights, self.terms)
        step_size, moved = 1.0, True
        for _ in range(steps):
            if upper - value <= TOLERANCE or step_size < 1e-3:
                break
            if moved:
                self.update_direction()
            for i in range(len(self.trial)):
                self.trial[i] = self.weights[i] * exp(min(max(step_size * self.direction[i], -2.0), 2.0))
            scale(self.trial, 1 / total(self.trial))
            for i in range(len(self.trial)):
                self.trial[i] = max(self.trial[i], NEGLIGIBLE) if self.weights[i] > 0 else 0.0
            tried = self.advice.disagreement(self.trial, self.terms)
            moved = tried > value
            if moved:
                value = tried
                copy(self.trial, self.weights)
            step_size *= 1.5 if moved else 0.25
        return value

    def update_direction(self) -> None:
        """Set the ascent direction. Q's gradient is a gain minus a cost; this uses the log of their ratio."""
        gain, shares = self.direction, self.advice.shares
        self.advice.mix(self.weights, self.mixture)
        fill(gain, 0.0)
        for action in range(len(shares)):
            row, second_moment = shares[action], 0.0
            inverse = 1 / self.mixture[action] if self.mixture[action] > 0 else 0.0
            for i in range(len(row)):
                term = row[i] * row[i] * inverse
                gain[i] += term
                second_moment += self.weights[i] * term
            self.terms[action] = second_moment * inverse
        self.advice.expect(self.terms, 1.0, self.scratch)
        for i in range(len(gain)):
            self.direction[i] = log(gain[i] + NEGLIGIBLE) - log(self.scratch[i] + NEGLIGIBLE)
        mean = dot(self.weights, self.direction)
        for i in range(len(gain)):
            self.direction[i] -= mean


def new_search(experts: int, actions: int) -> Search:
    advice = Advice(SOFT, np.zeros(experts, np.int32), np.zeros((actions, experts)))
    stream = new_stream(0, INSTANCE)
    return Search(advice, stream, stream.state.copy(), *np.zeros((4, experts)), *np.zeros((4, actions)))


@entry
def bracket_rounds(search: Search, given: Floats, steps: int, brackets: Floats, witnesses: Floats) -> int:
    """Bound each round of [T, N, K] advice. Return the position of the first invalid round, or T."""
    advice = search.advice
    for t in range(len(given)):
        if take_advice(given[t], given.shape[2], advice.picks, advice.shares, search.scratch) == INVALID:
            return t
        brackets[t, 0], brackets[t, 1] = search.bracket(steps, witnesses[t])
    return len(given)
