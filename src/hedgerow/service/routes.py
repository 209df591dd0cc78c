"""Every route. A docstring is the route's summary in the OpenAPI document."""

import asyncio
import math
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from hedgerow.core.types import Decision
from hedgerow.errors import StorageError, UnknownBanditError, UnknownDecisionError
from hedgerow.protocol import messages as m
from hedgerow.service import metrics, openapi, work
from hedgerow.service.routing import ROUTES, Call, Page, route
from hedgerow.store.events import Counted
from hedgerow.store.transaction import one_row

BANDIT = "/bandits/{name}"


@route("GET", "/health", public=True)
async def health(call: Call) -> m.HealthResponse:
    """Whether the server is up. It does not touch the store."""
    failing = sum(desk.failure is not None for desk in call.registry.desks.values())
    return m.HealthResponse("degraded" if failing else "ok", failing)


@route("POST", f"{BANDIT}/decisions")
async def choose(call: Call, body: m.DecisionRequest) -> Decision:
    """Make a decision. The same id with the same request gives the same answer."""
    with one_row():
        decision: Decision = (await (await call.desk()).submit(work.decide, [body]))[0]
    return decision


async def count_refusal(call: Call, error: Exception) -> None:
    kind = "unknown" if isinstance(error, UnknownDecisionError) else "invalid"
    with suppress(UnknownBanditError):
        await (await call.desk()).call(lambda transaction: transaction.record(Counted({kind: 1})))


@route("POST", f"{BANDIT}/rewards", on_refusal=count_refusal)
async def update(call: Call, body: m.RewardRequest) -> m.RewardResponse:
    """Report a reward. Only the first counts: 200 is accepted or duplicate, 409 conflicting and 410 late."""
    with one_row():
        return m.RewardResponse(body.id, (await (await call.desk()).submit(work.settle, [body]))[0])


@route("POST", f"{BANDIT}/batch/decisions")
async def choose_many(call: Call, body: m.DecisionBatchRequest) -> m.DecisionBatchResponse:
    """Make several decisions: all of them, or none."""
    return m.DecisionBatchResponse(await (await call.desk()).submit(work.decide, body.decisions))


@route("POST", f"{BANDIT}/batch/rewards", on_refusal=count_refusal)
async def update_many(call: Call, body: m.RewardBatchRequest) -> m.RewardBatchResponse:
    """Report several rewards. An unknown id or an invalid reward refuses them all."""
    return m.RewardBatchResponse(await (await call.desk()).submit(work.settle, body.rewards))


@route("GET", f"{BANDIT}/decisions/{{id:text}}")
async def fetch(call: Call) -> m.DecisionRecord:
    """A decision, and what became of it."""
    return await (await call.desk()).call(partial(work.fetch, id=call.path["id"]))


@route("DELETE", f"{BANDIT}/decisions/{{id:text}}")
async def cancel(call: Call) -> m.RewardResponse:
    """Withdraw a decision that was never shown. It is answered as a reward is."""
    id = call.path["id"]
    return m.RewardResponse(id, await (await call.desk()).call(lambda t: t.settle_one(id, math.nan)))


@route("PUT", BANDIT)
async def create(call: Call, body: m.CreateRequest) -> m.BanditResponse:
    """Create a bandit, unless it exists. Other settings than it has are a conflict."""
    await call.registry.create(call.path["name"], body)
    return await describe(call)


@route("GET", BANDIT)
async def describe(call: Call) -> m.BanditResponse:
    """A bandit's settings, weights and counts."""
    return await (await call.desk()).call(work.describe)


@route("DELETE", BANDIT)
async def delete(call: Call) -> m.ListResponse:
    """Delete a bandit and all its history."""
    await call.registry.delete(call.path["name"])
    return await listing(call)


@route("GET", f"{BANDIT}/leaderboard")
async def leaderboard(call: Call, query: m.LeaderboardQuery) -> m.LeaderboardResponse:
    """Each expert's value with its interval, and the verdict. Look as often as you like."""
    return await (await call.desk()).call(partial(work.judge, query=query))


@route("GET", f"{BANDIT}/history")
async def history(call: Call) -> m.HistoryResponse:
    """Traffic by expert and by action, and the mean reward, over time."""
    return msgspec.convert(await (await call.desk()).call(work.history), m.HistoryResponse)


@route("POST", f"{BANDIT}/warm-start")
async def warm_start(call: Call, body: m.WarmStartRequest) -> dict[str, int]:
    """Learn from logged decisions. The same request again is answered the same, and not learned again."""
    return await (await call.desk()).call(partial(work.warm_start, body=body))


def changes(path: str, method: str, message: Any, summary: str) -> None:
    """A route that calls a method of `Bandit` with the fields of its body."""

    async def change(call: Call, body: message) -> m.BanditResponse:
        return await (await call.desk()).call(partial(work.change, method=method, body=body))

    change.__name__, change.__doc__ = method, summary
    route("POST", f"{BANDIT}/{path}")(change)


changes("experts", "add_expert", m.ExpertRequest, "Add an expert, or bring a retired one back.")
changes("experts/retire", "retire_expert", m.MemberRequest, "Ignore an expert's advice from now on.")
changes("actions", "add_action", m.MemberRequest, "Add an action, or bring a retired one back.")
changes("actions/retire", "retire_action", m.MemberRequest, "Never play an action again.")
changes("floors", "set_floor", m.FloorRequest, "Reserve a share of the traffic for an expert.")
changes(
    "explore", "set_explore", m.ExploreRequest, "Change the share of the traffic spent on reaching a verdict."
)


@route("GET", "/bandits")
async def listing(call: Call) -> m.ListResponse:
    """The names of the bandits."""
    return m.ListResponse(await call.registry.names())


@route("GET", "/metrics")
async def scrape(call: Call) -> Page:
    """Counters and timings for Prometheus."""
    with suppress(StorageError):
        await call.registry.names()
    desks = dict(call.registry.desks)
    found = await asyncio.gather(
        *(desk.call(work.describe) for desk in desks.values()), return_exceptions=True
    )
    bandits = {
        name: it if isinstance(it, m.BanditResponse) else None for name, it in zip(desks, found, strict=True)
    }
    return Page(call.registry.metrics.exposition(bandits), metrics.CONTENT_TYPE)


@route("GET", "/openapi.json")
async def document(call: Call) -> dict[str, Any]:
    """This document."""
    return openapi.document(ROUTES)
