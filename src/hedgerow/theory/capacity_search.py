"""Bracket the capacity of distributions: climb Q from below, and certify a ceiling from above.

Q is not concave and has several local maxima, so a stalled climb proves nothing. The ceilings rest on
(share - lowest)(highest - share) >= 0, which bounds each action's term of Q by a concave function.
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

STARTS = 8  # the experts who back some action most; everyone; then random weights
CLOSED = 1e-12  # a bracket this narrow is rounding error
NEGLIGIBLE = 1e-100  # a smaller share counts as zero, so that no ratio overflows


@compiled
class Search(NamedTuple):
    """One round's advice, and room to work on it."""

    advice: Advice
    stream: RandomStream
    first_state: np.ndarray  # each round draws the same starts, whatever batch it comes in
    weights: Floats  # [N]
    trial: Floats  # [N]
    slope: Floats  # [N]
    spare: Floats  # [N]
    mixture: Floats  # [K]
    terms: Floats  # [K]
    highest: Floats  # [K]
    lowest: Floats  # [K]

    def bracket(self, steps: int, witness: Floats) -> tuple[float, float]:
        """Bounds on the capacity. Q reaches the lower one at `witness`."""
        copy(self.first_state, self.stream.state)
        lower, upper = -1.0, self.measure()
        for attempt in range(STARTS):
            self.start(attempt)
            reached = self.climb(steps, upper)
            upper = min(upper, self.tangent_ceiling())
            if reached > lower:
                lower = reached
                copy(self.weights, witness)
            if upper - lower <= CLOSED or steps == 0:
                break
        return lower, max(lower, upper)

    def measure(self) -> float:
        """Note each action's extreme shares, and return the ceiling that follows from them alone."""
        picks, shares = self.advice.picks, self.advice.shares
        ends = roots = 0.0
        awake = 0
        for i in range(len(picks)):
            awake += picks[i] != ASLEEP
        for action in range(len(shares)):
            row = shares[action]
            for i in range(len(row)):
                row[i] = row[i] if row[i] > NEGLIGIBLE else 0.0
                self.spare[i] = 1.0 if picks[i] == ASLEEP else row[i]
            self.lowest[action] = least(self.spare)
        self.advice.peaks(self.highest)
        for action in range(len(shares)):
            ends += self.highest[action] + self.lowest[action]
            roots += math.sqrt(self.highest[action] * self.lowest[action])
        return min(ends - roots**2, awake) - 1

    def tangent_ceiling(self) -> float:
        """The highest point of the concave bound's tangent at the current weights."""
        self.advice.mix(self.weights, self.mixture)
        ceiling = -1.0
        for action in range(len(self.terms)):
            high, low, mixed = self.highest[action], self.lowest[action], self.mixture[action]
            pull = high * low / mixed if low > 0 else 0.0
            ceiling += high + low - 2 * pull
            self.terms[action] = -pull / mixed if low > 0 else 0.0
        self.advice.expect(self.terms, 0.0, self.spare)
        return ceiling - least(self.spare)

    def start(self, attempt: int) -> None:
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

    def climb(self, steps: int, ceiling: float) -> float:
        """Raise Q by steps in the log-weights, which grow while they succeed. Returns the Q reached."""
        value = self.advice.disagreement(self.weights, self.terms)
        stride, moved = 1.0, True
        for _ in range(steps):
            if ceiling - value <= CLOSED or stride < 1e-3:
                break
            if moved:
                self.aim()
            for i in range(len(self.trial)):
                self.trial[i] = self.weights[i] * exp(min(max(stride * self.slope[i], -2.0), 2.0))
            scale(self.trial, 1 / total(self.trial))
            for i in range(len(self.trial)):
                self.trial[i] = max(self.trial[i], NEGLIGIBLE) if self.weights[i] > 0 else 0.0
            tried = self.advice.disagreement(self.trial, self.terms)
            moved = tried > value
            if moved:
                value = tried
                copy(self.trial, self.weights)
            stride *= 1.5 if moved else 0.25
        return value

    def aim(self) -> None:
        """Q's gradient is a gain less a cost for each expert; the slope is the log of their ratio."""
        gain, shares = self.slope, self.advice.shares
        self.advice.mix(self.weights, self.mixture)
        fill(gain, 0.0)
        for action in range(len(shares)):
            row, second = shares[action], 0.0
            inverse = 1 / self.mixture[action] if self.mixture[action] > 0 else 0.0
            for i in range(len(row)):
                term = row[i] * row[i] * inverse
                gain[i] += term
                second += self.weights[i] * term
            self.terms[action] = second * inverse
        self.advice.expect(self.terms, 1.0, self.spare)
        for i in range(len(gain)):
            self.slope[i] = log(gain[i] + NEGLIGIBLE) - log(self.spare[i] + NEGLIGIBLE)
        drift = dot(self.weights, self.slope)
        for i in range(len(gain)):
            self.slope[i] -= drift


def new_search(experts: int, actions: int) -> Search:
    advice = Advice(SOFT, np.zeros(experts, np.int32), np.zeros((actions, experts)))
    stream = new_stream(0, INSTANCE)
    return Search(advice, stream, stream.state.copy(), *np.zeros((4, experts)), *np.zeros((4, actions)))


@entry
def bracket_rounds(search: Search, given: Floats, steps: int, brackets: Floats, witnesses: Floats) -> int:
    """Bracket each round of [T, N, K] advice. Returns how many rounds were valid before one was not."""
    advice = search.advice
    for t in range(len(given)):
        if take_advice(given[t], given.shape[2], advice.picks, advice.shares, search.spare) == INVALID:
            return t
        brackets[t, 0], brackets[t, 1] = search.bracket(steps, witnesses[t])
    return len(given)
