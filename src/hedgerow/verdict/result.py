"""A verdict, as a plain value."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["winner", "good enough", "race", "cannot tell"]


@dataclass(frozen=True)
class Verdict:
    """Which expert is best, as far as the evidence shows. Printing it gives its `reason`.

    The probability that any verdict, at any time, is wrong is at most 1 - `confidence`.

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

    def __str__(self) -> str:
        return self.reason
