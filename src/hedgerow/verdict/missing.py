"""How far rewards that came late, or never, may have tilted a comparison of actions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np

from hedgerow.kernels.arrays import Floats, Integers, Records
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.verdict.estimates import ratio

SIGNIFICANT = 3.5  # Two actions' rates differ if they are this many standard errors apart.
SAFETY = 2.0  # A bias is taken to be this many standard errors more than it appears.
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
    closed, discarded, defaulted = outcomes["closed"], outcomes["discarded"], outcomes["defaulted"]
    # Late rewards that cannot be placed might all be for any one expert. With no default, they were repeats.
    unplaced = min(growth * evidence.totals[0]["forgotten_late"], defaulted.sum()) / np.maximum(effective, 1)
    parts = [Bias(unplaced, unplaced)]
    if not (discarded.any() or defaulted.any()):
        return parts[0]
    # A discarded reward may have been anything, and the rounds that are kept weigh more for its absence.
    parts.append(_uneven("discarded", discarded, closed, (closed + 1) / (closed - discarded + 1)))
    late = np.minimum(outcomes["late"], defaulted)
    late_gains = ratio(outcomes["late_gains"], outcomes["late"], 0.0)
    parts.append(_uneven("late", late, closed, growth * np.abs(late_gains)))
    if _reports_everything(outcomes):
        usual = np.abs(ratio(outcomes["gains"], closed - defaulted - discarded, 1.0))
        parts.append(_uneven("silent", defaulted - late, closed, usual))
    size = reduce(np.add, (part.size for part in parts))
    hidden = reduce(np.add, (part.hidden for part in parts))
    return replace(max(parts, key=lambda part: part.size.max()), size=size, hidden=hidden)


def _reports_everything(outcomes: Records) -> bool:
    """Return whether silence is not the way of reporting a failure: reports vary, and some action mostly gets one."""
    reported = outcomes["closed"] - outcomes["defaulted"] - outcomes["discarded"]
    varies = reported.sum() * outcomes["gain_squares"].sum() > outcomes["gains"].sum() ** 2 * (1 + 1e-9)
    return bool(varies and (reported - outcomes["defaulted"] > 3 * np.sqrt(outcomes["closed"])).any())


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
