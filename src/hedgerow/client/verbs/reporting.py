"""The verbs that report what became of decisions. With a fallback, an outage makes none of them raise."""

from collections.abc import Iterable
from typing import Any

from hedgerow.client.base import BaseClient
from hedgerow.client.bodies import check_report, checked_id, column, decision_path, listed, reward_body
from hedgerow.client.exchange import OUTAGE, Exchange, deadline_in
from hedgerow.client.fallback import ClientReceipt, is_marked
from hedgerow.client.transport import T
from hedgerow.core.types import DecisionId, Receipt
from hedgerow.errors import InputError, UnknownDecisionError
from hedgerow.protocol import messages as m


class ReportingVerbs(BaseClient):
    async def update(
        self, id: DecisionId, reward: float | None = None, *, loss: float | None = None
    ) -> Receipt | ClientReceipt:
        """Report a decision's reward or loss. Only the first report counts.

        Args:
            id: The decision's id.
            reward: The outcome, where higher is better.
            loss: The outcome, where lower is better. Give exactly one of `reward` and `loss`.

        Returns:
            The receipt. It is "duplicate" if the client had to repeat a report whose response was lost.
            It is a `ClientReceipt` if the decision was a fallback, or if the client failed open.

        Raises:
            UnknownDecisionError: No decision has this id, and the client has no fallback.
            InputError: The outcome is missing or outside the bandit's bounds.
        """
        body, deadline = reward_body(id, reward, loss), deadline_in(self._deadline)
        if self._was_not_served(id):
            check_report(body)
            return ClientReceipt.FALLBACK
        try:
            return (await self._report(m.RewardResponse, "POST", "/rewards", body, deadline)).status
        except (*OUTAGE, UnknownDecisionError) as error:
            if not self._fallback:
                raise
            return ClientReceipt.UNKNOWN if isinstance(error, UnknownDecisionError) else self._queue([body])

    async def cancel(self, id: DecisionId) -> Receipt | ClientReceipt:
        """Withdraw a decision that was never shown, so that it is discarded instead of defaulted.

        Args:
            id: The decision's id.

        Returns:
            The receipt, as for `update`.

        Raises:
            UnknownDecisionError: No decision has this id, and the client has no fallback.
        """
        path, deadline = decision_path(id), deadline_in(self._deadline)
        if self._is_fallback(id):
            return ClientReceipt.FALLBACK
        try:
            return (await self._report(m.RewardResponse, "DELETE", path, None, deadline)).status
        except (*OUTAGE, UnknownDecisionError) as error:
            if not self._fallback:
                raise
            if isinstance(error, UnknownDecisionError):
                return ClientReceipt.UNKNOWN
            return ClientReceipt.QUEUED if self._outbox.withdraw([checked_id(id)]) else ClientReceipt.DROPPED

    async def update_many(
        self, ids: Iterable[DecisionId], rewards: Any = None, *, losses: Any = None
    ) -> list[Receipt | ClientReceipt]:
        """Report a batch of rewards or losses in one request. One bad row refuses the whole batch.

        Args:
            ids: The decisions' ids.
            rewards: A reward for each id.
            losses: A loss for each id. Give exactly one of `rewards` and `losses`.

        Returns:
            A receipt for each id.

        Raises:
            UnknownDecisionError: An id matches no decision, and the client has no fallback.
            InputError: An outcome is invalid, the arguments differ in length, or the batch is too large.
        """
        count, deadline = len(ids := listed("ids", ids)), deadline_in(self._deadline)
        bodies = list(
            map(reward_body, ids, column("rewards", rewards, count), column("losses", losses, count))
        )
        receipts: list[Receipt | ClientReceipt] = [ClientReceipt.FALLBACK] * count
        rows = []
        for row, body in enumerate(bodies):
            if self._was_not_served(body["id"]):
                check_report(body)
            else:
                rows.append(row)
        # An empty batch is sent too, so that a missing bandit is noticed.
        while rows or not count:
            batch = [bodies[row] for row in rows]
            try:
                answers = await self._report_many(batch, deadline)
            except InputError as error:
                if error.row is None:
                    raise
                # The service counts only the rows that it was sent.
                error.row = rows.pop(error.row)
                if not (self._fallback and isinstance(error, UnknownDecisionError)):
                    raise
                receipts[error.row] = ClientReceipt.UNKNOWN
            else:
                for row, answer in zip(rows, answers, strict=True):
                    receipts[row] = answer
                break
        return receipts

    def _is_fallback(self, id: Any) -> bool:
        return is_marked(id) or (self._fallback is not None and self._fallback.was_served(id))

    def _was_not_served(self, id: Any) -> bool:
        """Return whether a reward for this id was earned by something other than the service's action."""
        return self._is_fallback(id) or self._outbox.is_withdrawing(id)

    async def _report(self, returns: type[T], method: str, path: str, body: Any, deadline: float | None) -> T:
        self._outbox.resume()
        return await self._breaker.send(Exchange(method, path, body, returns, deadline=deadline))

    async def _report_many(
        self, batch: list[dict[str, Any]], deadline: float | None
    ) -> Iterable[Receipt | ClientReceipt]:
        request = m.RewardBatchResponse, "POST", "/batch/rewards", {"rewards": batch}
        try:
            return (await self._report(*request, deadline)).statuses
        except OUTAGE:
            if not self._fallback:
                raise
            return [self._queue(batch)] * len(batch)

    def _queue(self, bodies: list[dict[str, Any]]) -> ClientReceipt:
        for body in bodies:
            check_report(body)
        return ClientReceipt.QUEUED if self._outbox.report(bodies) else ClientReceipt.DROPPED
