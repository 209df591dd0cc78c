"""What the routes do inside a transaction: from messages to the store's calls and back."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np
import polars as pl

from hedgerow.algorithms import DEFAULT, lookup
from hedgerow.bandit.bandit import Bandit
from hedgerow.core.names import NameIndex
from hedgerow.core.parsing import by_row
from hedgerow.core.types import Decision, Receipt
from hedgerow.errors import InputError, UnknownDecisionError
from hedgerow.protocol import limits
from hedgerow.protocol.messages import (
    BanditResponse,
    CreateRequest,
    DecisionRecord,
    DecisionRequest,
    LeaderboardQuery,
    LeaderboardResponse,
    MemberRequest,
    RewardRequest,
    WarmStartRequest,
)
from hedgerow.store.archive import STATUSES, rewards_of
from hedgerow.store.definition import definition
from hedgerow.store.events import Called, Warmed
from hedgerow.store.transaction import Transaction, one_row


def new_bandit(body: CreateRequest) -> Bandit:
    given = stated(body)
    algorithm = lookup(DEFAULT if body.algorithm is None else body.algorithm)
    try:
        given["algorithm"] = algorithm(**given.pop("algorithm_settings"))
    except TypeError as error:
        raise InputError(f"algorithm_settings: {error}") from None
    weighed = spellings(NameIndex("expert", body.experts or body.actions))
    for shares in ("priors", "floors"):
        given[shares] = given[shares] and rekeyed(given[shares], weighed)
    return Bandit(**given)


def decide(transaction: Transaction, asks: list[DecisionRequest]) -> list[Decision]:
    bandit = transaction.replica.bandit
    experts, actions = bandit._experts, bandit._actions
    advice: Any = [ask.advice for ask in asks]
    if len(asks) * cells(bandit, advice) > limits.CELLS:
        raise InputError(f"a request holds at most {limits.CELLS:,} numbers of advice; send smaller batches")
    if experts is None:
        advice = len(by_row(bandit._requests.advice, advice))
    elif experts.has_numbers or actions.has_numbers:
        keys = spellings(experts), spellings(actions)
        advice = [with_numbers(row, *keys) for row in advice]
    eligible, ids = unless_empty(ask.eligible for ask in asks), unless_empty(ask.id for ask in asks)
    return list(transaction.decide(advice, eligible, ids))


def settle(transaction: Transaction, reports: list[RewardRequest]) -> list[Receipt]:
    loss = transaction.replica.bandit.settings.loss
    losses = np.array(by_row(lambda report: loss(report.reward, report.loss), reports), np.float64)
    in_losses = any(report.loss is not None for report in reports)
    return transaction.settle([report.id for report in reports], losses, in_losses)


def change(transaction: Transaction, method: str, body: MemberRequest) -> BanditResponse:
    """Call a method of `Bandit` with a message's fields."""
    bandit = transaction.replica.bandit
    roster = {"add_expert": bandit._experts, "add_action": bandit._actions}.get(method)
    if roster and len(roster) >= limits.MEMBERS and body.name not in roster.positions:
        raise InputError(f"a bandit in the service has at most {limits.MEMBERS:,} {roster.kind}s")
    transaction.record(Called(method, [], msgspec.structs.asdict(body)))
    return describe(transaction)


def warm_start(transaction: Transaction, body: WarmStartRequest) -> dict[str, int]:
    """A request's digest is its id, so that repeating it is safe."""
    digest = hashlib.blake2b(msgspec.json.encode(body, order="sorted"), digest_size=16).hexdigest()
    if digest not in (done := transaction.replica.notes.warmed):
        given = stated(body) | {"log": table_of(body.log)}
        if isinstance(body.policies, dict):
            given["policies"] = rekeyed(body.policies, spellings(transaction.replica.bandit._weighed))
        transaction.record(Warmed(digest, transaction.resave(lambda bandit: bandit.warm_start(**given))))
    return done[digest]


def table_of(columns: dict[str, list[Any]]) -> pl.DataFrame:
    """As text, like a CSV file's, since a column of JSON may mix types."""
    if len(set(map(len, columns.values()))) != 1:
        raise InputError("the log needs columns, all of one length")
    cells = {
        name: [None if cell is None else str(cell) for cell in column] for name, column in columns.items()
    }
    return pl.DataFrame(cells, dict.fromkeys(columns, pl.String))


def fetch(transaction: Transaction, id: str) -> DecisionRecord:
    bandit = transaction.replica.bandit
    with one_row():
        outcomes = transaction.archive.outcomes(transaction.numbers([id]))
    time, action, probability, state, _ = outcomes[0].item()
    if action < 0:
        raise UnknownDecisionError(f"the decision {id!r} has been pruned")
    reward = rewards_of(outcomes, bandit.settings).item()
    name, status = bandit._actions.names[action], STATUSES[state]
    return DecisionRecord(id, name, probability, time, status, None if math.isnan(reward) else reward)


def describe(transaction: Transaction) -> BanditResponse:
    bandit = transaction.replica.bandit
    settings = definition(bandit)
    del settings["seed"]  # it would let a caller foresee the draws
    return BanditResponse(
        name=transaction.journal.name,
        actions=settings.pop("actions"),
        experts=settings.pop("experts"),
        retired_actions=retired(bandit._actions),
        retired_experts=retired(bandit._experts),
        algorithm=settings.pop("algorithm"),
        settings=settings,
        weights=bandit.weights.tolist(),
        counts=transaction.replica.counts,
    )


def judge(transaction: Transaction, query: LeaderboardQuery) -> LeaderboardResponse:
    bandit = transaction.replica.bandit
    asked, weighed = stated(query), bandit._weighed
    incumbent = bandit.settings.incumbent
    if name := asked.get("incumbent"):
        incumbent = weighed.position(spellings(weighed).get(name, name))
    standings = bandit._standings(asked.get("confidence"))
    verdict = standings.verdict(asked.get("tolerance", bandit.settings.tolerance))
    rows, in_losses = (
        standings.leaderboard(incumbent).to_dicts(),
        bool(transaction.replica.tally["in_losses"]),
    )
    return LeaderboardResponse(rows, verdict, in_losses)


def history(transaction: Transaction) -> dict[str, Any]:
    bandit = transaction.replica.bandit
    return transaction.replica.history.series(bandit.actions, bandit.experts or [], bandit.settings)


def stated(message: msgspec.Struct) -> dict[str, Any]:
    return {
        name: value for name, value in msgspec.structs.asdict(message).items() if value is not msgspec.UNSET
    }


def cells(bandit: Bandit, advice: list[Any]) -> int:
    """How many numbers a row takes. One distribution in a batch makes a table of every row."""
    experts, actions = len(bandit._experts or ()), len(bandit._actions)
    if len(advice) * experts * actions > limits.CELLS:
        for row in advice:
            if {dict, list} & set(map(type, row.values() if isinstance(row, dict) else row or ())):
                return experts * actions
    return experts + actions


def spellings(roster: NameIndex) -> dict[str, Any]:
    """JSON's keys are text, so a name that is a number arrives as its spelling."""
    return {str(name): name for name in roster.names if str(name) not in roster.positions}


def rekeyed(mapping: Mapping[str, Any], names: dict[str, Any]) -> dict[Any, Any]:
    return {names.get(key, key): value for key, value in mapping.items()}


def with_numbers(advice: Any, experts: dict[str, Any], actions: dict[str, Any]) -> Any:
    if isinstance(advice, dict):
        return dict(
            zip(rekeyed(advice, experts), with_numbers(list(advice.values()), {}, actions), strict=True)
        )
    return advice and [rekeyed(opinion, actions) if type(opinion) is dict else opinion for opinion in advice]


def unless_empty(values: Iterable[Any]) -> list[Any] | None:
    listed = list(values)
    return None if listed.count(None) == len(listed) else listed


def retired(roster: NameIndex | None) -> list[Any]:
    return [] if roster is None else roster.array[roster.retired].tolist()
