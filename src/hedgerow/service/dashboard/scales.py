"""Turn numbers into positions on a chart, and into text."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    """A chart's axis, which runs between round numbers in at most five steps."""

    low: float
    high: float
    step: float

    @staticmethod
    def around(values: Iterable[float | None], bounds: tuple[float, float]) -> "Axis":
        """Return an axis that covers `values`. It covers `bounds` if they are all missing or equal."""
        known = [value for value in values if value is not None and math.isfinite(value)] or bounds
        low, high = min(known), max(known)
        if high - low < 1e-9 * (bounds[1] - bounds[0]):
            low, high = min(low, bounds[0]), max(high, bounds[1])
        unit = 10 ** math.floor(math.log10((high - low) / 4))
        step = next(unit * times for times in (1, 2, 5, 10) if 4 * unit * times >= (high - low) * 0.999)
        return Axis(math.floor(low / step + 1e-6) * step, math.ceil(high / step - 1e-6) * step, step)

    def position(self, value: float) -> float:
        """Return the position of `value`, as a percentage of the axis's length."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The position and the label of each tick."""
        decimals = max(-math.floor(math.log10(self.step) + 1e-9), 0)
        values = (self.low + n * self.step for n in range(round((self.high - self.low) / self.step) + 1))
        return [(self.position(value), f"{value:z,.{decimals}f}") for value in values]


@dataclass(frozen=True)
class NumberFormat:
    """A fixed number of decimals for a whole page, so that its figures are easy to compare."""

    decimals: int

    @staticmethod
    def suited_to(values: Iterable[float | None], span: float) -> "NumberFormat":
        """Return a format that shows about three digits of the largest value, or of `span` if that is less."""
        size = min(max((abs(value) for value in values if value), default=span), span)
        return NumberFormat(min(max(2 - math.floor(math.log10(size * 0.999)), 0), 9))

    def __call__(self, value: float | None, sign: str = "") -> str:
        if value is None or not math.isfinite(value):
            return "\N{EN DASH}"
        return f"{value:{sign}z,.{self.decimals}f}".replace("-", "\N{MINUS SIGN}")
