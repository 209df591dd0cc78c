"""Chart the mean reward over time, against what the incumbent alone would have earned."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.protocol.messages import BanditResponse
from hedgerow.service.dashboard.scales import Axis
from hedgerow.service.dashboard.timeline import Timeline

PENDING_THRESHOLD = 0.02  # If a larger share is pending, the mean so far may be far from the final one.


@dataclass(frozen=True)
class RewardChart:
    """The chart and its summary figures. They are losses if the user reports losses."""

    mean: float  # It covers the decisions that have an outcome.
    if_no_more: float  # The mean becomes this if no pending decision gets an outcome.
    many_pending: bool  # So many are pending that the two means may differ much.
    axis: Axis
    line: str  # Both lines are SVG paths.
    if_no_more_line: str


def reward_chart(
    bandit: BanditResponse, timeline: Timeline, incumbent: dict[str, Any] | None, in_losses: bool
) -> RewardChart | None:
    """Build the chart, or return None if no decision has an outcome. `incumbent` is a leaderboard row."""
    history, (low, high) = timeline.history, bandit.settings["bounds"]
    learned = np.add(history["rewarded"], history["defaulted"], dtype=np.float64)
    if not learned.any():
        return None
    pending = np.array(history["pending"]) * (bandit.settings["missing"] != "discard")
    means, mean = timeline.mean("mean_reward", learned)
    if_no_more_means, if_no_more = timeline.mean("mean_reward_if_no_more", learned + pending)
    if in_losses:
        means, mean = low + high - means, low + high - mean
        if_no_more_means, if_no_more = low + high - if_no_more_means, low + high - if_no_more
    many_pending = bool(pending.sum() > PENDING_THRESHOLD * sum(history["decisions"]))
    if many_pending:  # Where most are pending, the outcomes so far may be only the successes.
        means[timeline.merged(pending) > timeline.merged(learned)] = np.nan
    marks = [incumbent[key] for key in ("value", "lower", "upper")] if incumbent else []
    axis = Axis.around([*means, *(if_no_more_means if many_pending else ()), *marks], (low, high))

    def line(values: Any) -> str:
        return timeline.line([None if math.isnan(value) else 100 - axis.position(value) for value in values])

    lines = line(means), line(if_no_more_means) if many_pending else ""
    return RewardChart(mean, if_no_more, many_pending, axis, *lines)
