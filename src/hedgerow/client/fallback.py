"""The decisions that a client makes by itself when the service fails, and how it knows them again."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Any

import numpy as np

from hedgerow.client.bodies import checked_id, new_id
from hedgerow.core.types import DecisionId, FallbackDecision, Name
from hedgerow.errors import InputError, ServiceError

FallbackRule = Name | Callable[[Any], Any]

# An id that the client makes for a fallback starts with this, so that every other client can tell.
PREFIX = "hedgerow-fallback-"
REMEMBERED = 100_000  # A caller's own id cannot be marked, so this many of them are remembered.
NO_NAMES = "the service is down, and a fallback cannot read positions or a mask without the actions' names"


class ClientReceipt(StrEnum):
    """A client's own answer to a reward or a cancellation. Like a `Receipt`, it is equal to its name.

    Attributes:
        FALLBACK: The decision was a fallback, so there is nothing to learn.
        UNKNOWN: The service has no such decision. It may have been another process's fallback.
        QUEUED: The service did not answer in time, so the report will be sent in the background.
        DROPPED: The service did not answer in time, and the queue is full.
    """

    FALLBACK = "fallback"
    UNKNOWN = "unknown"
    QUEUED = "queued"
    DROPPED = "dropped"

    def __repr__(self) -> str:
        return repr(self.value)


class Fallback:
    """A client's `fallback` setting, with the caller's own ids for which it was served."""

    def __init__(self, rule: FallbackRule) -> None:
        if not callable(rule) and not isinstance(rule, str | int | float | np.number):
            raise InputError(f"fallback must be an action or a function of the advice, not {rule!r:.80}")
        self._rule = rule
        self._served: OrderedDict[str, None] = OrderedDict()

    def decide(self, advice: Any, eligible: Any, id: Any, actions: Sequence[Name]) -> FallbackDecision:
        """Return the decision for one request. `actions` is empty if the service has never named them."""
        opinion = self._rule(advice) if callable(self._rule) else self._rule
        action = pick(ranked(opinion, actions), eligible, actions)
        return FallbackDecision(PREFIX + new_id() if id is None else checked_id(id), action, 1.0)

    def remember(self, id: DecisionId) -> None:
        self._served[str(id)] = None
        if len(self._served) > REMEMBERED:
            self._served.popitem(last=False)

    def was_served(self, id: Any) -> bool:
        return str(id) in self._served


def is_marked(id: Any) -> bool:
    return isinstance(id, str) and id.startswith(PREFIX)


def ranked(opinion: Any, actions: Sequence[Name]) -> list[Any]:
    """Return the actions that an expert's advice backs, with the most probable first."""
    if isinstance(opinion, list | tuple | np.ndarray):
        opinion = {name_at(position, actions): share for position, share in enumerate(opinion)}
    if isinstance(opinion, Mapping):
        backed = [action for action in opinion if opinion[action] > 0]
        return [named(action, actions) for action in sorted(backed, key=lambda action: -opinion[action])]
    abstains = opinion is None or (opinion == -1 and -1 not in actions)
    return [] if abstains else [named(opinion, actions)]


def pick(wanted: list[Any], eligible: Any, actions: Sequence[Name]) -> Any:
    """Return the first wanted action that is eligible, or else the first eligible action."""
    if eligible is None:
        if not wanted:
            raise InputError("the fallback function gave no action; give it a default for an abstention")
        return wanted[0]
    if not (allowed := eligible_names(eligible, actions)):
        raise InputError("eligible leaves no action to play")
    # If the fallback is text and the eligible actions are whole numbers, those are probably positions.
    if not actions and wanted and isinstance(wanted[0], str) and all(type(one) is int for one in allowed):
        raise ServiceError(NO_NAMES)
    return next((action for action in wanted if action in allowed), allowed[0])


def eligible_names(eligible: Any, actions: Sequence[Name]) -> list[Any]:
    if not np.iterable(eligible) or isinstance(eligible, str | Mapping):
        raise InputError(f"eligible must be a list of actions or a mask, not {eligible!r:.80}")
    items = list(eligible)
    if items and isinstance(items[0], bool | np.bool_):
        return [name_at(position, actions) for position, is_eligible in enumerate(items) if is_eligible]
    if isinstance(eligible, np.ndarray) and eligible.dtype.kind in "iu":
        return [name_at(position, actions) for position in items]
    return [named(item, actions) for item in items]


def named(action: Any, actions: Sequence[Name]) -> Any:
    """Return an action's name. Where no name is a number, a position may stand for it, as in `Bandit`."""
    action = action.item() if isinstance(action, np.generic) else action
    if type(action) is int and actions and all(isinstance(name, str) for name in actions):
        return name_at(action, actions)
    return action


def name_at(position: int, actions: Sequence[Name]) -> Name:
    if not 0 <= position < len(actions):
        raise ServiceError(NO_NAMES)
    return actions[position]
