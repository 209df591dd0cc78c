"""How far rewards that came late, or never, may have tilted a comparison of actions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np

from hedgerow.kernels.arrays import Floats, Integers
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.verdict.estimates import ratio

SIGNIFICANT = 3.5  # Two actions' rates differ if they are this many standard errors apart.
SAFETY = 2.0  # A bias is taken to be this many standard errors more than it appears.
FEW_CLOSED = 10
MIN_REACH = 0.25  # With this limit, one stray reward is not taken for many.
NONE = np.zeros(1)
Cause = Literal["late", "discarded", "silent"]


@dataclass(frozen=True)
class Bias:
    """What missing rewards may hide, on the [0, 1] scale, and the action that is most affected."""

    size: Floats  # [N] A lead over each expert may be too high by this.
    hidden: Floats  # [N] Each value may be off by this. A lead is not, if all actions are affected alike.
    cause: Cause = "late"
    action: int | None = None
    share: float = 0.0  # This share of that action's decisions is affected.


def note_late(evidence: Evidence, actions: Integers, gains: Floats, reach: float) -> None:
    """Count rewards that came after their decisions had got the default. An action of -1 is not known.

    They `reach` this share of the way through the closed decisions, so those of the rest are still to come.
    """
    evidence.totals["late_to_come"] = 1 / max(reach, MIN_REACH) - 1
    known = actions >= 0
    np.add.at(evidence.outcomes["late"], actions[known], 1)
    np.add.at(evidence.outcomes["late_gains"], actions[known], gains[known])
    evidence.totals["forgotten_late"] += np.abs(gains[~known]).sum()


def note_discarded(evidence: Evidence, counts: Mapping[int, int]) -> None:
    """Count each action's logged decisions that are left out for want of a reward."""
    for action, count in counts.items():
        evidence.outcomes["closed"][action] += count
        evidence.outcomes["discarded"][action] += count


def bias_of(evidence: Evidence, effective: Floats) -> Bias:
    """Return the sum of the biases, described by the largest. `effective` holds each expert's effective rounds."""
    outcomes, growth = evidence.outcomes, 1 + evidence.totals[0]["late_to_come"]
    forgotten = growth * evidence.totals[0]["forgotten_late"]
    closed, defaulted = outcomes["closed"], outcomes["defaulted"]
    # Late rewards that cannot be placed might all be for any one expert.
    parts = [Bias(unplaced := forgotten / np.maximum(effective, 1), unplaced)]
    if not (outcomes["discarded"].any() or defaulted.any()):
        return parts[0]
    # Whatever a discarded reward was, it can move a mean by no more than its share.
    parts.append(_uneven("discarded", outcomes["discarded"], closed, np.ones(len(closed))))
    late = np.minimum(outcomes["late"], defaulted)
    parts.append(
        _uneven("late", late, closed, growth * np.abs(ratio(outcomes["late_gains"], outcomes["late"], 0.0)))
    )
    # Where most failures are reported, silence is not the way of reporting one, and may hide any reward.
    if ((outcomes["failures"] > defaulted) & (closed >= FEW_CLOSED)).any():
        usual = np.abs(ratio(outcomes["gains"], closed - defaulted - outcomes["discarded"], 1.0))
        parts.append(_uneven("silent", defaulted - late, closed, usual))
    size, hidden = (
        reduce(np.add, (part.size for part in parts)),
        reduce(np.add, (part.hidden for part in parts)),
    )
    return replace(max(parts, key=lambda part: part.size.max()), size=size, hidden=hidden)


def _uneven(cause: Cause, affected: Floats, closed: Floats, cost: Floats) -> Bias:
    """Compare each action's share of `affected` decisions with the other actions'. Each hides `cost` of reward."""
    if not affected.any():
        return Bias(NONE, NONE)
    others, pooled = closed.sum() - closed, (affected.sum() + 1) / (closed.sum() + 2)
    shares, rest = ratio(affected, closed, 0.0), ratio(affected.sum() - affected, others, 0.0)
    inverse = 1 / np.maximum(closed, 1e-9) + 1 / np.maximum(others, 1e-9)
    errors = np.sqrt(pooled * (1 - pooled) * inverse)
    # The term in `inverse` keeps a handful of rare events from seeming significant.
    threshold = math.sqrt(SIGNIFICANT**2 + 2 * math.log(max(int(np.count_nonzero(closed)) - 1, 1)))
    differs = np.abs(shares - rest) > threshold * errors + 2 * inverse
    typical = float(np.average(cost, weights=affected))
    hidden = pooled * typical * (cause == "late")
    if not differs.any():
        return Bias(NONE, NONE + hidden)
    sizes = differs * (np.abs(shares - rest) + SAFETY * errors) * np.maximum(cost * (affected > 0), typical)
    action = int(np.argmax(np.where(differs, shares, -1) if (differs & (shares > rest)).any() else affected))
    return Bias(NONE + sizes.max(), NONE + sizes.max() + hidden, cause, action, float(shares[action]))
