"""The requests and outcomes that go into a bandit, through every interface."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec


class Request(msgspec.Struct, gc=False):
    """A request for one decision, as its caller gave it. `Bandit.choose` describes the fields."""

    advice: Any = None
    eligible: Any = None
    id: Any = None


class RequestBatch(NamedTuple):
    """Requests by column. A column is None if no request has that field."""

    advice: Any
    eligible: Any = None
    ids: Any = None

    @staticmethod
    def of(requests: Sequence[Request]) -> "RequestBatch":
        advice, *others = columns(requests, Request)
        return RequestBatch(advice, *(None if one.count(None) == len(one) else one for one in others))


class Outcome(msgspec.Struct, gc=False):
    """The reward or the loss of one decision, as its caller gave it."""

    id: Any
    reward: Any = None
    loss: Any = None


class Cancellation(Outcome, gc=False):
    """The outcome of a decision that was never shown."""


class OutcomeBatch(NamedTuple):
    """Outcomes by column. Each row has a reward or a loss."""

    ids: Any
    rewards: Any = None
    losses: Any = None

    @staticmethod
    def of(outcomes: Sequence[Outcome]) -> "OutcomeBatch":
        return OutcomeBatch(*columns(outcomes, Outcome))


def columns(rows: Sequence[Any], kind: type[msgspec.Struct]) -> list[list[Any]]:
    return [[getattr(row, field) for row in rows] for field in kind.__struct_fields__]
