"""A bandit's evidence: which decisions it holds, and how to look at it while rewards are outstanding."""

from collections.abc import Callable

import numpy as np

from hedgerow.algorithms import Problem
from hedgerow.core.settings import Settings
from hedgerow.kernels.arrays import Flags
from hedgerow.kernels.compiler.jit import bind
from hedgerow.kernels.evidence.counting import count
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.ledger import PRESUMED, Ledger
from hedgerow.verdict import start

NOISE = 5  # an interval is about this wide, over the square root of its rounds
MAX_PENDING = 0.25  # the share of the counted rounds that may be at their worst case


class Judge:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.evidence = start(problem.experts, problem.actions, settings.incumbent)
        self.retired: Flags = np.zeros(problem.experts, np.bool_)
        self._count: Callable[..., None] | None = None

    def catch_up(self, ledger: Ledger) -> None:
        """Count the decisions before the oldest pending one, which frees their slots in the rings."""
        tally = ledger.tally[0]
        if (counted := tally["counted"]) < (head := tally["head"]):
            self._count = self._count or bind(count, self.evidence, ledger.rounds, 0, 0, False)
            self._count(self.evidence, ledger.rounds, counted, head, False)
            tally["counted"] = head

    def look(self, ledger: Ledger) -> Evidence:
        """The evidence with as many later decisions as narrow it, the pending ones at their worst case."""
        self.catch_up(ledger)
        head, entries = int(ledger.tally["head"][0]), ledger.rounds.entries
        waiting = np.cumsum(
            entries["state"][np.arange(head, ledger.tally["decisions"][0]) % len(entries)] <= PRESUMED
        )
        counted = int(self.evidence.totals["rounds"][0])
        rounds = counted + 1 + np.arange(len(waiting))
        widths = np.where(waiting <= MAX_PENDING * rounds, waiting / rounds + NOISE / np.sqrt(rounds), np.inf)
        if widths.min(initial=np.inf) >= NOISE / np.sqrt(max(counted, 1)):
            return self.evidence
        trial = self.evidence.copy()
        count(trial, ledger.rounds, head, head + int(widths.argmin()) + 1, True)
        return trial
