"""A verdict and a lift, as plain values."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["winner", "good enough", "race", "cannot tell"]
Amount = float | Literal["auto"]
NO_INCUMBENT = "a lift needs an expert to compare with: give an incumbent"


@dataclass(frozen=True)
class Verdict:
    """Which expert is best, as far as the evidence shows. Printing it gives its `reason`.

    However often you look, the probability that a verdict is wrong is at most 1 - `confidence`.

    Attributes:
        kind: "winner", "good enough", "race" (some experts are beaten) or "cannot tell".
        expert: The winner or the expert that is good enough, and otherwise None.
        contenders: The experts that no other has been shown to beat, the most promising first.
        shortfall: The most by which the likeliest choice can trail the best, in the reward's units.
        reason: The verdict in words.
        confidence: The confidence at which it holds.
        rounds: The number of decisions that it rests on.
        pending: The decisions that await a reward. They count at their worst case, or not yet.
        discarded: The decisions that are left out because their reward never came.
        tolerance: How far short of the best is good enough, in the reward's units.
        reached: The round in which the expert was named, or the latest round if that is not known; or None.
        date: The time of that round in ISO 8601 form, or None if there is none or it is not known.
        more_rounds: A rough forecast of the further rounds that a verdict needs, or None if there is none.
    """

    kind: Kind
    expert: Any
    contenders: tuple[Any, ...]
    shortfall: float
    reason: str
    confidence: float
    rounds: int
    pending: int = 0
    discarded: int = 0
    tolerance: float = 0.0
    reached: int | None = None
    date: str | None = None
    more_rounds: int | None = None

    def __str__(self) -> str:
        return self.reason


@dataclass(frozen=True)
class Lift:
    """What the traffic earned over following the incumbent. Printing it gives its `reason`.

    Figures are in the reward's units. Above zero is better for the traffic, also where outcomes are losses.

    Attributes:
        incumbent: The expert that the traffic is compared with.
        mean: The estimated gain for each decision, or None if there is no basis for one.
        lower: The lower end of its interval, which holds however often you look.
        upper: The upper end.
        total: The estimated gain over all the `rounds`, or None.
        rounds: The number of decisions that it covers, which are those that the incumbent answered.
        confidence: The confidence of the interval.
        reason: The lift in words.
    """

    incumbent: Any
    mean: float | None
    lower: float
    upper: float
    total: float | None
    rounds: int
    confidence: float
    reason: str

    def __str__(self) -> str:
        return self.reason
