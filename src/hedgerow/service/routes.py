"""Every route. A docstring is the route's summary in the OpenAPI document."""

from contextlib import suppress
from typing import Any

import msgspec

from hedgerow.core import changes
from hedgerow.core.types import Decision
from hedgerow.errors import UnknownBanditError, UnknownDecisionError
from hedgerow.protocol import messages as m
from hedgerow.service import metrics, openapi, operations
from hedgerow.service.routing import ROUTES, Page, RouteContext, route
from hedgerow.store.commits import RefusalsCounted
from hedgerow.store.replica import Replica

BANDIT = "/bandits/{name}"


@route("GET", "/health", public=True)
async def health(call: RouteContext) -> m.HealthResponse:
    """Whether the server is up. It touches the store only to see whether a failure is over."""
    await call.registry.recheck()
    failing = len(call.registry.failing())
    return m.HealthResponse("degraded" if failing else "ok", failing)


@route("POST", f"{BANDIT}/decisions")
async def choose(call: RouteContext, body: m.DecisionRequest) -> Decision:
    """Make a decision. The same id with the same request gives the same answer."""
    decision: Decision = await (await call.batcher()).submit_one(operations.decide, body)
    return decision


async def count_refusal(call: RouteContext, error: Exception) -> None:
    kind = "unknown" if isinstance(error, UnknownDecisionError) else "invalid"
    with suppress(UnknownBanditError):
        await call.run(Replica.record, RefusalsCounted({kind: 1}))


@route("POST", f"{BANDIT}/rewards", on_refusal=count_refusal)
async def update(call: RouteContext, body: m.RewardRequest) -> m.RewardResponse:
    """Report a reward. Only the first counts: 200 is accepted or duplicate, 409 conflicting and 410 late."""
    return m.RewardResponse(body.id, await (await call.batcher()).submit_one(operations.record, body))


@route("POST", f"{BANDIT}/batch/decisions")
async def choose_many(call: RouteContext, body: m.DecisionBatchRequest) -> m.DecisionBatchResponse:
    """Make several decisions: all of them, or none."""
    return m.DecisionBatchResponse(await (await call.batcher()).submit(operations.decide, body.decisions))


@route("POST", f"{BANDIT}/batch/rewards", on_refusal=count_refusal)
async def update_many(call: RouteContext, body: m.RewardBatchRequest) -> m.RewardBatchResponse:
    """Report several rewards. An unknown id or an invalid reward refuses them all."""
    return m.RewardBatchResponse(await (await call.batcher()).submit(operations.record, body.rewards))


@route("GET", f"{BANDIT}/decisions/{{id:text}}")
async def fetch(call: RouteContext) -> m.DecisionRecord:
    """A decision, and what became of it."""
    return await (await call.reader()).read(operations.fetch, call.path["id"])


@route("DELETE", f"{BANDIT}/decisions/{{id:text}}")
async def cancel(call: RouteContext) -> m.RewardResponse:
    """Withdraw a decision that was never shown. It is answered as a reward is."""
    return await call.run(operations.cancel, call.path["id"])


@route("PUT", BANDIT)
async def create(call: RouteContext, body: m.CreateRequest) -> m.BanditResponse:
    """Create a bandit, unless it exists. Other settings than it has are a conflict."""
    await call.registry.create(call.path["name"], body)
    return await describe(call)


@route("GET", BANDIT)
async def describe(call: RouteContext) -> m.BanditResponse:
    """A bandit's settings, weights and counts."""
    return await (await call.reader()).read(operations.describe)


@route("PATCH", BANDIT)
async def configure(call: RouteContext, body: m.ConfigureRequest) -> m.BanditResponse:
    """Change settings, keeping what was learned."""
    return await call.run(operations.configure, body)


@route("DELETE", BANDIT)
async def delete(call: RouteContext) -> m.ListResponse:
    """Delete a bandit and all its history."""
    await call.registry.delete(call.path["name"])
    return await listing(call)


@route("GET", f"{BANDIT}/leaderboard")
async def leaderboard(call: RouteContext, query: m.LeaderboardQuery) -> m.LeaderboardResponse:
    """Each expert's value with its interval, the verdict and the lift. Look as often as you like."""
    return await (await call.reader()).look(operations.leaderboard, query)


@route("GET", f"{BANDIT}/history")
async def history(call: RouteContext) -> m.HistoryResponse:
    """Traffic by expert and by action, and the mean reward, over time."""
    return msgspec.convert(await (await call.reader()).read(operations.history), m.HistoryResponse)


@route("POST", f"{BANDIT}/warm-start")
async def warm_start(call: RouteContext, body: m.WarmStartRequest) -> dict[str, int]:
    """Learn from logged decisions. The same request again is answered the same, and not learned again."""
    return await call.run(operations.warm_start, body)


def change_route(path: str, function: Any, message: Any, summary: str) -> None:
    """Add a route that calls a function of `hedgerow.core.changes` with the fields of its body."""

    async def change(call: RouteContext, body: message) -> m.BanditResponse:
        return await call.run(operations.change, function, body)

    change.__name__, change.__doc__ = function.__name__, summary
    route("POST", f"{BANDIT}/{path}")(change)


change_route("experts", changes.add_expert, m.ExpertRequest, "Add an expert, or bring a retired one back.")
change_route("experts/retire", changes.retire_expert, m.MemberRequest, "Ignore an expert's later advice.")
change_route("actions", changes.add_action, m.MemberRequest, "Add an action, or bring a retired one back.")
change_route("actions/retire", changes.retire_action, m.MemberRequest, "Never play an action again.")
change_route("floors", changes.set_floor, m.FloorRequest, "Reserve a share of the traffic for an expert.")
change_route("explore", changes.set_explore, m.ExploreRequest, "Set the share of traffic spent on a verdict.")


@route("GET", "/bandits")
async def listing(call: RouteContext) -> m.ListResponse:
    """The names of the bandits."""
    return m.ListResponse(await call.registry.names())


@route("GET", "/metrics")
async def scrape(call: RouteContext) -> Page:
    """Counters and timings for Prometheus."""
    return Page(await call.registry.scrape(), metrics.CONTENT_TYPE)


@route("GET", "/openapi.json")
async def document(call: RouteContext) -> dict[str, Any]:
    """This document."""
    return openapi.document(ROUTES)
