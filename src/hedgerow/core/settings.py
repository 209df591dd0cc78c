"""A bandit's settings, and the conversion of rewards to the learner's losses."""

import math
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import numpy as np

from hedgerow import checks
from hedgerow.core.parsing import by_row
from hedgerow.core.types import Name
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats
from hedgerow.verdict.settings import checked_confidence, checked_explore, checked_tolerance

DAY = 86_400.0
PLAIN_NUMBERS: tuple[type[float], type[int]] = (float, int)
Missing = Literal["worst", "discard"] | float


@dataclass
class Settings:
    """The arguments of `Bandit` that have the same names. They are checked here, and saved under these names."""

    bounds: tuple[float, float] = (0.0, 1.0)
    window: Any = DAY
    missing: Any = "worst"
    max_pending: int | None = None
    remember: int = 100_000
    incumbent: Name | None = None
    tolerance: Any = "auto"
    confidence: float = 0.95
    explore: Any = "auto"
    default_action: Name | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.bounds, tuple | list | np.ndarray) or len(self.bounds) != 2:
            raise InputError(f"bounds must be (lowest, highest), not {self.bounds!r}")
        low, high = (checks.number("a bound", bound) for bound in self.bounds)
        if low >= high:
            raise InputError(f"bounds must be (lowest, highest), not {self.bounds!r}")
        self.bounds = low, high
        seconds = self.window.total_seconds() if isinstance(self.window, timedelta) else self.window
        self.window = checks.number("window, in seconds,", seconds, 1e-6)
        if not isinstance(self.missing, str):
            self.missing = checks.number("missing", self.missing, low, high)
        elif self.missing not in ("worst", "discard"):
            raise InputError(f"missing must be 'worst', 'discard' or a reward, not {self.missing!r}")
        if self.max_pending is not None:
            self.max_pending = checks.whole("max_pending", self.max_pending, 1, 2**30)
        self.remember = checks.whole("remember", self.remember, 1, 2**30)
        self.tolerance = checked_tolerance(self.tolerance)
        self.confidence = checked_confidence(self.confidence)
        self.explore = checked_explore(self.explore)

    @property
    def default_loss(self) -> float:
        """The loss of a decision whose window closes, or NaN if it is discarded."""
        if isinstance(self.missing, str):
            return 1.0 if self.missing == "worst" else math.nan
        return self.loss(self.missing, None)

    def loss(self, reward: Any, loss: Any) -> float:
        """Return the learner's loss in [0, 1], from exactly one of a reward and a loss within the bounds."""
        low, high = self.bounds
        if loss is None and isinstance(reward, PLAIN_NUMBERS) and low <= reward <= high:
            return (high - reward) / (high - low)
        if reward is None and isinstance(loss, PLAIN_NUMBERS) and low <= loss <= high:
            return (loss - low) / (high - low)
        if (reward is None) == (loss is None):
            raise InputError("give either reward= or loss=")
        if loss is None:
            return (high - checks.number("a reward", reward, low, high)) / (high - low)
        return (checks.number("a loss", loss, low, high) - low) / (high - low)

    def losses(self, rewards: Any, losses: Any, rows: int) -> Floats:
        """Return `loss` of each row. If both columns are given, each row has None in one of them."""
        if rewards is None and losses is None:
            raise InputError("give either rewards= or losses=")
        for kind, column in ("reward", rewards), ("loss", losses):
            if column is not None and (not hasattr(column, "__len__") or len(column) != rows):
                raise InputError(f"give one {kind} for each of the {rows} ids")
        if rows and (rewards is None or losses is None):
            given, (low, high) = losses if rewards is None else rewards, self.bounds
            is_numeric = isinstance(given, np.ndarray) and given.dtype.kind in "fiub" and given.ndim == 1
            if is_numeric or set(map(type, given)) == {float}:
                values = np.asarray(given if is_numeric else list(given), np.float64)
                if low <= values.min() <= values.max() <= high:
                    return np.asarray((values - low if rewards is None else high - values) / (high - low))
        columns = ([None] * rows if column is None else column for column in (rewards, losses))
        return np.array(by_row(self.loss, *columns), np.float64)

    def rewards(self, losses: Floats) -> Floats:
        """Return the rewards of these losses. Rounding undoes the error of converting there and back."""
        low, high = self.bounds
        digits = 14 - math.ceil(math.log10(max(abs(low), abs(high), 1e-200)))
        rewards: Floats = (high - losses * (high - low)).round(digits).clip(low, high) + 0.0
        return rewards
