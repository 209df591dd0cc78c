"""What `/` shows: one bandit, a list of them, or how to make the first."""

import asyncio
import math
from typing import Any

from msgspec import UNSET, Struct

from hedgerow.errors import HedgerowError
from hedgerow.protocol.messages import BanditResponse, LeaderboardQuery, LeaderboardResponse
from hedgerow.protocol.statuses import status_of
from hedgerow.service import operations
from hedgerow.service.dashboard.page import render
from hedgerow.service.dashboard.view_model import build
from hedgerow.service.registry import Registry
from hedgerow.service.routing import Page, RouteContext, route
from hedgerow.store.replica import Replica

LISTED = 12  # A page lists this many bandits.


class View(Struct):
    bandit: str = ""
    incumbent: str = ""
    find: str = ""
    page: int = 1


@route("GET", "/")
async def dashboard(call: RouteContext, query: View) -> Page:
    """The dashboard."""
    registry = call.registry
    try:
        names = await registry.names()
        if query.bandit or len(names) == 1:
            return await show_one(registry, query.bandit or names[0], query.incumbent, len(names) > 1)
        return await show_list(registry, names, query)
    except HedgerowError as error:
        return render("problem.html", status_of(error)[0], message=str(error))


async def show_one(registry: Registry, name: str, incumbent: str, has_siblings: bool) -> Page:
    about, board, history = await (await registry.bandit(name)).reader.look(in_full, incumbent)
    return await registry.in_thread(
        lambda: render("bandit.html", has_siblings=has_siblings, **build(about, board, history, incumbent))
    )


async def show_list(registry: Registry, names: list[str], query: View) -> Page:
    found = [name for name in names if query.find.casefold() in name.casefold()]
    pages = max(math.ceil(len(found) / LISTED), 1)
    page = min(max(query.page, 1), pages)
    shown = found[(page - 1) * LISTED : page * LISTED]

    async def card(name: str) -> dict[str, object]:
        try:
            about, board = await (await registry.bandit(name)).reader.look(summarise, "")
        except HedgerowError as error:  # A damaged bandit hides no other.
            return {"name": name, "error": str(error)}
        return {"name": name, "error": None, "counts": about.counts, "verdict": board.verdict}

    cards = await asyncio.gather(*map(card, shown))
    paging = {"total": len(names), "searchable": len(names) > LISTED, "page": page, "pages": pages}
    return render("list.html", cards=cards, find=query.find, **paging)


def summarise(replica: Replica, incumbent: str) -> tuple[BanditResponse, LeaderboardResponse]:
    query = LeaderboardQuery(incumbent=incumbent or UNSET)
    return operations.describe(replica), operations.leaderboard(replica, query)


def in_full(replica: Replica, incumbent: str) -> tuple[BanditResponse, LeaderboardResponse, dict[str, Any]]:
    return *summarise(replica, incumbent), operations.history(replica)
