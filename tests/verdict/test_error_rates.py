"""Seeded runs of a live bandit among equally good experts, and two sabotages that those runs must catch."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from hedgerow.core.evidence import EvidenceTracker
from hedgerow.kernels.evidence.boundary import margins
from hedgerow.kernels.evidence.counting import NEVER, PEEKING, Counting, count
from hedgerow.kernels.ledger import PENDING
from hedgerow.verdict import bounds

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "verdict_errors.py"))


def error_rates(world, runs):
    """The shares of runs in which a value, a difference and the verdict were ever wrong."""
    run = SIMULATION["run"]
    return np.mean(
        [run(world, seed, 600, 30, explore=0.5 if seed % 2 else "auto") for seed in range(runs)], axis=0
    )


@pytest.mark.parametrize("world", SIMULATION["WORLDS"])
def test_errors_are_within_the_risk(world):
    assert error_rates(world, 40).max() <= 0.05


def test_narrower_margins_are_caught(monkeypatch):
    monkeypatch.setattr(bounds, "margins", lambda *arguments: margins(*arguments) / 3)
    assert error_rates("steady", 20).min() > 0.05


def test_counting_only_the_rewards_that_have_come_is_caught(monkeypatch):
    def current(self, ledger):
        self.catch_up(ledger)
        trial = self.evidence.copy()
        for number in range(ledger.cursor["oldest_pending"], ledger.counts["decisions"]):
            if ledger.rounds.entry(number)["status"] != PENDING:
                how = Counting(PEEKING, 0.0, 0, NEVER, np.ones(1))
                count(trial, ledger.rounds, ledger.pages, number, number + 1, how)
        return trial

    monkeypatch.setattr(EvidenceTracker, "current", current)
    assert error_rates("successes sooner", 20)[0] > 0.05
