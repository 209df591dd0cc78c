"""What a user may say about how to read a log."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hedgerow.errors import InputError

FORMATS = ("table", "hedgerow", "open-bandit", "vw-cb", "vw-adf", "dsjson")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of the same names in `hedgerow.evaluate`, which explains them."""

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
        if self.bounds is not None and not _is_range(self.bounds):
            raise InputError(f"bounds is two finite numbers, the lower one first, not {self.bounds}.")

    @property
    def worst_and_best(self) -> tuple[float, float]:
        low, high = map(float, (0, 1) if self.bounds is None else self.bounds)
        return (low, high) if self.loss is None else (high, low)

    def refuse(self, kind: str, *names: str) -> None:
        """Refuse the options that mean nothing to this `kind` of log, rather than ignore them."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"The {name} option does not apply to {kind}.")


def _is_range(bounds: Any) -> bool:
    try:
        low, high = bounds
        return bool(0 < high - low < math.inf)
    except (TypeError, ValueError):
        return False
