"""Selecting the best expert from the trial and the confidence bounds, on the [0, 1] scale of rewards."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.evidence.layout import FALLEN, NO_EXPERT
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.verdict.accumulate import TRIAL_RISK
from hedgerow.verdict.bounds import ConfidenceBounds, FixedSampleBounds
from hedgerow.verdict.estimates import Estimates
from hedgerow.verdict.result import Kind
from hedgerow.verdict.trial import TrialView

LEADERS = 3  # Besides the candidate on trial, this many of the best ranked experts may be named.


@dataclass(frozen=True)
class Selection:
    """A verdict before it is put into words."""

    kind: Kind
    choice: int
    shortfall: float
    contenders: list[int]

    @property
    def is_decided(self) -> bool:
        return self.kind in ("winner", "good enough")


class Standings:
    """One look at everything that bears on a verdict among the `running` experts."""

    def __init__(
        self,
        evidence: Evidence,
        risk: float,
        running: Flags,
        *,
        is_live: bool = True,
        fixed_sample: bool = False,
    ) -> None:
        """A live verdict is about the experts as they are now, and a finished log's is about the whole of it."""
        self.bounds = (FixedSampleBounds if fixed_sample else ConfidenceBounds)(evidence, risk)
        self.estimates, self.running, self._evidence, self._is_live = (
            Estimates(evidence),
            running,
            evidence,
            is_live,
        )
        self._candidates = [NO_EXPERT] if fixed_sample else evidence.trials.slots["candidate"].tolist()
        first = self._candidates[0]
        self.trial = self.trial_of(first) if first != NO_EXPERT and running[first] else None
        self._fallen: Flags = (self.estimates.sums[FALLEN] > 0) & is_live
        self._share = 1.0 if fixed_sample else 1 - TRIAL_RISK
        self._limits: dict[int, Floats] = {}

    def trial_of(self, expert: int) -> TrialView | None:
        is_on_trial = expert in self._candidates
        return TrialView(self._evidence, self._candidates.index(expert)) if is_on_trial else None

    def is_behind(self, expert: int) -> bool:
        """Return whether a rival has lately been clearly ahead, and has not been ruled out since."""
        trial = self.trial_of(expert)
        if trial and trial.doubted[self.running].any():
            return True
        has_recovered = trial and (trial.leads(self.estimates)[0][self.running] >= 0).all()
        return bool(self.estimates.sums[FALLEN, expert] and not has_recovered)

    @cached_property
    def former_leader(self) -> int | None:
        """The expert that all the history favours, if it has lately fallen behind."""
        first = int(self.estimates.order[0])
        return first if self.running[first] and self.is_behind(first) else None

    @property
    def has_changed(self) -> bool:
        """Whether a lead has been lost or the line-up has shrunk, so that the history is no guide."""
        totals = self._evidence.totals[0]
        is_reopened = totals["is_stale"] or totals["has_reversed"] or self.former_leader is not None
        return bool(is_reopened or not self.running.all())

    def limits(self, expert: int) -> Floats:
        """Return a lower bound on the expert's lead over each rival, and infinity for those who are no rival."""
        if expert not in self._limits:
            # All the history no longer speaks for an expert that has fallen behind since.
            is_stale = self._evidence.totals[0]["is_stale"] or self._fallen[expert]
            limits = np.where(is_stale, -1.0, self.bounds.support(expert, self._share))
            if trial := self.trial_of(expert):
                tested = np.where(trial.doubted, -1, trial.limits(self.bounds.risk) - self.bounds.bias.size)
                if self._is_live:
                    limits[trial.doubted] = -1
                else:
                    tested = np.fmin(tested, -self.estimates.difference(expert))
                limits = np.maximum(limits, tested)
            limits[~self.running] = limits[expert] = np.inf
            self._limits[expert] = limits
        return self._limits[expert]

    def select(self, tolerance: float) -> Selection:
        running, estimates = self.running, self.estimates
        order = estimates.order[running[estimates.order]]
        if len(order) == 1:
            return Selection("cannot tell", int(order[0]), 0.0, order.tolist())
        nameable = estimates.nameable(running)
        choices: list[int] = order[nameable[order]][:LEADERS].tolist()
        if self.trial and nameable[self.trial.candidate]:
            choices.insert(0, self.trial.candidate)
        shortfalls = {expert: -float(self.limits(expert).min()) for expert in choices}
        if self.bounds.crossed.any():
            return Selection("cannot tell", choices[0], 1.0, order.tolist())
        named = [expert for expert in choices if shortfalls[expert] <= tolerance]
        if winners := [expert for expert in named if shortfalls[expert] < 0]:
            return Selection("winner", winners[0], 0.0, winners[:1])
        racing = self.bounds.beaten(running & ~self._fallen) <= 0
        # Experts that answer in different rounds can beat each other in a circle, and then none is out.
        contenders = order[racing[order]].tolist() or order.tolist()
        if named:
            choice = max(named, key=lambda expert: round(estimates.coverage[expert], 2))
            return Selection(
                "good enough", choice, shortfalls[choice], list(dict.fromkeys([choice, *contenders]))
            )
        kind: Kind = "race" if len(contenders) < len(order) else "cannot tell"
        leader = next(
            (expert for expert in order.tolist() if nameable[expert] and not self.is_behind(expert)),
            choices[0],
        )
        return Selection(kind, leader, min(shortfalls.values()), contenders)
