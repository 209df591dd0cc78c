"""Selecting the best expert from the confidence bounds, and saying so in words."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from hedgerow.kernels.arrays import Flags
from hedgerow.verdict.bounds import ConfidenceBounds
from hedgerow.verdict.result import Kind

FEW_EFFECTIVE = 30  # With fewer effective rounds than this, an interval says next to nothing.
NAMED = 5  # A reason lists at most this many experts.


@dataclass(frozen=True)
class Selection:
    """A verdict before it is put into words."""

    kind: Kind
    choice: int
    shortfall: float
    contenders: list[int]


def select(bounds: ConfidenceBounds, running: Flags, tolerance: float) -> Selection:
    """Select among the experts that are `running`. `tolerance` is on the [0, 1] scale."""
    if running.sum() == 1:
        only = int(np.argmax(running))
        return Selection("cannot tell", only, 0.0, [only])
    order = np.argsort(-bounds.value, kind="stable")
    racing = running & (bounds.beaten(running) <= 0)
    contenders: list[int] = order[racing[order]].tolist()
    # Only a comparison's reference, or the expert with the highest lower limit, can be shown to be near the best.
    highest = int(np.argmax(np.where(running, bounds.interval[0] + bounds.ever_present, -1)))
    references = np.isin(order, [highest, *bounds.comparisons["reference"]]) & running[order]
    shortfalls = {}
    for expert in order[references].tolist():
        rivals = running.copy()
        rivals[expert] = False
        shortfalls[expert] = -float(bounds.lead(expert)[rivals].min())
    choice = min(shortfalls, key=shortfalls.__getitem__)
    shortfall = shortfalls[choice]
    kind: Kind = "race" if 0 < len(contenders) < running.sum() else "cannot tell"
    if shortfall < 0:
        kind, contenders = "winner", [choice]
    elif shortfall <= tolerance:
        kind = "good enough"
    # Experts that answer in different rounds can beat each other in a circle, and then none is out.
    return Selection(kind, choice, max(shortfall, 0.0), contenders or order[running[order]].tolist())


def explain(
    selection: Selection, bounds: ConfidenceBounds, names: Sequence[Hashable], span: float, confidence: float
) -> str:
    """Return the selection in plain words."""
    name, count = names[selection.choice], len(selection.contenders)
    sure, gap = f"with {confidence * 100:g}% confidence", f"{selection.shortfall * span:.3g}"
    if selection.kind == "cannot tell" and count == 1:
        return f"{name} has no rival to be compared with. {_obstacle(selection, bounds, names)}".strip()
    if selection.kind == "winner":
        return f"{name} is the best, {sure}{_window(selection, bounds)}."
    if selection.kind == "good enough":
        return f"{name} is good enough: within {gap} of the best, {sure}{_window(selection, bounds)}."
    if bounds.rounds == 0:
        return "Cannot tell yet: no round has been counted."
    if selection.kind == "race":
        verb = "is" if count == 1 else "are"
        opening = (
            f"{_listed(selection.contenders, names)} {verb} still in the race; the rest are beaten, {sure}."
        )
    else:
        opening = "Cannot tell yet."
    # Not a recommendation: a poor, seldom played expert can have the least shortfall, as it might be far ahead.
    known = f"So far {name} is known to be within {gap} of the best."
    return f"{opening} {_obstacle(selection, bounds, names) or known}"


def _obstacle(selection: Selection, bounds: ConfidenceBounds, names: Sequence[Hashable]) -> str:
    """Say what prevents a verdict, if it is more than the experts being close."""
    contenders = np.array(selection.contenders)
    if silent := contenders[bounds.awake[contenders] == 0].tolist():
        return f"There has been no advice from {_listed(silent, names)}."
    thinnest = int(contenders[np.argmin(bounds.effective[contenders])])
    effective, awake = bounds.effective[thinnest], bounds.awake[thinnest]
    if awake < 10 * FEW_EFFECTIVE and effective < FEW_EFFECTIVE:
        return f"There are too few rounds: {names[thinnest]} has answered in only {awake:,.0f}."
    if effective < max(FEW_EFFECTIVE, awake / 1000):
        return (
            f"There is too little overlap: what {names[thinnest]} advises was played so rarely that its "
            f"{awake:,.0f} rounds are worth {effective:,.{2 * int(effective < 10)}f}."
        )
    return ""


def _window(selection: Selection, bounds: ConfidenceBounds) -> str:
    leaders = bounds.comparisons[
        bounds.comparisons["follows_leader"] & (bounds.comparisons["reference"] == selection.choice)
    ]
    return f" (compared round by round since round {leaders['since'][0] + 1:,})" if len(leaders) else ""


def _listed(experts: list[int], names: Sequence[Hashable]) -> str:
    words = [str(names[expert]) for expert in experts[:NAMED]]
    if len(experts) > NAMED:
        words.append(f"{len(experts) - NAMED:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
