"""What `/` shows: one bandit, a list of them, or how to make the first."""

import asyncio
import math
from functools import partial

from msgspec import UNSET, Struct

from hedgerow.errors import HedgerowError
from hedgerow.protocol.messages import BanditResponse, LeaderboardQuery, LeaderboardResponse
from hedgerow.protocol.statuses import status_of
from hedgerow.service import work
from hedgerow.service.dashboard.page import render
from hedgerow.service.dashboard.view_model import build
from hedgerow.service.registry import Registry
from hedgerow.service.routing import Call, Page, route
from hedgerow.store.transaction import Transaction

LISTED = 12  # bandits on a page


class View(Struct):
    bandit: str = ""
    incumbent: str = ""
    find: str = ""
    page: int = 1


@route("GET", "/")
async def dashboard(call: Call, query: View) -> Page:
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
    desk = await registry.desk(name)
    about, board, history = await desk.call(lambda t: (*look(t, incumbent), work.history(t)))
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
            about, board = await (await registry.desk(name)).call(partial(look, incumbent=""))
        except HedgerowError as error:  # a damaged bandit hides no other
            return {"name": name, "error": str(error)}
        return {"name": name, "error": None, "counts": about.counts, "verdict": board.verdict}

    cards = await asyncio.gather(*map(card, shown))
    return render(
        "list.html",
        cards=cards,
        total=len(names),
        searchable=len(names) > LISTED,
        find=query.find,
        page=page,
        pages=pages,
    )


def look(transaction: Transaction, incumbent: str) -> tuple[BanditResponse, LeaderboardResponse]:
    return work.describe(transaction), work.judge(transaction, LeaderboardQuery(incumbent=incumbent or UNSET))
