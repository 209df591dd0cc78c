"""`Bandit(..., store=URL, name=...)`: the same calls, each on disk before it returns."""

import math
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from hedgerow.bandit.bandit import Bandit
from hedgerow.bandit.ids import require_several
from hedgerow.core.types import Decision, DecisionId, Decisions, Receipt
from hedgerow.data.request_frames import by_position
from hedgerow.errors import InputError
from hedgerow.store.database import Database, Location
from hedgerow.store.events import Called, decode, encode
from hedgerow.store.keeper import Keeper

Method = TypeVar("Method", bound=Callable[..., Any])


def journalled(method: Method) -> Method:
    """A method of `Bandit` that the journal records by its name and arguments."""

    @wraps(method)
    def call(self: "DurableBandit", *arguments: Any, **keywords: Any) -> None:
        try:
            event = decode(encode(Called(method.__name__, list(arguments), keywords)), Called)
        except (TypeError, OverflowError, UnicodeEncodeError) as error:
            raise InputError(f"{method.__name__}: {error}") from None
        with self._keeper.transaction() as transaction:
            transaction.record(event)

    return cast(Method, call)


def resaved(method: Method) -> Method:
    """A method of `Bandit` whose arguments cannot be stored: the journal records the state that it leaves."""

    @wraps(method)
    def call(self: "DurableBandit", *arguments: Any, **keywords: Any) -> Any:
        with self._keeper.transaction() as transaction:
            return transaction.resave(lambda bandit: method(bandit, *arguments, **keywords))

    return cast(Method, call)


def current(method: Any) -> Any:
    """A method or property of `Bandit` that only reads, and first catches up with the store."""
    if isinstance(method, property):
        return property(current(method.fget))

    @wraps(method)
    def call(self: "DurableBandit", *arguments: Any, **keywords: Any) -> Any:
        with self._keeper.transaction() as transaction:
            return method(transaction.replica.bandit, *arguments, **keywords)

    return call


class DurableBandit(Bandit):
    """A `Bandit` whose state is in a store, which other threads, processes and hosts may share."""

    def __init__(
        self,
        actions: Any,
        experts: Any = None,
        algorithm: Any = None,
        seed: int | None = None,
        *,
        store: Location,
        name: str | None = None,
        clock: Callable[[], float] | None = None,
        **settings: Any,
    ) -> None:
        if name is None:
            raise InputError("a stored bandit needs a name=")
        fresh = Bandit(actions, experts, algorithm, seed, **settings)
        self._keeper = Keeper(Database(store), name, clock)
        self._keeper.establish(fresh, any_seed=seed is None)

    @classmethod
    def existing(cls, store: Location, name: str, clock: Callable[[], float] | None = None) -> Self:
        self = object.__new__(cls)
        self._keeper = Keeper(Database(store, create=False), name, clock)
        self._keeper.load()
        return self

    def choose(self, advice: Any = None, *, eligible: Any = None, id: DecisionId | None = None) -> Decision:
        with self._keeper.transaction() as transaction:
            return transaction.decide_one(advice, eligible, id)

    def choose_many(self, advice: Any, *, eligible: Any = None, ids: Any = None) -> Decisions:
        with self._keeper.transaction() as transaction:
            return transaction.decide(advice, by_position(eligible), by_position(ids))

    def update(self, id: DecisionId, reward: float | None = None, *, loss: float | None = None) -> Receipt:
        with self._keeper.transaction() as transaction:
            scaled = transaction.replica.bandit.settings.loss(reward, loss)
            return transaction.settle_one(id, scaled, loss is not None)

    def update_many(
        self, ids: Iterable[DecisionId], rewards: ArrayLike | None = None, *, losses: ArrayLike | None = None
    ) -> list[Receipt]:
        require_several(ids)
        listed = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
        with self._keeper.transaction() as transaction:
            scaled = transaction.replica.bandit.settings.losses(rewards, losses, len(listed))
            return transaction.settle(listed, scaled, losses is not None)

    def cancel(self, id: DecisionId) -> Receipt:
        with self._keeper.transaction() as transaction:
            return transaction.settle_one(id, math.nan)

    add_expert = journalled(Bandit.add_expert)
    retire_expert = journalled(Bandit.retire_expert)
    add_action = journalled(Bandit.add_action)
    retire_action = journalled(Bandit.retire_action)
    set_floor = journalled(Bandit.set_floor)
    set_explore = journalled(Bandit.set_explore)
    warm_start = resaved(Bandit.warm_start)

    actions = current(Bandit.actions)
    experts = current(Bandit.experts)
    weights = current(Bandit.weights)
    counts = current(Bandit.counts)
    leaderboard = current(Bandit.leaderboard)
    verdict = current(Bandit.verdict)
    save = current(Bandit.save)

    algorithm = current(property(lambda bandit: bandit.algorithm))
    seed = current(property(lambda bandit: bandit.seed))
    settings = current(property(lambda bandit: bandit.settings))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is another handle on the same stored bandit."""
        keeper = self._keeper
        url = keeper.database.url.render_as_string(hide_password=False)
        return DurableBandit.existing, (url, keeper.name, keeper.clock)

    def __repr__(self) -> str:
        return f"<Bandit {self._keeper.name!r} in {self._keeper.database.label}>"
