"""Environments that worker processes can import, and that show what happened to them there."""

import os
from pathlib import Path

import numpy as np

from hedgerow.environments import Table


class TracedTable(Table):
    """Each process that unpickles it signs the visitors' book."""

    def __init__(self, book, rounds=5_000):
        random = np.random.default_rng(0)
        super().__init__(losses=random.random((rounds, 4)), advice=random.integers(4, size=(rounds, 300)))
        self.book = str(book)

    def __setstate__(self, state):
        vars(self).update(state)
        with Path(self.book).open("a") as book:
            print(os.getpid(), file=book)


class FatalTable(Table):
    """It ends any process but its maker that starts it."""

    def __init__(self):
        super().__init__(losses=[[0.0, 1.0]])
        self.maker = os.getpid()

    def start(self, seed):
        return super().start(seed) if os.getpid() == self.maker else os._exit(1)
