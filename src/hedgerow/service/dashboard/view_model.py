"""Compute the values that a bandit's page shows."""

from operator import itemgetter
from typing import Any

from hedgerow.protocol.messages import BanditResponse, LeaderboardResponse
from hedgerow.service.dashboard.reward_chart import reward_chart
from hedgerow.service.dashboard.scales import Axis, NumberFormat
from hedgerow.service.dashboard.timeline import MAX_COLORS, Timeline

VISIBLE_ROWS = 8  # The other rows are folded away.
MAX_ROWS = 100
CHARTED_EXPERTS = 7
WIDE_INTERVAL = 0.2  # An interval wider than this share of the reward range is drawn as imprecise.


def build(
    bandit: BanditResponse, board: LeaderboardResponse, history: dict[str, Any], compare_with: str
) -> dict[str, Any]:
    """Return the variables of bandit.html. If `compare_with` is given, it replaces the bandit's incumbent."""
    noun = "action" if bandit.experts is None else "expert"
    bounds, own = bandit.settings["bounds"], bandit.settings["incumbent"]
    timeline = Timeline(history) if history["times"] else None
    shares = timeline.recent_shares(f"{noun}s") if timeline else {}
    rows = ranked(bandit, board, compare_with or (None if own is None else str(own)))
    active = sum(not row["retired"] for row in rows)
    rows = [row for row in rows if row["rank"] <= MAX_ROWS or row["incumbent"]]
    incumbent = next((row for row in rows if row["incumbent"] and row["value"] is not None), None)
    first = [row for row in rows if row["rank"] <= VISIBLE_ROWS or row["incumbent"]]
    others = [row for row in rows if row not in first]
    charts = {"expert": CHARTED_EXPERTS, "action": MAX_COLORS} if bandit.experts else {"action": MAX_COLORS}
    return {
        "bandit": bandit,
        "noun": noun,
        "measure": "loss" if board.in_losses else "reward",
        "verdict": board.verdict,
        "lift": board.lift,
        "number": NumberFormat.suited_to([row["value"] for row in rows], bounds[1] - bounds[0]),
        "tables": [(part, axis_for(part, incumbent, bounds)) for part in (first, others) if part],
        "unlisted": len(board.rows) - len(rows),
        "active": active,
        "shares": shares,
        "busiest": max(shares, key=shares.__getitem__) if any(shares.values()) else None,
        "incumbent": incumbent,
        "timeline": timeline,
        "rewards": timeline and reward_chart(bandit, timeline, incumbent, board.in_losses),
        "traffic": {kind: timeline.bands(f"{kind}s", most) for kind, most in charts.items() if timeline},
    }


def ranked(bandit: BanditResponse, board: LeaderboardResponse, incumbent: str | None) -> list[dict[str, Any]]:
    """Return the leaderboard's rows with their ranks and flags, and the verdict's expert first."""
    low, high = bandit.settings["bounds"]
    names = {str(name) for name in bandit.experts or bandit.actions}
    retired = set(map(str, bandit.retired_experts if bandit.experts else bandit.retired_actions))
    rows: list[dict[str, Any]] = [dict(row) for row in board.rows]
    for row in rows:
        name = row["name"] = spelling(row["expert"], names)
        row["chosen"] = board.verdict.expert is not None and name == str(board.verdict.expert)
        row["retired"], row["incumbent"] = name in retired, name == incumbent
        row["wide"] = row["upper"] - row["lower"] > WIDE_INTERVAL * (high - low)
    rows.sort(key=itemgetter("chosen"), reverse=True)
    return [row | {"rank": rank} for rank, row in enumerate(rows, 1)]


def spelling(name: Any, names: set[str]) -> str:
    """Return a name as the bandit spells it. A frame's column turns 1 into 1.0 if another name is 1.5."""
    return str(name) if str(name) in names else str(name).removesuffix(".0")


def axis_for(
    rows: list[dict[str, Any]], incumbent: dict[str, Any] | None, bounds: tuple[float, float]
) -> Axis:
    """Return an axis that covers the rows' intervals and the incumbent's value."""
    ends = [row[key] for row in rows if row["value"] is not None for key in ("lower", "value", "upper")]
    return Axis.around([*ends, incumbent["value"] if incumbent else None], bounds)
