"""How a bandit reads rewards, and how long it waits for them."""

import math
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Literal

import numpy as np

from hedgerow import checks
from hedgerow.core.parsing import by_row
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats
from hedgerow.verdict.leaderboard import checked_confidence

DAY = 86_400.0
PLAIN_NUMBERS = (float, int)
MAX_EXPLORED = 0.95
Missing = Literal["worst", "discard"] | float


@dataclass(frozen=True)
class Settings:
    low: float
    high: float
    window: float
    missing: Missing
    max_pending: int
    remember: int
    incumbent: int | None = None  # a position
    tolerance: float = 0.0
    confidence: float = 0.95
    explore: float = 0.0

    @property
    def default_loss(self) -> float:
        if isinstance(self.missing, str):
            return 1.0 if self.missing == "worst" else math.nan
        return self.loss(self.missing, None)

    def judging(self, incumbent: int | None, tolerance: Any, confidence: Any, explore: Any) -> "Settings":
        """These settings, with the ones for a verdict."""
        return replace(
            self,
            incumbent=incumbent,
            tolerance=checks.number("tolerance", tolerance, 0),
            confidence=checked_confidence(confidence),
            explore=checks.number("explore", explore, 0, MAX_EXPLORED),
        )

    def loss(self, reward: Any, loss: Any) -> float:
        """The learner's loss in [0, 1], from exactly one of a reward and a loss within the bounds."""
        low, high = self.low, self.high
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
        if (rewards is None) == (losses is None):
            raise InputError("give either rewards= or losses=")
        given, kind = (rewards, "reward") if losses is None else (losses, "loss")
        if not hasattr(given, "__len__") or len(given) != rows:
            raise InputError(f"give one {kind} for each of the {rows} ids")
        if not isinstance(given, np.ndarray) or given.dtype.kind not in "fiub" or given.ndim != 1:
            given = by_row(
                lambda value: value if type(value) is float else checks.number(f"a {kind}", value), given
            )
        values = np.asarray(given, np.float64)
        if (faults := ~((values >= self.low) & (values <= self.high))).any():
            row = int(faults.argmax())
            checks.number(f"row {row}: a {kind}", values.item(row), self.low, self.high)
        return (self.high - values if losses is None else values - self.low) / (self.high - self.low)


def checked_settings(bounds: Any, window: Any, missing: Any, max_pending: Any, remember: Any) -> Settings:
    if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
        raise InputError(f"bounds must be (lowest, highest), not {bounds!r}")
    low, high = (checks.number("a bound", bound) for bound in bounds)
    if low >= high:
        raise InputError(f"bounds must be (lowest, highest), not {bounds!r}")
    seconds = window.total_seconds() if isinstance(window, timedelta) else window
    if isinstance(missing, str) and missing not in ("worst", "discard"):
        raise InputError(f"missing must be 'worst', 'discard' or a reward, not {missing!r}")
    return Settings(
        low,
        high,
        window=checks.number("window, in seconds,", seconds, 1e-6),
        missing=missing if isinstance(missing, str) else checks.number("missing", missing, low, high),  # type: ignore[arg-type]
        max_pending=checks.whole("max_pending", max_pending, 1, 2**30),
        remember=checks.whole("remember", remember, 1, 2**30),
    )
