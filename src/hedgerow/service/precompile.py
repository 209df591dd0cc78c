"""Compiling a learner's code before a request has to wait for it, or a lock is held through it."""

from functools import lru_cache

import numpy as np

from hedgerow.algorithms import Algorithm
from hedgerow.bandit.bandit import Bandit
from hedgerow.errors import InputError


@lru_cache(maxsize=1024)
def precompile(algorithm: Algorithm, advised: bool) -> None:
    """Make, on throw-away bandits, each compiled call that the store makes."""
    for advice in [np.zeros((1, 2), np.int64), np.full((1, 2, 2), 0.5)] if advised else [1]:
        try:
            bandit = Bandit(2, 2 if advised else None, algorithm, 0)
            bandit.update_many(bandit.choose_many(advice).ids, [1.0])
            bandit.choose_many(advice)  # A look at pending decisions has compiled code of its own.
            _ = bandit.weights, bandit.leaderboard()
        # This algorithm refuses such a problem, and the real bandit will tell its caller so.
        except InputError:
            continue
