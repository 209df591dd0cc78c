"""The step API: names, pending decisions and validation around the compiled engine."""

from hedgerow.bandit.bandit import Bandit
from hedgerow.bandit.decision import Counts, Decision, Decisions, Receipt

__all__ = ["Bandit", "Counts", "Decision", "Decisions", "Receipt"]
