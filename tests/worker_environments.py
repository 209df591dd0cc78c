"""Environments that worker processes can import, and that show what happened to them there."""

import os
from pathlib import Path

import numpy as np

from hedgerow.environments import Table


class TracedTable(Table):
    """Each process that unpickles it appends its process id to the file `log`."""

    def __init__(self, log, rounds=5_000):
        random = np.random.default_rng(0)
        super().__init__(losses=random.random((rounds, 4)), advice=random.integers(4, size=(rounds, 300)))
        self.log = str(log)

    def __setstate__(self, state):
        vars(self).update(state)
        with Path(self.log).open("a") as log:
            print(os.getpid(), file=log)


class FatalTable(Table):
    """It ends any process but its maker that starts it."""

    def __init__(self):
        super().__init__(losses=[[0.0, 1.0]])
        self.maker = os.getpid()

    def start(self, seed):
        return super().start(seed) if os.getpid() == self.maker else os._exit(1)
