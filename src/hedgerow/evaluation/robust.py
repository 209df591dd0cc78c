"""Doubly robust sums, with a reward model that has seen only earlier rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow.kernels.advice import ASLEEP, Advice
from hedgerow.kernels.arrays import Floats, Integers, Picks, fill
from hedgerow.kernels.compiler.jit import compiled, entry
from hedgerow.kernels.validate import take_advice
from hedgerow.verdict.estimates import ratio

SLOTS = 1 << 18  # Each layer's hash table has this many slots.
SHRINKAGE_ROWS = 10.0  # A cell's mean is shrunk as if this many more rows had shown no effect.
# These are the rows of `sums`. An excess is an importance weight minus 1.
# UNREACHABLE sums the advice for other actions in rows whose own action was certain.
ANSWERED, ROBUST, EXCESS, EXCESS_SQUARES, UNREACHABLE = range(5)


@compiled
class RewardModel(NamedTuple):
    """The mean reward, plus layers of corrections: by action, then by action and each context column.

    Each layer keeps running means of the errors of the layers before it.
    """

    overall: Floats  # [2] It holds the mean and the count.
    cells: Floats  # [layers, SLOTS, 2] It holds the same for each segment and action.

    def predict(self, segments: Integers, out: Floats) -> None:
        """Write each action's predicted reward to `out`."""
        fill(out, self.overall[0])
        for layer in range(len(segments)):
            for action in range(len(out)):
                out[action] += self.cells[layer, (segments[layer] + action) & (SLOTS - 1), 0]
        for action in range(len(out)):
            out[action] = min(max(out[action], 0.0), 1.0)

    def learn(self, segments: Integers, action: int, reward: float, weight: float) -> None:
        """Update every layer with one row."""
        error = reward - self.overall[0]
        self.overall[1] += weight
        self.overall[0] += weight * error / self.overall[1]
        for layer in range(len(segments)):
            cell = self.cells[layer, (segments[layer] + action) & (SLOTS - 1)]
            error -= cell[0]
            cell[1] += weight
            cell[0] += weight * error / (cell[1] + SHRINKAGE_ROWS)


class LoggedRounds(NamedTuple):
    """Consecutive rows, with rewards in [0, 1]."""

    actions: Integers
    probabilities: Floats
    rewards: Floats
    weights: Floats  # Each row stands for this many rounds.
    segments: Integers  # [B, layers]


class DoublyRobust:
    """Each policy's sums of doubly robust estimates and of importance weights."""

    def __init__(self, policies: int, layers: int) -> None:
        self.model = RewardModel(np.zeros(2), np.zeros((layers, SLOTS, 2)))
        self.sums = np.zeros((5, policies))

    def add(self, advice: NDArray[Any], rounds: LoggedRounds, actions: int) -> None:
        """Add these rows, given the policies' advice for them and the number of actions."""
        count = advice.shape[1]
        picks, shares = np.zeros(count, np.int32), np.zeros((actions * (advice.ndim == 3), count))
        _add(self.model, self.sums, advice, rounds, picks, shares, np.zeros(actions), np.zeros((2, count)))

    @property
    def values(self) -> Floats:
        """Return each policy's estimate on the scale [0, 1], or NaN if it never answered."""
        return ratio(self.sums[ROBUST], self.sums[ANSWERED], np.nan)


@entry
def _add(
    model: RewardModel,
    sums: Floats,
    given: NDArray[Any],
    rounds: LoggedRounds,
    picks: Picks,
    shares: Floats,
    predicted: Floats,
    scratch: Floats,
) -> None:
    expected, played = scratch[0], scratch[1]
    answered, robust, excesses, squares = sums[ANSWERED], sums[ROBUST], sums[EXCESS], sums[EXCESS_SQUARES]
    for t in range(len(given)):
        action, reward, weight = rounds.actions[t], rounds.rewards[t], rounds.weights[t]
        advice = Advice(take_advice(given[t], len(predicted), picks, shares, expected), picks, shares)
        model.predict(rounds.segments[t], predicted)
        advice.expect(predicted, 0.0, expected)
        advice.backing(action, 0.0, played)
        inverse, residual = 1 / rounds.probabilities[t], reward - predicted[action]
        for i in range(len(picks)):
            counted, ratio = weight if picks[i] != ASLEEP else 0.0, played[i] * inverse
            excess = counted * (ratio - 1)
            answered[i] += counted
            robust[i] += counted * (expected[i] + ratio * residual)
            excesses[i] += excess
            squares[i] += excess * excess
        for i in range(len(picks) if inverse < 1 + 1e-9 else 0):
            sums[UNREACHABLE, i] += picks[i] != ASLEEP and played[i] < 1 - 1e-6
        model.learn(rounds.segments[t], action, reward, weight)
