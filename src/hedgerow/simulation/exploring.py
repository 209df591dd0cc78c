"""Playing a run as a live bandit would: keeping the evidence, and exploring for a verdict."""

from typing import NamedTuple

import numpy as np

from hedgerow import verdict
from hedgerow.algorithms import Algorithm, Problem
from hedgerow.kernels.evidence.counting import CLOSED, NEVER, Counting, count
from hedgerow.kernels.pages import new_table
from hedgerow.kernels.rounds import new_rounds
from hedgerow.kernels.simulate import Run, play
from hedgerow.verdict.allocation import review
from hedgerow.verdict.result import Amount
from hedgerow.verdict.settings import aim

BATCH_CELLS = 2**16


class Aim(NamedTuple):
    """The settings of `Bandit` that decide how it explores. The tolerance is on the [0, 1] scale."""

    explore: Amount = 0.0
    tolerance: Amount = "auto"
    incumbent: int | None = None


BARE = Aim()


class JudgedRun:
    """A run with its evidence. A larger round buffer lets the rounds be counted in batches."""

    def __init__(self, run: Run, algorithm: Algorithm, problem: Problem, settings: Aim) -> None:
        buffer, self._explore = run.rounds, algorithm.exploring(settings.explore)
        cells = run.world.advice.size + buffer.memos.shape[1] + buffer.distributions.shape[1] + 1
        self._batch = 1 + BATCH_CELLS // cells
        sizes = problem.experts, problem.actions, buffer.memos.shape[1], buffer.form()
        self._run = run._replace(rounds=new_rounds(run.delay + self._batch, 0, *sizes))
        self._how = Counting(CLOSED, np.nan, algorithm.forecasts * problem.actions, NEVER, np.zeros(0))
        self.evidence = verdict.start(
            problem.experts, problem.actions, settings.incumbent, racing=algorithm.forecasts
        )
        self._next_review = 0
        aim(self.evidence, settings.tolerance, 0.95, 1.0)

    def play(self, start: int, stop: int) -> int:
        """Do as `hedgerow.kernels.simulate.play` does. The evidence gets each outcome when the learner does."""
        run, everyone = self._run, np.ones(self.evidence.experts.shape[1], bool)
        while start < stop:
            if start >= self._next_review:
                rewarded = max(start - run.delay, 0)
                self._next_review = review(
                    [self.evidence], everyone, start, rewarded, self._explore, run.sampler
                )
            end = min(stop, start + self._batch, self._next_review)
            if (bad_round := play(run, start, end)) >= 0:
                return bad_round
            self.count(max(start - run.delay, 0), end - run.delay)
            start = end
        return -1

    def count(self, start: int, stop: int) -> None:
        count(self.evidence, self._run.rounds, new_table(), start, stop, self._how)
