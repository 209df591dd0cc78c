"""Checks of what every estimate assumes: true probabilities, and a logger that tried what policies advise."""

import numpy as np

from hedgerow.evaluation.robust import ANSWERED, EXCESS, EXCESS_SQUARES, LoggedRounds
from hedgerow.kernels.arrays import Flags, Floats, Integers, padded
from hedgerow.kernels.evidence.boundary import margins
from hedgerow.phrases import list_names, percent, quote

FALSE_ALARM_RATE = 1e-3  # It holds for a log with true probabilities, however often that is checked.
MIN_EFFECTIVE_ROWS = 100


def uncovered(sums: Floats) -> Flags:
    """Return which policies' advice was played clearly less often than the probabilities promise."""
    return np.asarray(-sums[EXCESS] > 4 * np.sqrt(sums[EXCESS_SQUARES]) + 1e-6 * sums[ANSWERED])


class ProbabilityAudit:
    """Tests the logged probabilities against the actions that were played.

    If they are true, the importance weight of any action or policy averages at most 1. An average below 1 is
    no contradiction, since the action may not have been eligible.
    """

    def __init__(self) -> None:
        # Each action has the sum of its weights, and their part of the squared excesses.
        self.by_action = np.zeros((2, 0))
        self.rounds = self.squares = self.rewards = 0.0
        self.max_weight = 1.0
        self.rarest = (1.0, 0)  # This is the smallest probability, and its line.

    def add(self, rounds: LoggedRounds, lines: Integers, actions: int) -> None:
        """Add these rows, given their line numbers and the number of actions."""
        # A cap can only lower the sums, and keeps one tiny probability from hiding all other evidence.
        weights = rounds.weights
        ratios = weights * np.minimum(1 / rounds.probabilities, 100 * actions)
        self.by_action = padded(self.by_action, (2, actions))
        self.by_action[0] += np.bincount(rounds.actions, ratios, actions)
        self.by_action[1] += np.bincount(rounds.actions, ratios * (ratios - 2 * weights), actions)
        self.rounds += weights.sum()
        self.squares += np.square(weights).sum()
        self.rewards += (weights * rounds.rewards).sum()
        self.max_weight = max(self.max_weight, weights.max())
        row = rounds.probabilities.argmin()
        self.rarest = min(self.rarest, (float(rounds.probabilities[row]), int(lines[row])))

    def alarms(self, sums: Floats, actions: list[str], policies: list[str]) -> list[str]:
        """Return a message if the log contradicts its probabilities. `sums` are those of `DoublyRobust`."""
        excess = self.by_action[0] - self.rounds
        if too_often := self._significant(excess, self.by_action[1] + self.squares):
            worst = too_often[0]
            return [
                f"The logged probabilities contradict the log: {quote(actions[worst])} was played at least "
                f"{1 + excess[worst] / self.rounds:.2f} times as often as they allow. Either they are "
                "wrong, or rows were left out in a way that depends on the action."
            ]
        if too_close := self._significant(sums[EXCESS], sums[EXCESS_SQUARES]):
            return [
                f"The action played agrees with {list_names([policies[i] for i in too_close])} more often "
                "than the logged probabilities allow. Either they are wrong, or that advice was made after "
                "the action was known."
            ]
        return []

    def overlap_warnings(self, sums: Floats, effective: Floats, policies: list[str], place: str) -> list[str]:
        """Return warnings about the policies of which the log says little."""
        warnings, answered = [], sums[ANSWERED]
        if silent := np.flatnonzero(answered == 0).tolist():
            warnings.append(f"No usable row has advice from {list_names([policies[i] for i in silent])}.")
        is_thin = effective < np.minimum(MIN_EFFECTIVE_ROWS, answered / 5)
        if thin := sorted(np.flatnonzero(is_thin).tolist(), key=effective.__getitem__):
            worst, (probability, line) = thin[0], self.rarest
            warning = (
                f"Too little overlap for {list_names([policies[i] for i in thin])}: the log seldom played what "
                f"{'they advise' if len(thin) > 1 else 'it advises'}, so trust the interval and not the estimates."
            )
            if probability * answered[worst] < 1 and effective[worst]:
                warning += f" The least probability is {probability:.3g} ({place} {line})."
            warnings.append(warning)
        shortfall = -sums[EXCESS]
        is_short = (shortfall > 0.05 * answered) & uncovered(sums) & ~is_thin
        if short := np.flatnonzero(is_short).tolist():
            worst = max(short, key=lambda i: shortfall[i] / answered[i])
            warnings.append(
                f"The log does not cover {list_names([policies[i] for i in short])}: it accounts for "
                f"{percent(1 - shortfall[worst] / answered[worst], 0)} of the advice of "
                f"{quote(policies[worst])}. Either the logger never tries the rest, or its probabilities "
                "are too high. The intervals allow for this; the estimates do not."
            )
        return warnings

    def _significant(self, excess: Floats, squares: Floats) -> list[int]:
        """Return the positions whose excess is too large to be noise, the largest first."""
        rate = np.array(FALSE_ALARM_RATE / 2 / len(excess))
        limits = margins(np.maximum(squares, 0), rate, self.max_weight)
        return sorted(np.flatnonzero(excess > limits).tolist(), key=lambda i: -excess[i])
