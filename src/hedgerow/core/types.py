"""What a `Bandit` hands back."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypedDict

import msgspec
import numpy as np
from numpy.typing import NDArray

Name = str | int | float
DecisionId = str | int


class Decision(msgspec.Struct, frozen=True, gc=False):
    id: DecisionId
    action: Any  # its name, which is its position when actions were given as a count
    probability: float


@dataclass(frozen=True, eq=False)
class Decisions:
    """A batch, as arrays. Iterating or indexing gives each `Decision`."""

    ids: NDArray[Any]
    actions: NDArray[Any]
    probabilities: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Decision]:
        return map(Decision, self.ids.tolist(), self.actions.tolist(), self.probabilities.tolist())

    def __getitem__(self, row: int) -> Decision:
        return Decision(self.ids.item(row), self.actions.item(row), self.probabilities.item(row))


class Receipt(StrEnum):
    """The answer to a reward or a cancellation. Only an accepted one is learned."""

    ACCEPTED = "accepted"
    DUPLICATE = "duplicate"  # the same was said before
    CONFLICTING = "conflicting"  # something else was said before, and it stands
    LATE = "late"  # the decision had stopped waiting

    def __repr__(self) -> str:
        return repr(self.value)


class Counts(TypedDict):
    """decisions = pending + rewarded + defaulted + discarded."""

    decisions: int
    pending: int
    rewarded: int
    defaulted: int
    discarded: int
    cancelled: int  # of the discarded
    evicted: int  # of the defaulted or discarded: closed early to make room
    duplicate: int  # these three count receipts
    conflicting: int
    late: int
