"""Everything that a bandit's page says."""

from operator import itemgetter
from typing import Any

from hedgerow.protocol.messages import BanditResponse, LeaderboardResponse
from hedgerow.service.dashboard.earnings import earnings
from hedgerow.service.dashboard.scales import Axis, Figures
from hedgerow.service.dashboard.timeline import COLOURS, Timeline

RANKED = 8  # rows in plain view
MAX_RANKED = 100
CHARTED_EXPERTS = 7
ROUGH = 0.2  # of the range of rewards; an estimate with a wider interval is played down


def tell(
    about: BanditResponse, board: LeaderboardResponse, history: dict[str, Any], compared: str
) -> dict[str, Any]:
    """The values of bandit.html. `compared` stands in for the bandit's own incumbent, if it is given."""
    noun = "action" if about.experts is None else "expert"
    bounds, own = about.settings["bounds"], about.settings["incumbent"]
    timeline = Timeline(history) if history["times"] else None
    shares = timeline.recent_shares(f"{noun}s") if timeline else {}
    rows = ranked(about, board, compared or (None if own is None else str(own)))
    running = sum(not row["retired"] for row in rows)
    rows = [row for row in rows if row["rank"] <= MAX_RANKED or row["incumbent"]]
    incumbent = next((row for row in rows if row["incumbent"] and row["value"] is not None), None)
    first = [row for row in rows if row["rank"] <= RANKED or row["incumbent"]]
    others = [row for row in rows if row not in first]
    charts = {"expert": CHARTED_EXPERTS, "action": COLOURS} if about.experts else {"action": COLOURS}
    return {
        "about": about,
        "noun": noun,
        "measure": "loss" if board.in_losses else "reward",
        "verdict": board.verdict,
        "figure": Figures.suited_to([row["value"] for row in rows], bounds[1] - bounds[0]),
        "tables": [(part, axis_for(part, incumbent, bounds)) for part in (first, others) if part],
        "unranked": len(board.rows) - len(rows),
        "running": running,
        "shares": shares,
        "busiest": max(shares, key=shares.__getitem__) if any(shares.values()) else None,
        "incumbent": incumbent,
        "timeline": timeline,
        "earned": timeline and earnings(about, timeline, incumbent, board.in_losses),
        "traffic": {kind: timeline.bands(f"{kind}s", most) for kind, most in charts.items()}
        if timeline
        else {},
    }


def ranked(about: BanditResponse, board: LeaderboardResponse, incumbent: str | None) -> list[dict[str, Any]]:
    """The safest first. By its estimate, an expert whose own advice is seldom played can look far too good."""
    low, high = about.settings["bounds"]
    names = {str(name) for name in about.experts or about.actions}
    retired = set(map(str, about.retired_experts if about.experts else about.retired_actions))
    rows: list[dict[str, Any]] = [dict(row) for row in board.rows]
    for row in rows:
        name = row["name"] = spelling(row["expert"], names)
        row["chosen"] = board.verdict.expert is not None and name == str(board.verdict.expert)
        row["retired"], row["incumbent"] = name in retired, name == incumbent
        row["rough"] = row["upper"] - row["lower"] > ROUGH * (high - low)
    rows.sort(key=itemgetter("chosen"), reverse=True)
    return [row | {"rank": rank} for rank, row in enumerate(rows, 1)]


def spelling(name: Any, names: set[str]) -> str:
    """A frame's column turns 1 into 1.0 when another name is 1.5."""
    return str(name) if str(name) in names else str(name).removesuffix(".0")


def axis_for(
    rows: list[dict[str, Any]], incumbent: dict[str, Any] | None, bounds: tuple[float, float]
) -> Axis:
    ends = [row[key] for row in rows if row["value"] is not None for key in ("lower", "value", "upper")]
    return Axis.around([*ends, incumbent["value"] if incumbent else None], bounds)
