"""Keeping a live bandit's evidence up to date, and reading it while rewards are outstanding."""

from typing import Any

import numpy as np

from hedgerow.kernels.compiler.jit import bind
from hedgerow.kernels.evidence.counting import count
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.kernels.ledger import PENDING, Ledger

WIDTH = 5  # An interval is about this wide, divided by the square root of its rounds.
MAX_PENDING_SHARE = 0.25  # At most this share of the counted rounds may be taken at their worst case.


class EvidenceTracker:
    def __init__(self, evidence: Evidence, counted: int = 0) -> None:
        self.evidence, self.counted = evidence, counted  # The decisions before `counted` are in the evidence.
        self._count: Any = None

    def catch_up(self, ledger: Ledger) -> None:
        """Count the decisions before the oldest pending one, which frees their slots in the buffers."""
        if self.counted < (oldest := int(ledger.cursor["oldest_pending"])):
            self._count = self._count or bind(count, self.evidence, ledger.rounds, 0, 0, False)
            # Ctrl-C is raised as the compiled call returns, so a cursor that moved after it could count twice.
            first, self.counted = self.counted, oldest
            self._count(self.evidence, ledger.rounds, first, oldest, False)

    def current(self, ledger: Ledger) -> Evidence:
        """Return the evidence with as many later decisions as narrow it, the pending ones at their worst case."""
        self.catch_up(ledger)
        entries = ledger.rounds.entries
        later = np.arange(self.counted, ledger.counts["decisions"]) % len(entries)
        pending = np.cumsum(entries["status"][later] == PENDING)
        rounds = self.evidence.totals["rounds"] + np.arange(len(pending) + 1)  # This is with 0, 1, 2... more.
        shares = np.append(0, pending / rounds[1:])
        widths = np.where(shares <= MAX_PENDING_SHARE, shares + WIDTH / np.sqrt(rounds.clip(1)), np.inf)
        if not (more := int(widths.argmin())):
            return self.evidence
        count(copy := self.evidence.copy(), ledger.rounds, self.counted, self.counted + more, True)
        return copy
