"""The verbs that ask what a bandit has learned."""

from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlencode

import msgspec
import numpy as np
from numpy.typing import NDArray

from hedgerow.client.base import BaseClient
from hedgerow.client.bodies import decision_path
from hedgerow.core.types import Counts, DecisionId, Name
from hedgerow.errors import InputError
from hedgerow.protocol import messages as m
from hedgerow.verdict.result import NO_INCUMBENT, Amount, Lift, Verdict

if TYPE_CHECKING:
    import polars as pl


class ReadingVerbs(BaseClient):
    async def leaderboard(
        self, *, incumbent: Name | None = None, confidence: float | None = None
    ) -> "pl.DataFrame":
        """Return each expert's estimated value with its confidence interval.

        Args:
            incumbent: The expert to show differences from. The default is the bandit's own setting.
            confidence: The confidence level of the intervals. The default is the bandit's own setting.

        Returns:
            A frame with a row for each expert, best first, and the columns of `Bandit.leaderboard`.

        Raises:
            InputError: There is no such expert, or the confidence is out of range.
        """
        board = await self._leaderboard(incumbent=incumbent, confidence=confidence)
        return await self._transport.compute(as_frame, board.rows)

    async def verdict(self, *, tolerance: Amount | None = None, confidence: float | None = None) -> Verdict:
        """Say which expert is best or good enough, or why that cannot be told yet.

        Args:
            tolerance: How far short of the best is good enough. The default is the bandit's own setting.
            confidence: The confidence level of the verdict. The default is the bandit's own setting.

        Returns:
            The verdict so far.

        Raises:
            InputError: An argument is out of range.
        """
        return (await self._leaderboard(tolerance=tolerance, confidence=confidence)).verdict

    async def lift(self, incumbent: Name | None = None, *, confidence: float | None = None) -> Lift:
        """Estimate what the traffic has earned over following the incumbent.

        Args:
            incumbent: The expert to compare with. The default is the bandit's own setting.
            confidence: The confidence level of the interval. The default is the bandit's own setting.

        Returns:
            The gain for each decision, with an interval, and in total.

        Raises:
            InputError: There is no incumbent, or an argument is invalid.
        """
        if lift := (await self._leaderboard(incumbent=incumbent, confidence=confidence)).lift:
            return lift
        raise InputError(NO_INCUMBENT)

    async def fetch(self, id: DecisionId) -> dict[str, Any]:
        """Look up a decision and what became of it.

        Args:
            id: The decision's id.

        Returns:
            A dict with the keys "id", "action", "probability", "time", "status" and "reward".

        Raises:
            UnknownDecisionError: No decision has this id, or it has been pruned.
        """
        return msgspec.structs.asdict(await self._send(m.DecisionRecord, "GET", decision_path(id)))

    @property
    async def actions(self) -> list[Name]:
        """The actions' names, in the order that arrays use. Retired actions keep their positions."""
        return (await self._members.refresh()).actions

    @property
    async def experts(self) -> list[Name] | None:
        """The experts' names, in the order that arrays use, or None if the bandit has no experts."""
        return (await self._members.refresh()).experts

    @property
    async def weights(self) -> NDArray[np.float64]:
        """The learner's distribution over the experts, or over the actions if there are no experts."""
        return np.array((await self._members.refresh()).weights)

    @property
    async def counts(self) -> Counts:
        """The counts of `Bandit.counts`, plus "unknown" and "invalid" for the rewards that were refused."""
        return cast(Counts, (await self._members.refresh()).counts)

    async def _leaderboard(self, **query: Any) -> m.LeaderboardResponse:
        given = {name: value for name, value in query.items() if value is not None}
        return await self._send(m.LeaderboardResponse, "GET", f"/leaderboard?{urlencode(given)}")


def as_frame(rows: list[dict[str, Any]]) -> "pl.DataFrame":
    # It is imported late, since a client may never need it.
    import polars as pl

    return pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})
