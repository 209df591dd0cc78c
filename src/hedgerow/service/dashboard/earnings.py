"""What the traffic earned over time, beside what the incumbent would have earned alone."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.protocol.messages import BanditResponse
from hedgerow.service.dashboard.scales import Axis
from hedgerow.service.dashboard.timeline import Timeline

FEW_PENDING = 0.02  # of the decisions; with more, the mean of the rest can be far from the final one


@dataclass(frozen=True)
class Earnings:
    """In the user's terms: losses, if that is what they report."""

    mean: float  # of the decisions that have an outcome
    if_no_more: float  # if no pending decision gets one
    unsettled: bool  # whether the difference matters
    standing: str | None  # against the incumbent: "better", "worse" or "level"
    axis: Axis
    line: str
    cautious_line: str


def earnings(
    about: BanditResponse, timeline: Timeline, incumbent: dict[str, Any] | None, in_losses: bool
) -> Earnings | None:
    history, (low, high) = timeline.history, about.settings["bounds"]
    learned = np.add(history["rewarded"], history["defaulted"], dtype=np.float64)
    if not learned.any():
        return None
    presumed = np.array(history["pending"]) * (about.settings["missing"] != "discard")
    means, mean = timeline.mean("mean_reward", learned)
    floors, floor = timeline.mean("mean_reward_if_no_more", learned + presumed)
    if in_losses:
        means, mean, floors, floor = (
            low + high - means,
            low + high - mean,
            low + high - floors,
            low + high - floor,
        )
    unsettled = bool(presumed.sum() > FEW_PENDING * sum(history["decisions"]))
    if unsettled:  # where most are waiting, those that have come may be only the successes
        means[timeline.merged(presumed) > timeline.merged(learned)] = np.nan
    marks = [incumbent[key] for key in ("value", "lower", "upper")] if incumbent else []
    axis = Axis.around([*means, *(floors if unsettled else ()), *marks], (low, high))

    def line(values: Any) -> str:
        return timeline.line([None if math.isnan(value) else 100 - axis.place(value) for value in values])

    standing = None
    if incumbent:
        least, most = sorted([mean, floor if unsettled else mean])
        above, below = least > incumbent["upper"], most < incumbent["lower"]
        standing = "level" if not (above or below) else "better" if above != in_losses else "worse"
    return Earnings(mean, floor, unsettled, standing, axis, line(means), line(floors) if unsettled else "")
