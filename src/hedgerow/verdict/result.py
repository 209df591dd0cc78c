"""A verdict, as a plain value."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["winner", "good enough", "race", "cannot tell"]


@dataclass(frozen=True)
class Verdict:
    """The answer so far. The chance that any answer, at any time, is wrong is at most 1 - `confidence`."""

    kind: Kind
    expert: Any  # the winner, or the expert that is good enough
    contenders: tuple[Any, ...]  # those that no other has been shown to beat, the most promising first
    shortfall: float  # the most by which the likeliest choice can trail the best, in the user's units
    reason: str
    confidence: float
    rounds: int
    pending: int = 0  # decisions that await a reward: counted at their worst case, or not yet
    discarded: int = 0  # rounds left out because their reward never came

    def __str__(self) -> str:
        return self.reason
