"""What the routes do inside a transaction: each turns a message into a call on the state, and back."""

import hashlib
import math
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import numpy as np
import polars as pl

from hedgerow.algorithms import DEFAULT, lookup
from hedgerow.core import changes, configuring
from hedgerow.core.names import NameIndex
from hedgerow.core.requests import Cancellation, Outcome, OutcomeBatch, Request, RequestBatch
from hedgerow.core.serialization import definition
from hedgerow.core.state import BanditState
from hedgerow.core.types import Decision, Receipt
from hedgerow.core.warm_start import warm_start as learn_log
from hedgerow.errors import InputError, UnknownDecisionError
from hedgerow.kernels.ledger import STATUS_NAMES
from hedgerow.protocol import limits
from hedgerow.protocol import messages as m
from hedgerow.store.commits import WarmStartAnswered
from hedgerow.store.replica import Replica
from hedgerow.store.sharing import Parsed


def new_state(body: m.CreateRequest) -> BanditState:
    given = stated(body)
    algorithm = lookup(DEFAULT if body.algorithm is None else body.algorithm)
    try:
        given["algorithm"] = algorithm(**given.pop("algorithm_settings"))
    except TypeError as error:
        raise InputError(f"algorithm_settings: {error}") from None
    weighed = spellings(NameIndex("expert", body.experts or body.actions))
    for shares in ("priors", "floors"):
        given[shares] = given[shares] and rekeyed(given[shares], weighed)
    return changes.new_state(**given)


def decide(replica: Replica, requests: list[Request]) -> list[Decision]:
    return list(replica.state.decide_many(batch_of(replica.state, requests)))


def parse(state: BanditState, requests: list[Request], outcomes: list[Outcome]) -> Parsed:
    """Do the checks of `decide` and `record`, for a commit that takes no lock."""
    reported = state.parse_outcomes(OutcomeBatch.of(outcomes)) if outcomes else None
    return state.parse_requests(batch_of(state, requests)) if requests else None, reported


def batch_of(state: BanditState, requests: list[Request]) -> RequestBatch:
    batch = RequestBatch.of(requests)
    if len(requests) * cells(state, batch.advice) > limits.CELLS:
        raise InputError(f"a request holds at most {limits.CELLS:,} numbers of advice; send smaller batches")
    if state.experts and (state.experts.has_numbers or state.actions.has_numbers):
        keys = spellings(state.experts), spellings(state.actions)
        batch = batch._replace(advice=[with_numbers(row, *keys) for row in batch.advice])
    return batch


def record(replica: Replica, outcomes: list[Outcome]) -> list[Receipt]:
    return replica.state.record_many(OutcomeBatch.of(outcomes))


def cancel(replica: Replica, id: str) -> m.RewardResponse:
    return m.RewardResponse(id, replica.state.record(Cancellation(id)))


def change(replica: Replica, function: Callable[..., None], body: m.MemberRequest) -> m.BanditResponse:
    """Call a function of `hedgerow.core.changes` with a message's fields."""
    state = replica.state
    grown: dict[Any, Any] = {changes.add_expert: state.experts, changes.add_action: state.actions}
    members = grown.get(function)
    if members and len(members) >= limits.MEMBERS and body.name not in members.positions:
        raise InputError(f"a bandit in the service has at most {limits.MEMBERS:,} {members.kind}s")
    function(state, **stated(body))
    return describe(replica)


def configure(replica: Replica, body: m.ConfigureRequest) -> m.BanditResponse:
    floors = body.floors and rekeyed(body.floors, spellings(replica.state.weighed))
    configuring.configure(replica.state, **stated(body) | {"floors": floors})
    return describe(replica)


def warm_start(replica: Replica, body: m.WarmStartRequest) -> dict[str, int]:
    """Learn a log. The request's digest serves as its id, so repeating it is safe."""
    digest = hashlib.blake2b(msgspec.json.encode(body, order="sorted"), digest_size=16).hexdigest()
    if digest not in (answers := replica.metadata.warmed):
        given = stated(body) | {"log": table_of(body.log)}
        if isinstance(body.policies, dict):
            given["policies"] = rekeyed(body.policies, spellings(replica.state.weighed))
        replica.allow_long_work()
        replica.record(WarmStartAnswered(digest, learn_log(replica.state, **given)))
    return answers[digest]


def table_of(columns: dict[str, list[Any]]) -> pl.DataFrame:
    """Return the columns as text, like a CSV file's, since a column of JSON may mix types."""
    if len(set(map(len, columns.values()))) != 1:
        raise InputError("the log needs columns, all of one length")
    text = {name: [None if cell is None else str(cell) for cell in cells] for name, cells in columns.items()}
    return pl.DataFrame(text, dict.fromkeys(columns, pl.String))


def fetch(replica: Replica, id: str) -> m.DecisionRecord:
    state = replica.state
    records = state.records.fetch(np.array([state.ids.number(id, state.decisions)]))
    time, action, probability, status, _ = records.item()
    if action < 0:
        raise UnknownDecisionError(f"the decision {id!r} has been pruned")
    name, reward = state.actions.names[action], state.settings.rewards(records["loss"]).item()
    known = None if math.isnan(reward) else reward
    return m.DecisionRecord(id, name, probability, time, STATUS_NAMES[status], known)


def describe(replica: Replica) -> m.BanditResponse:
    state, settings = replica.state, definition(replica.state)
    del settings["seed"]  # It would let a caller foresee the draws.
    return m.BanditResponse(
        name=replica.name,
        actions=settings.pop("actions"),
        experts=settings.pop("experts"),
        retired_actions=retired(state.actions),
        retired_experts=retired(state.experts),
        algorithm=settings.pop("algorithm"),
        settings=settings,
        weights=state.weights().tolist(),
        counts=replica.counts(),
    )


def leaderboard(replica: Replica, query: m.LeaderboardQuery) -> m.LeaderboardResponse:
    state, asked = replica.state, stated(query)
    name, board = asked.get("incumbent") or None, state.leaderboard(asked.get("confidence"))
    incumbent = state.incumbent(name and spellings(state.weighed).get(name, name))
    verdict = board.verdict(asked.get("tolerance", state.settings.tolerance), incumbent)
    lift = None if incumbent is None else board.lift(incumbent)
    return m.LeaderboardResponse(board.table(incumbent).to_dicts(), verdict, lift, state.in_losses)


def history(replica: Replica) -> dict[str, Any]:
    return replica.metadata.traffic.series(replica.state)


def stated(message: msgspec.Struct) -> dict[str, Any]:
    """Return the fields of a message that its sender did not leave to the bandit's own settings."""
    return {name: it for name, it in msgspec.structs.asdict(message).items() if it is not msgspec.UNSET}


def cells(state: BanditState, advice: list[Any]) -> int:
    """Return how many numbers a row takes. One distribution in a batch makes a table of every row."""
    experts, actions = len(state.experts or ()), len(state.actions)
    if len(advice) * experts * actions > limits.CELLS:
        for row in advice:
            if {dict, list} & set(map(type, row.values() if isinstance(row, dict) else row or ())):
                return experts * actions
    return experts + actions


def spellings(members: NameIndex) -> dict[str, Any]:
    """Return the names that are numbers, by their spelling, because the keys of JSON are text."""
    return {str(name): name for name in members.names if str(name) not in members.positions}


def rekeyed(mapping: Mapping[str, Any], names: dict[str, Any]) -> dict[Any, Any]:
    return {names.get(key, key): value for key, value in mapping.items()}


def with_numbers(advice: Any, experts: dict[str, Any], actions: dict[str, Any]) -> Any:
    """Return one row of advice, with each key that spells a number replaced by that number."""
    if isinstance(advice, dict):
        opinions = with_numbers(list(advice.values()), {}, actions)
        return dict(zip(rekeyed(advice, experts), opinions, strict=True))
    return advice and [rekeyed(opinion, actions) if type(opinion) is dict else opinion for opinion in advice]


def retired(members: NameIndex | None) -> list[Any]:
    return [] if members is None else members.array[members.retired].tolist()
