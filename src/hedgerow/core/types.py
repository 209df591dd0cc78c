"""The values that a bandit gives back, through every interface."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, TypedDict

import msgspec
import numpy as np
from numpy.typing import NDArray

Name = str | int | float
DecisionId = str | int
MAX_ID_LENGTH = 256


class Decision(msgspec.Struct, frozen=True, gc=False):
    """The answer to a request.

    Attributes:
        id: The id under which to report the reward.
        action: The name of the action to play. Actions that were given as a count are named 0, 1, 2 and so on.
        probability: The probability with which that action was drawn.
    """

    id: DecisionId
    action: Any
    probability: float

    @property
    def fallback(self) -> bool:
        """Whether a client served its fallback, because the service failed."""
        return False


class FallbackDecision(Decision, frozen=True, gc=False):
    """A decision that a client made without the service. Its probability is 1, and its reward is not learned."""

    @property
    def fallback(self) -> bool:
        """Whether a client served its fallback, because the service failed."""
        return True


@dataclass(frozen=True, eq=False)
class Decisions:
    """The answers to a batch of requests. Iterating or indexing gives each `Decision`.

    Attributes:
        ids: Each decision's id.
        actions: The name of each decision's action.
        probabilities: The probability with which each action was drawn.
    """

    ids: NDArray[Any]
    actions: NDArray[Any]
    probabilities: NDArray[np.float64]

    _row: ClassVar[type[Decision]] = Decision

    @property
    def fallback(self) -> bool:
        """Whether a client served its fallback for the whole batch, because the service failed."""
        return self._row is FallbackDecision

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Decision]:
        return map(self._row, self.ids.tolist(), self.actions.tolist(), self.probabilities.tolist())

    def __getitem__(self, row: int) -> Decision:
        return self._row(self.ids.item(row), self.actions.item(row), self.probabilities.item(row))


class FallbackDecisions(Decisions):
    """A batch of decisions that a client made without the service."""

    _row = FallbackDecision


class Receipt(StrEnum):
    """The answer to a reward or a cancellation. It is equal to its name in lower case.

    Attributes:
        ACCEPTED: The report is learned. No other kind is.
        DUPLICATE: The same was reported before.
        CONFLICTING: Something else was reported before, and that stands.
        LATE: The decision had stopped waiting.
    """

    ACCEPTED = "accepted"
    DUPLICATE = "duplicate"
    CONFLICTING = "conflicting"
    LATE = "late"

    def __repr__(self) -> str:
        return repr(self.value)


class Counts(TypedDict):
    """What has become of the decisions: decisions = pending + rewarded + defaulted + discarded."""

    decisions: int
    pending: int
    rewarded: int
    defaulted: int
    discarded: int
    cancelled: int  # These are among the discarded.
    evicted: int  # These were defaulted or discarded early, to make room.
    duplicate: int  # The last three count receipts.
    conflicting: int
    late: int
