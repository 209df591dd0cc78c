"""Noticing a log that has been sorted by action or by reward, whose earlier rows then give away its later ones."""

import numpy as np

from hedgerow.evaluation.robust import LoggedRounds

SORTED = (
    "The rows seem to be sorted by action or by reward, and not in the order of the decisions. So no floor is assumed "
    "and each row is judged by itself, which needs more rows for a verdict."
)
MIN_ROWS = 50
SMOOTH = 0.2  # Neighbouring rewards differ by less than this share of what any two do.


class OrderCheck:
    """Compares each row with the one before it."""

    def __init__(self) -> None:
        self._last, self._sums = (-1, np.nan), np.zeros(6)

    def add(self, rounds: LoggedRounds) -> None:
        # To repeat the last action is a policy like any other, so its weights average at most 1.
        is_repeat = rounds.actions == np.append(self._last[0], rounds.actions[:-1])
        excess = is_repeat * np.minimum(1 / rounds.probabilities, 100) - 1
        steps, rewards = np.diff(rounds.rewards, prepend=self._last[1]), rounds.rewards
        terms = np.ones(len(rewards)), excess, excess**2, steps**2, rewards, rewards**2
        self._sums += np.nansum(terms, axis=1)
        self._last = rounds.actions[-1], rewards[-1]

    @property
    def is_sorted(self) -> bool:
        rows, excess, excess_squares, steps, rewards, squares = self._sums
        variation = squares - rewards**2 / rows
        return bool(
            rows >= MIN_ROWS
            and (excess > 5 * np.sqrt(excess_squares) + 1 or steps < SMOOTH * 2 * variation - 1e-9)
        )
