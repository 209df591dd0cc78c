"""What a verdict's words need to know besides the evidence."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Circumstances:
    """Where the evidence came from, and what is missing from it."""

    actions: Sequence[Hashable] = ()
    pending: int = 0
    discarded: int = 0
    evicted: int = 0
    window: float | None = None
    could_explore: bool = False  # The learner could explore for a verdict, but has been told not to.
    is_live: bool = False  # The traffic is a bandit's, which goes on. Otherwise it is a finished log.
    assumption: str = ""
