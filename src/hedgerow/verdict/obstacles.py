"""What stands in the way of a verdict, in plain words."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hedgerow.kernels.arrays import Flags
from hedgerow.phrases import count, duration, joined, percent
from hedgerow.verdict.allocation import gaps_of
from hedgerow.verdict.circumstances import Circumstances
from hedgerow.verdict.selection import Standings

FEW_EFFECTIVE = 30  # With fewer effective rounds than this, an interval says next to nothing.
MANY_PENDING = 100  # Fewer are just the requests in flight.
EXPLORE = "The learner seldom plays what looks worse. To find out, set explore above 0."


@dataclass(frozen=True)
class Obstacles:
    """Why the `leader` is not yet known to be within the `tolerance`, which is on the [0, 1] scale."""

    standings: Standings
    names: Sequence[Hashable]
    given: Circumstances
    leader: int
    tolerance: float

    @property
    def is_biased(self) -> bool:
        """Whether the estimates themselves may mislead."""
        bounds = self.standings.bounds
        return bool(bounds.crossed.any() or (bounds.bias.size[self._open] > self.tolerance / 4).any())

    def gravest(self, rounds: float, seconds: float) -> str:
        """Name the gravest obstacle. If there is none, say how many more `rounds` and `seconds` it may take."""
        return next(self._in_order(), None) or " ".join(self._wait(rounds, seconds))

    @property
    def _open(self) -> Flags:
        return self.standings.limits(self.leader) < -self.tolerance

    def _listed(self, experts: Flags) -> str:
        return joined([str(self.names[expert]) for expert in np.flatnonzero(experts).tolist()])

    def _in_order(self) -> Iterator[str]:
        standings, given, bounds = self.standings, self.given, self.standings.bounds
        if bounds.crossed.any():
            yield (
                f"The limits for {self._listed(bounds.crossed)} cross, so an assumption is broken: either the "
                "probabilities are wrong, or rewards go missing unevenly."
            )
        if self.is_biased:
            yield self._bias()
        if given.pending > max(bounds.rounds, MANY_PENDING):
            window = "" if given.window is None else f" after {duration(given.window)}"
            yield (
                f"A verdict must wait for {count(given.pending, 'decision')} to get a reward, or to stop "
                f"waiting{window}. For a sooner one, report failures too, or shorten the window."
            )
        if not bounds.rounds:
            yield "There is no reward to go on, as no round has been counted."
        yield from self._abstention()
        if standings.estimates.spread < 1e-6:
            yield "Every reward so far has been the same, so nothing tells the contenders apart."
        thinnest = int(np.argmin(np.where(self._open, bounds.effective, np.inf)))
        if bounds.effective[thinnest] < FEW_EFFECTIVE and standings.former_leader is None:
            name = self.names[thinnest]
            if bounds.awake[thinnest] < 10 * FEW_EFFECTIVE:
                yield f"There are too few rounds for {name}: a verdict takes hundreds at least."
            if given.could_explore or not given.is_live:
                remedy = f" {EXPLORE}" * given.could_explore
                yield f"There is too little overlap: what {name} advises has hardly been played.{remedy}"

    def _abstention(self) -> Iterator[str]:
        running, estimates = self.standings.running, self.standings.estimates
        if (silent := running & (estimates.answered == 0)).any():
            yield f"There has been no advice from {self._listed(silent)}."
        if (apart := self._open & self.standings.bounds.never_together(self.leader)).any():
            leader = self.names[self.leader]
            yield f"{leader} is incomparable with {self._listed(apart)}: they have never answered together."
        first = estimates.order[running[estimates.order]][0]
        if not estimates.nameable(running)[first]:
            yield (
                f"{self.names[first]} looks better where it answers, but it answers only "
                f"{percent(estimates.current_coverage[first], 0)} of the requests with an action that may be played. "
                "Give it a fallback, or retire it."
            )

    def _bias(self) -> str:
        given, bias = self.given, self.standings.bounds.bias
        longer = "start again with a higher max_pending" if given.evicted else "configure a longer window"
        if bias.action is None:
            return (
                "Rewards have come after their decisions were closed and forgotten, so one action may be short of "
                f"them. If that goes on, {longer}, or start again with a higher remember."
            )
        fate, remedy = {
            "late": ("got their reward after their window had closed", f"For a verdict, {longer}."),
            "discarded": ("were discarded or cancelled", "The doubt fades once they stop going missing."),
            "silent": ("never got a reward", f"If those failed, report that. If they are slow, {longer}."),
        }[bias.cause]
        action = given.actions[bias.action] if given.actions else bias.action
        return (
            f"{percent(bias.share, 0)} of the decisions for action {action} {fate}, more than for other actions, "
            f"which could tilt the comparison. {remedy}"
        )

    def _wait(self, rounds: float, seconds: float) -> Iterator[str]:
        standings, trial = self.standings, self.standings.trial
        if (former := standings.former_leader) is not None:
            yield f"{self.names[former]} led earlier but has lately fallen behind, so the race is open."
        if self.given.could_explore:
            yield EXPLORE
        elif rounds < math.inf:
            time = f", or {duration(seconds)} at the rate so far" if seconds >= 1 else ""
            yield f"A verdict needs roughly {float(f'{rounds:.1g}'):,.0f} more decisions{time}."
        else:
            yield "A verdict needs more decisions, and it is too early to say how many."
        if trial and not self.tolerance:
            gaps, errors = gaps_of(standings, trial, 0.0)
            if (gaps < 2 * errors)[standings.limits(trial.candidate) < 0].any():
                yield "The leaders may be level, and with a tolerance of 0 a tie never ends."
