"""The changes to a bandit's state, as a journal records them.

The tags and the names of the fields are part of the stored format; the names of the classes are not. A new field
needs a default, and any other change needs a step in `hedgerow.migrations`.
"""

from typing import Any

from msgspec import Struct

from hedgerow.core.types import Name
from hedgerow.verdict.result import Amount

Array = Any  # Only an untyped field lets an array through msgspec.


class Event(Struct, tag_field="event", omit_defaults=True, forbid_unknown_fields=True):
    """One change. Its fields hold checked values, so replaying it cannot be refused."""


class StateReplaced(Event, tag="state"):
    """The state becomes this saved one. Every journal starts with this event."""

    saved: bytes


class DecisionsMade(Event, tag="decisions"):
    """New decisions, with the answers that were given. Actions and experts are positions."""

    first: int  # This is the number of the first decision.
    advice: Array  # [B, N] or [B, N, K]
    eligible: Array  # [B, K], or [B, 0] if all are.
    retired: Array  # [N], or [0] if no expert is.
    ids: list[tuple[str, str] | None]  # Each row has its caller's id and its fingerprint, unless no row has.
    actions: Array
    probabilities: Array
    distributions: Array = None  # [B, K or 0] They are given if a copy of the learner made the decisions.


class OutcomesRecorded(Event, tag="outcomes"):
    """Outcomes, as losses in [0, 1] or NaN for a cancellation, and counts of those that were refused and left out."""

    numbers: Array
    losses: Array
    in_losses: bool = False  # The caller reported losses, not rewards.
    repeats: dict[str, int] = {}
    # Each late report has its decision's number, its action or -1 if that is forgotten, and its loss.
    late: list[tuple[int, int, float]] = []


class RowsLearned(Event, tag="rows"):
    """A warm start. Each batch has the advice, the actions, their probabilities and their losses."""

    batches: list[tuple[Array, Array, Array, Array]] | None  # A very long log is left out.


class ExpertAdded(Event, tag="add-expert"):
    name: Name | bool
    prior: float | None = None
    floor: float = 0.0


class ExpertRetired(Event, tag="retire-expert"):
    name: Name | bool


class ActionAdded(Event, tag="add-action"):
    name: Name | bool


class ActionRetired(Event, tag="retire-action"):
    name: Name | bool


class FloorSet(Event, tag="floor"):
    name: Name | bool
    share: float


class Configured(Event, tag="configure"):
    """A setting that is None stays as it was."""

    window: float | None = None
    missing: str | float | None = None
    incumbent: Name | bool | None = None
    tolerance: Amount | None = None
    confidence: float | None = None
    explore: Amount | None = None
    floors: Any = None  # These are by name, and replace all the old ones.


class ExploreSet(Event, tag="explore"):
    """Only store version 1 wrote this."""

    share: Amount
