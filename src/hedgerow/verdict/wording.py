"""A verdict and a lift in plain words: who leads, by how much, and whether it is safe to switch."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from hedgerow.phrases import count, joined, number, percent
from hedgerow.verdict.circumstances import Circumstances
from hedgerow.verdict.estimates import TIE
from hedgerow.verdict.obstacles import FEW_EFFECTIVE, Obstacles
from hedgerow.verdict.selection import Selection, Standings


@dataclass(frozen=True)
class Wording:
    """Figures come in on the [0, 1] scale, and go out multiplied by `span`."""

    standings: Standings
    names: Sequence[Hashable]
    span: float
    given: Circumstances

    def decided(self, selection: Selection, tolerance: float, incumbent: int | None, when: str) -> str:
        standings, choice, name = self.standings, selection.choice, self.names[selection.choice]
        near = f"good enough: within {self._amount(selection.shortfall)} of the best"
        sentences = [f"{name} is {'the best' if selection.kind == 'winner' else near}, {self._sure}{when}."]
        if (coverage := standings.estimates.coverage[choice]) < 0.995:
            sentences.append(f"That covers the {percent(coverage, 0)} of requests that it answers.")
        if (former := standings.former_leader) == choice:
            sentences.append("That is over the whole log, and it did worse than a rival in a later stretch.")
        elif former is not None:
            sentences.append(
                f"That covers the rounds since {self.names[former]} fell behind, while the leaderboard's figures "
                "cover them all."
            )
        sentences += [self._switching(choice, incumbent, tolerance), self._keeping(choice, tolerance)]
        return self._with_assumptions(sentences)

    def undecided(
        self, selection: Selection, tolerance: float, incumbent: int | None, rounds: float, seconds: float
    ) -> str:
        """`rounds` and `seconds` are the forecast of the wait."""
        if self.standings.running.sum() == 1:
            return f"{self.names[selection.choice]} has no rival to be compared with."
        obstacles = Obstacles(self.standings, self.names, self.given, selection.choice, tolerance)
        state = [] if obstacles.is_biased else self._race(selection, tolerance, incumbent)
        return self._with_assumptions(["Cannot tell yet.", *state, obstacles.gravest(rounds, seconds)])

    def lift(self, expert: int, mean: float, lower: float, upper: float, rounds: int) -> str:
        name, has = self.names[expert], "seems to have" if lower <= 0 <= upper else "has"
        if math.isnan(mean):
            return f"There is no basis yet for comparing the traffic with {name}."
        estimate = (
            f"{'better' if mean > 0 else 'worse'} than {name} alone, by about {self._amount(mean)} a decision, "
            f"or {self._amount(mean * rounds)} over {count(rounds, 'decision')}"
        )
        return (
            f"The traffic {has} done {estimate if abs(mean) > TIE else f'just as well as {name} alone'}. "
            f"The gain is between {self._signed(lower)} and {self._signed(upper)} a decision, {self._sure}."
        )

    def _race(self, selection: Selection, tolerance: float, incumbent: int | None) -> Iterator[str]:
        standings, leader, estimates = self.standings, selection.choice, self.standings.estimates
        is_measured = estimates.error[leader] < estimates.spread / math.sqrt(FEW_EFFECTIVE)
        is_compared = not standings.bounds.never_together(leader)[standings.running].any()
        if is_measured and is_compared and not standings.is_behind(leader) and leader in selection.contenders:
            yield f"{self.names[leader]} leads so far."
            yield self._switching(leader, incumbent, tolerance) if leader != incumbent else ""
            yield self._keeping(leader, tolerance)
        if selection.kind == "race" and len(selection.contenders) > 1:
            racing = joined([str(self.names[expert]) for expert in selection.contenders])
            yield f"{racing} are still in the race; the rest are beaten."

    def _switching(self, expert: int, incumbent: int | None, tolerance: float) -> str:
        standings, estimates = self.standings, self.standings.estimates
        if incumbent is None or not standings.running[incumbent]:
            return ""
        if incumbent == expert:
            return "It is the incumbent, so there is no need to switch."
        trial, limit = standings.trial_of(expert), standings.limits(expert)[incumbent]
        leads = trial.leads(estimates)[0] if trial and self.given.is_live else -estimates.difference(expert)
        if math.isnan(lead := max(leads[incumbent], limit)):
            return ""
        if limit > 0:
            advice = f"and at least {self._amount(limit)} better, so it is safe to switch"
        elif limit >= -tolerance:
            advice = f"and at most {self._amount(limit)} worse, so it is safe to switch"
        else:
            advice = "but it is not yet safe to switch"
        side, name = "better" if lead >= 0 else "worse", self.names[incumbent]
        return f"It does about {self._amount(lead)} a decision {side} than the incumbent, {name}, {advice}."

    def _keeping(self, expert: int, tolerance: float) -> str:
        """Say if the traffic has beaten the expert. After a change, that says nothing about what is to come."""
        standings, estimates = self.standings, self.standings.estimates
        lift, is_sure = estimates.lift[expert], standings.bounds.lift(expert)[0] > 0
        if standings.has_changed or not (is_sure or lift > tolerance + 2 * estimates.error[expert]):
            return ""
        kept = "the bandit" if self.given.is_live else "the logged policy"
        return (
            f"Keeping {kept} {'earns' if is_sure else 'probably earns'} more: it has done about "
            f"{self._amount(lift)} a decision better than {self.names[expert]} alone."
        )

    def _with_assumptions(self, sentences: list[str]) -> str:
        if self.given.discarded:
            sentences.append(
                f"This leaves out {count(self.given.discarded, 'discarded decision')}, and assumes that going "
                "missing does not depend on the reward."
            )
        return " ".join(filter(None, [*sentences, self.given.assumption]))

    @property
    def _sure(self) -> str:
        return f"with {100 - 100 * self.standings.bounds.risk:g}% confidence"

    def _amount(self, value: float) -> str:
        return number(round(abs(value), 12) * self.span, 2)

    def _signed(self, value: float) -> str:
        return "+" * (value > 0) + number(value * self.span, 2)
