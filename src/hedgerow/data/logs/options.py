"""What a user may say about how to read a log."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from hedgerow.data.actions import MAX_ACTIONS, ActionResolver, Matching
from hedgerow.errors import InputError
from hedgerow.phrases import quote

FORMATS = ("table", "hedgerow", "open-bandit", "vw-cb", "vw-adf", "dsjson")


@dataclass(frozen=True, kw_only=True)
class LogOptions:
    """How to read a log. `hedgerow.evaluate` explains each option."""

    format: str | None = None
    action: str | None = None
    reward: str | None = None
    loss: str | None = None
    probability: str | None = None
    id: str | None = None
    actions: int | Sequence[object] | None = None
    bounds: tuple[float, float] | None = None
    missing_reward: float | None = None
    skip_bad_rows: bool = False
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"The format is one of {', '.join(FORMATS)}, not {self.format!r}.")
        if self.reward is not None and self.loss is not None:
            raise InputError("Name a reward column or a loss column, not both.")

    def refuse(self, kind: str, *names: str) -> None:
        """Refuse the options that mean nothing to this `kind` of log, rather than ignore them."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"The {name} option does not apply to {kind}.")


def declared_actions(actions: Any, matching: Matching = "loose") -> ActionResolver:
    """Return the resolver for the option `actions`, which is a count, a list of names, or None."""
    if actions is None:
        return ActionResolver(matching=matching)
    listed = range(actions) if isinstance(actions, Integral) else actions
    if isinstance(listed, str) or not isinstance(listed, Collection) or not 0 < len(listed) <= MAX_ACTIONS:
        raise InputError(f"actions is a count or a list of 1 to {MAX_ACTIONS:,} names.")
    resolver = ActionResolver([], matching)
    for position, name in enumerate(listed):
        if resolver.declare(str(name)) != position:
            raise InputError(f"actions lists {quote(name)} twice.")
    return resolver
