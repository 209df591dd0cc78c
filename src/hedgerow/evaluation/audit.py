"""Checks of what every estimate assumes: true probabilities, and a logger that tried what policies advise."""

import numpy as np

from hedgerow.data.files.chunks import quote
from hedgerow.data.files.headers import list_names
from hedgerow.evaluation.robust import AWAKE, EXCESS, EXCESS_SQUARES, Rounds
from hedgerow.kernels.arrays import Floats, Integers, padded
from hedgerow.kernels.evidence.boundary import margins
from hedgerow.report.blocks import count, percent

FALSE_ALARM = 1e-3  # the most often that a true log raises an alarm, however often it is checked
FEW_EFFECTIVE = 100


class Audit:
    """If the probabilities are true, 1 / probability over the rows that played an action averages at most 1.

    So does a policy's importance weight. Less than 1 is no contradiction: the action may not have been open.
    """

    def __init__(self) -> None:
        self.by_action = np.zeros((2, 0))  # sums of weights, and what playing adds to the squared excesses
        self.rounds = self.squares = self.rewards = 0.0
        self.depth = 1.0
        self.rarest = (1.0, 0)  # the least probability, and its line

    def add(self, rounds: Rounds, lines: Integers, actions: int) -> None:
        # A cap can only lower the sums, and keeps one freak probability from drowning the evidence.
        weights = rounds.weights
        ratios = weights * np.minimum(1 / rounds.probabilities, 100 * actions)
        self.by_action = padded(self.by_action, (2, actions))
        self.by_action[0] += np.bincount(rounds.actions, ratios, actions)
        self.by_action[1] += np.bincount(rounds.actions, ratios * (ratios - 2 * weights), actions)
        self.rounds += weights.sum()
        self.squares += np.square(weights).sum()
        self.rewards += (weights * rounds.rewards).sum()
        self.depth = max(self.depth, weights.max())
        row = rounds.probabilities.argmin()
        self.rarest = min(self.rarest, (float(rounds.probabilities[row]), int(lines[row])))

    def alarms(self, sums: Floats, actions: list[str], policies: list[str]) -> list[str]:
        """What contradicts the logged probabilities. `sums` are those of `Robust`."""
        excess = self.by_action[0] - self.rounds
        if too_often := self._beyond_chance(excess, self.by_action[1] + self.squares):
            worst = too_often[0]
            return [
                f"The logged probabilities contradict the log: {quote(actions[worst])} was played at least "
                f"{1 + excess[worst] / self.rounds:.2f} times as often as they allow. Either they are "
                "wrong, or rows were left out in a way that depends on the action."
            ]
        if too_close := self._beyond_chance(sums[EXCESS], sums[EXCESS_SQUARES]):
            return [
                f"The action played agrees with {list_names([policies[i] for i in too_close])} more often "
                "than the logged probabilities allow. Either they are wrong, or that advice was made after "
                "the action was known."
            ]
        return []

    def overlap(self, sums: Floats, effective: Floats, policies: list[str], place: str) -> list[str]:
        """Warnings about the policies of which the log says little."""
        warnings, awake = [], sums[AWAKE]
        if silent := np.flatnonzero(awake == 0).tolist():
            warnings.append(f"No usable row has advice from {list_names([policies[i] for i in silent])}.")
        is_thin = effective < np.minimum(FEW_EFFECTIVE, awake / 5)
        if thin := sorted(np.flatnonzero(is_thin).tolist(), key=effective.__getitem__):
            worst, (probability, line) = thin[0], self.rarest
            warning = (
                f"Too little overlap for {list_names([policies[i] for i in thin])}: the "
                f"{count(round(awake[worst]), 'row')} are worth{' as few as' * (len(thin) > 1)} "
                f"{effective[worst]:.2f}, so trust the interval and not the estimates."
            )
            if probability * awake[worst] < 1 and effective[worst]:
                warning += f" The least probability is {probability:.3g} ({place} {line})."
            warnings.append(warning)
        shortfall = -sums[EXCESS]
        is_short = (shortfall > 0.05 * awake) & (shortfall > 4 * np.sqrt(sums[EXCESS_SQUARES])) & ~is_thin
        if short := np.flatnonzero(is_short).tolist():
            worst = max(short, key=lambda i: shortfall[i] / awake[i])
            warnings.append(
                f"The log does not cover {list_names([policies[i] for i in short])}: it accounts for "
                f"{percent(1 - shortfall[worst] / awake[worst], 0)} of the advice of "
                f"{quote(policies[worst])}. Either the logger never tries the rest, or its probabilities "
                "are too high. The intervals allow for this; the estimates do not."
            )
        return warnings

    def _beyond_chance(self, excess: Floats, squares: Floats) -> list[int]:
        limits = margins(np.maximum(squares, 0), np.array(FALSE_ALARM / 2 / len(excess)), self.depth)
        return sorted(np.flatnonzero(excess > limits).tolist(), key=lambda i: -excess[i])
