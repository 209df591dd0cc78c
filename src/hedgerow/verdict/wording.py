"""A verdict and a lift in plain words: who leads, whether it is safe to switch, and what is in the way."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hedgerow.phrases import count, number, percent
from hedgerow.verdict.allocation import gaps_of
from hedgerow.verdict.selection import Selection, Standings

FEW_EFFECTIVE = 30  # With fewer effective rounds than this, an interval says next to nothing.
MANY_PENDING = 100  # Fewer are just the requests in flight.
NAMED = 5  # A reason lists at most this many experts.
UNITS = {"year": 31_557_600, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}


@dataclass(frozen=True)
class Circumstances:
    """What the words need to know about where the evidence came from."""

    actions: Sequence[Hashable] = ()
    pending: int = 0
    discarded: int = 0
    evicted: int = 0
    window: float | None = None
    could_explore: bool = False  # The learner could explore for a verdict, but has been told not to.
    is_live: bool = False  # The traffic is a bandit's, which could be kept.
    assumption: str = ""


@dataclass(frozen=True)
class Wording:
    """Figures come in on the [0, 1] scale, and go out multiplied by `span`."""

    standings: Standings
    names: Sequence[Hashable]
    span: float
    circumstances: Circumstances

    def verdict(
        self,
        selection: Selection,
        tolerance: float,
        incumbent: int | None,
        since: str,
        more: tuple[float, float],
    ) -> str:
        """`since` says when a verdict was reached. `more` holds the rounds and seconds that one may still need."""
        if selection.is_decided:
            sentences = [
                *self._named(selection, since),
                self._switching(selection.choice, incumbent, tolerance),
            ]
        elif self.standings.running.sum() == 1:
            sentences = [f"{self.names[selection.choice]} has no rival to be compared with."]
        else:
            obstacle = next(self._obstacles(selection, tolerance), None)
            sentences = [
                *self._undecided(selection, tolerance, incumbent),
                obstacle or self._wait(tolerance, *more),
            ]
        if not (self.standings.bounds.crossed.any() or self._former_leaders()):
            sentences.append(self._keeping(selection.choice, tolerance))
        if discarded := self.circumstances.discarded:
            sentences.append(
                f"This leaves out {count(discarded, 'discarded decision')}, and assumes that going missing "
                "does not depend on the reward."
            )
        return " ".join(filter(None, [*sentences, self.circumstances.assumption]))

    def lift(self, expert: int, mean: float, lower: float, upper: float, rounds: int) -> str:
        name = self.names[expert]
        if math.isnan(mean):
            return f"There is no basis yet for comparing the traffic with {name}."
        is_sure, side = not lower <= 0 <= upper, "better" if mean >= 0 else "worse"
        return (
            f"The traffic {'has' if is_sure else 'seems to have'} done {side} than {name} alone, by about "
            f"{self._amount(mean)} a decision, or {self._amount(mean * rounds)} over {count(rounds, 'decision')}. "
            f"The gain is between {self._signed(lower)} and {self._signed(upper)} a decision, {self._sure}."
        )

    @property
    def _sure(self) -> str:
        return f"with {100 - 100 * self.standings.bounds.risk:g}% confidence"

    def _named(self, selection: Selection, since: str) -> Iterator[str]:
        claim = "the best" if selection.kind == "winner" else "good enough"
        gap = (
            "" if selection.kind == "winner" else f": within {self._amount(selection.shortfall)} of the best"
        )
        yield f"{self.names[selection.choice]} is {claim}{gap}, {self._sure}{since}."
        if (coverage := self.standings.estimates.coverage[selection.choice]) < 0.995:
            yield f"That covers the {percent(coverage, 0)} of requests that it answers."

    def _undecided(self, selection: Selection, tolerance: float, incumbent: int | None) -> Iterator[str]:
        standings, leader = self.standings, selection.choice
        yield "Cannot tell yet."
        if standings.bounds.crossed.any():
            return
        is_measured = standings.estimates.error[leader] < standings.estimates.spread / math.sqrt(
            FEW_EFFECTIVE
        )
        if is_measured and not standings.is_behind(leader):
            yield f"{self.names[leader]} leads so far."
            yield self._switching(leader, incumbent, tolerance) if leader != incumbent else ""
        if selection.kind == "race":
            verb = "is" if len(selection.contenders) == 1 else "are"
            yield f"{self._listed(selection.contenders)} {verb} still in the race; the rest are beaten."

    def _switching(self, expert: int, incumbent: int | None, tolerance: float) -> str:
        standings = self.standings
        if incumbent is None or not standings.running[incumbent]:
            return ""
        if incumbent == expert:
            return "It is the incumbent, so there is no need to switch."
        trial, limit = standings.trial_of(expert), standings.limits(expert)[incumbent]
        lead = (trial.leads(standings.estimates)[0] if trial else -standings.estimates.difference(expert))[
            incumbent
        ]
        if math.isnan(lead := max(lead, limit)):
            return ""
        ahead = f"It does about {self._amount(lead)} a decision {'better' if lead >= 0 else 'worse'} than the incumbent"
        if limit > 0:
            advice = f"at least {self._amount(limit)} better, so it is safe to switch"
        elif limit >= -tolerance:
            advice = (
                f"at most {self._amount(limit)} worse, which is within the tolerance, so it is safe to switch"
            )
        else:
            return f"{ahead}, {self.names[incumbent]}, but it is not yet safe to switch."
        return f"{ahead}, {self.names[incumbent]}, and {advice}."

    def _keeping(self, expert: int, tolerance: float) -> str:
        lift, is_sure = self.standings.estimates.lift[expert], self.standings.bounds.lift(expert)[0] > 0
        if not (is_sure or lift > tolerance + 2 * self.standings.estimates.error[expert]):
            return ""
        kept = "the bandit" if self.circumstances.is_live else "the logged policy"
        return (
            f"Keeping {kept} {'earns' if is_sure else 'probably earns'} more: it has done about "
            f"{self._amount(lift)} a decision better than {self.names[expert]} alone."
        )

    def _obstacles(self, selection: Selection, tolerance: float) -> Iterator[str]:
        """Yield what prevents a verdict, if it is more than the experts being close, the gravest first."""
        standings, given, leader = self.standings, self.circumstances, selection.choice
        bounds, estimates, is_open = (
            standings.bounds,
            standings.estimates,
            standings.limits(leader) < -tolerance,
        )
        if bounds.crossed.any():
            yield (
                f"The limits for {self._listed(np.flatnonzero(bounds.crossed))} cross, so an assumption is broken: "
                "either the probabilities are wrong, or rewards go missing unevenly."
            )
        if (bounds.bias.size[is_open] > tolerance / 4).any():
            yield self._bias()
        if given.pending > max(bounds.rounds, MANY_PENDING):
            window = "" if given.window is None else f" after {duration(given.window)}"
            yield (
                f"A verdict must wait for {count(given.pending, 'decision')} to get a reward, or to stop "
                f"waiting{window}. For a sooner one, report failures too, or shorten the window."
            )
        if not bounds.rounds:
            yield "There is no reward to go on, as no round has been counted."
        if len(silent := np.flatnonzero(standings.running & (estimates.answered == 0))):
            yield f"There has been no advice from {self._listed(silent)}."
        if len(apart := np.flatnonzero(is_open & bounds.never_together(leader))):
            yield f"{self.names[leader]} is incomparable with {self._listed(apart)}: they have never answered together."
        if not estimates.nameable(standings.running)[
            first := estimates.order[standings.running[estimates.order]][0]
        ]:
            yield (
                f"{self.names[first]} looks better where it answers, but it answers only "
                f"{percent(estimates.coverage[first], 0)} of the requests. Give it a fallback, or retire it."
            )
        thinnest = int(np.argmin(np.where(is_open, bounds.effective, np.inf)))
        if bounds.effective[thinnest] < FEW_EFFECTIVE and not self._former_leaders():
            if bounds.awake[thinnest] < 10 * FEW_EFFECTIVE:
                yield f"There are too few rounds for {self.names[thinnest]}: a verdict takes hundreds at least."
            if given.could_explore or not given.is_live:
                remedy = " " + self._explore if given.could_explore else ""
                name = self.names[thinnest]
                yield f"There is too little overlap: what {name} advises has hardly been played.{remedy}"

    def _former_leaders(self) -> list[int]:
        """Return the expert that all the history favours, if it has lately fallen behind."""
        standings, first = self.standings, int(self.standings.estimates.order[0])
        return [first] if standings.running[first] and standings.is_behind(first) else []

    def _bias(self) -> str:
        given, bias = self.circumstances, self.standings.bounds.bias
        lengthen = "raise max_pending" if given.evicted else "lengthen the window"
        if bias.action is None:
            return (
                "Rewards have come after their decisions were closed and forgotten, so one action may be short of "
                f"them. To get a verdict, {lengthen}, or raise remember."
            )
        action = given.actions[bias.action] if given.actions else f"action {bias.action}"
        fate, remedy = {
            "late": ("got their reward after their window had closed", f"To get a verdict, {lengthen}."),
            "discarded": ("were discarded or cancelled", "Find out why they go missing."),
            "silent": ("never got a reward", f"If those failed, report that. If they are slow, {lengthen}."),
        }[bias.cause]
        return (
            f"{percent(bias.share, 0)} of the decisions for action {action} {fate}, more than for other actions, "
            f"which could tilt the comparison. {remedy}"
        )

    def _wait(self, tolerance: float, rounds: float, seconds: float) -> str:
        standings, sentences = self.standings, []
        if former := self._former_leaders():
            sentences.append(
                f"{self._listed(former)} led earlier but has lately fallen behind, so the race is open."
            )
        if self.circumstances.could_explore:
            sentences.append(self._explore)
        elif rounds < math.inf:
            time = f", or {duration(seconds)} at the rate so far" if seconds >= 1 else ""
            sentences.append(f"A verdict needs roughly {float(f'{rounds:.1g}'):,.0f} more decisions{time}.")
        if not tolerance and (trial := standings.trial):
            gaps, errors = gaps_of(standings, trial, tolerance)
            if (gaps < 2 * errors)[standings.limits(trial.candidate) < 0].any():
                sentences.append("The leaders may be level, and with a tolerance of 0 a tie never ends.")
        return " ".join(sentences)

    _explore = "The learner seldom plays what looks worse. To find out, set explore above 0."

    def _amount(self, value: float) -> str:
        return number(abs(value) * self.span, 2)

    def _signed(self, value: float) -> str:
        return "+" * (value > 0) + number(value * self.span, 2)

    def _listed(self, experts: Iterable[int]) -> str:
        words = [str(self.names[expert]) for expert in experts]
        if len(words) > NAMED:
            words[NAMED:] = [f"{len(words) - NAMED:,} more"]
        return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def duration(seconds: float) -> str:
    """Return a length of time in its largest unit of which there are two, as in '36 hours'."""
    unit = next((unit for unit, length in UNITS.items() if seconds >= 2 * length), "second")
    return count(max(round(seconds / UNITS[unit]), 1), unit)
