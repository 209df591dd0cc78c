"""Selecting the best expert from the trial and the confidence bounds, on the [0, 1] scale of rewards."""

from dataclasses import dataclass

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
        self, evidence: Evidence, risk: float, running: Flags, *, fixed_sample: bool = False
    ) -> None:
        self.bounds = (FixedSampleBounds if fixed_sample else ConfidenceBounds)(evidence, risk)
        self.estimates, self.running = Estimates(evidence), running
        self._evidence, self._candidates = (
            evidence,
            [] if fixed_sample else evidence.trials.slots["candidate"].tolist(),
        )
        first = next(iter(self._candidates), NO_EXPERT)
        self.trial = self.trial_of(first) if first != NO_EXPERT and running[first] else None
        self.fallen: Flags = self.estimates.sums[FALLEN] > 0
        self._share = 1.0 if fixed_sample else 1 - TRIAL_RISK
        self._limits: dict[int, Floats] = {}

    def trial_of(self, expert: int) -> TrialView | None:
        return (
            TrialView(self._evidence, self._candidates.index(expert)) if expert in self._candidates else None
        )

    def is_behind(self, expert: int) -> bool:
        """Return whether a rival has lately been clearly ahead, and has not been ruled out since."""
        trial = self.trial_of(expert)
        if trial and trial.doubted[self.running].any():
            return True
        return bool(
            self.fallen[expert] and not (trial and (trial.leads(self.estimates)[0][self.running] >= 0).all())
        )

    def limits(self, expert: int) -> Floats:
        """Return a lower bound on the expert's lead over each rival, and infinity for those who are no rival."""
        if expert not in self._limits:
            # All the history no longer speaks for an expert that has fallen behind since.
            is_stale = self._evidence.totals[0]["is_stale"] or self.fallen[expert]
            limits = np.where(is_stale, -1.0, self.bounds.support(expert, self._share))
            if trial := self.trial_of(expert):
                limits = np.maximum(limits, trial.limits(self.bounds.risk) - self.bounds.bias.size)
                limits[trial.doubted] = -1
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
        racing = self.bounds.beaten(running & ~self.fallen) <= 0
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
