"""The verbs that ask for decisions, and serve the fallback if the service fails."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hedgerow import checks
from hedgerow.client.base import BaseClient
from hedgerow.client.bodies import column, listed, new_id
from hedgerow.client.exchange import OUTAGE, Exchange, deadline_in
from hedgerow.client.fallback import PREFIX, Fallback, is_marked
from hedgerow.client.members import is_frame, is_positions
from hedgerow.client.transport import T
from hedgerow.core.types import Decision, DecisionId, Decisions, FallbackDecisions
from hedgerow.data.request_frames import plain_row
from hedgerow.errors import InputError, ServiceError
from hedgerow.protocol import messages as m


class ChoosingVerbs(BaseClient):
    async def choose(
        self, advice: Any = None, *, eligible: Any = None, id: DecisionId | None = None
    ) -> Decision:
        """Choose an action.

        Args:
            advice: The experts' advice, in any form that `Bandit.choose` accepts.
            eligible: The actions that may be chosen. The default is all of them.
            id: Your own id for the decision. Repeating a request with the same id returns the same decision.
                By default the client makes one up.

        Returns:
            The decision's id, its action, and the probability with which that action was chosen. If the
            client's fallback was served instead, the decision's `fallback` is True.

        Raises:
            ConflictError: The id was used for a different request.
            InputError: The advice, the eligible actions or the id is invalid.
        """
        deadline, eligible = deadline_in(self._deadline), reusable(eligible)
        try:
            body = await self._decision_body(advice, eligible, id, deadline)
            return await self._decide(
                Exchange("POST", "/decisions", body, Decision, deadline=deadline), [body]
            )
        except OUTAGE:
            if not self._fallback:
                raise
            return self._fall_back(self._fallback, [advice], [eligible], [id])[0]

    async def choose_many(
        self, advice: Any, *, eligible: Any = None, ids: Sequence[DecisionId] | None = None
    ) -> Decisions:
        """Make a batch of decisions in one request. Either all of them are made, or none.

        Args:
            advice: The advice for each decision, as a list, an array or a frame. For a bandit without experts
                it is the number of decisions.
            eligible: The eligible actions for each decision.
            ids: Your own id for each decision.

        Returns:
            The ids, actions and probabilities, as arrays. Either every decision is a fallback, or none is.

        Raises:
            ConflictError: An id was used for a different request.
            InputError: A row is invalid, the arguments differ in length, or the batch is too large.
        """
        deadline, rows = deadline_in(self._deadline), None
        if is_frame(advice):
            count = len(advice)
        elif np.iterable(advice):
            count = len(rows := listed("a batch of advice", advice))
        else:
            rows = [None] * (count := checks.whole("the number of decisions", advice, 0, 10**6))
        eligible, ids = list(map(reusable, column("eligible", eligible, count))), column("ids", ids, count)
        try:
            rows = await self._members.rows(advice, deadline) if rows is None else rows
            bodies = [
                await self._decision_body(*row, deadline) for row in zip(rows, eligible, ids, strict=True)
            ]
            request = "POST", "/batch/decisions", {"decisions": bodies}, m.DecisionBatchResponse
            made = await self._decide(Exchange(*request, deadline=deadline), bodies)
            return Decisions(*as_arrays(made.decisions))
        except OUTAGE:
            if not self._fallback:
                raise
            rows = await self._members.rows_offline(advice) if rows is None else rows
            return FallbackDecisions(*as_arrays(self._fall_back(self._fallback, rows, eligible, ids)))

    async def _decision_body(
        self, advice: Any, eligible: Any, id: DecisionId | None, deadline: float | None
    ) -> dict[str, Any]:
        if id is not None and is_marked(id):
            raise InputError(f"an id must not start with {PREFIX!r}, which marks a fallback")
        body: dict[str, Any] = {"id": new_id() if id is None else id}
        if isinstance(advice, np.ndarray) and advice.ndim == 1 and advice.dtype.kind == "f":
            raise InputError("an array of advice must be integers [N] or probabilities [N, K]")
        if self._fallback and eligible is not None:
            await self._members.prepare_for(eligible, deadline)
        for key, given in ("advice", plain_row(advice)), ("eligible", eligible):
            if given is not None:
                body[key] = await self._members.with_names(given, deadline) if is_positions(given) else given
        return body

    async def _decide(self, exchange: Exchange[T], bodies: list[dict[str, Any]]) -> T:
        """Send a request for decisions, and withdraw them if the caller does not receive them."""
        if self._deadline is None and not self._transport.is_cancellable:
            return await self._transport.send(exchange)
        ids = [body["id"] for body in bodies]
        self._outbox.resume()
        self._refuse_fallbacks(ids)
        try:
            made = await self._breaker.send(exchange)
            # Another call with the same id may have fallen back in the meantime.
            self._refuse_fallbacks(ids)
        except (InputError, GeneratorExit):
            raise
        except BaseException:
            if exchange.may_have_arrived:
                self._outbox.withdraw(ids)
            raise
        self._outbox.reclaim(ids)
        return made

    def _refuse_fallbacks(self, ids: list[Any]) -> None:
        """Make a repeated request fall back again, because the id's reward may belong to the first answer."""
        if self._fallback and any(map(self._fallback.was_served, ids)):
            raise ServiceError("a fallback was already served for this id")

    def _fall_back(
        self, fallback: Fallback, rows: Sequence[Any], eligible: Sequence[Any], ids: Sequence[Any]
    ) -> list[Decision]:
        made: list[Decision] = [
            fallback.decide(*row, self._members.actions) for row in zip(rows, eligible, ids, strict=True)
        ]
        for id in ids:
            if id is not None:
                fallback.remember(id)
        return made


def reusable(eligible: Any) -> Any:
    """Return an iterator as a list, because a fallback reads it a second time."""
    return list(eligible) if eligible is not None and isinstance(eligible, Iterator) else eligible


def as_arrays(made: list[Decision]) -> list[Any]:
    types = {"id": object, "action": object, "probability": np.float64}
    return [np.array([getattr(one, key) for one in made], types[key]) for key in types]
