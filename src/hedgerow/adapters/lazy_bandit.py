"""A bandit for libraries that name the actions only when they ask for a choice."""

from collections.abc import Mapping, Sequence
from typing import Any

from hedgerow.adapters.panel import Panel
from hedgerow.algorithms import Algorithm, as_algorithm
from hedgerow.bandit.bandit import Bandit
from hedgerow.core.types import Decision, Name

MAX_PENDING = 10_000
ENDLESS_WINDOW = 1e12  # This is in seconds.


class LazyBandit:
    """A `Bandit`, and a `Panel` if there are experts, which are created at the first choice.

    A decision that never gets a reward is discarded, because a library that replays a log leaves most
    decisions unrewarded.
    """

    bandit: Bandit | None = None
    panel: Panel | None = None

    def __init__(
        self,
        experts: Mapping[Any, Any] | None,
        algorithm: Algorithm | str | None,
        seed: int | None,
        bounds: tuple[float, float],
    ) -> None:
        self.experts, self.algorithm, self.seed, self.bounds = experts, as_algorithm(algorithm), seed, bounds
        self.offered: Sequence[Name] = ()
        self.eligible: Sequence[Name] | None = None

    def choose(self, context: Any, offered: Sequence[Name]) -> Decision:
        """Choose one of the `offered` actions for `context`."""
        offered = offered if isinstance(offered, range) else list(offered)
        if self.bandit is None:
            self.bandit = self.create_bandit(offered)
        if offered != self.offered:
            self.update_actions(self.bandit, offered)
        advice = self.panel.advise(context) if self.panel else None
        return self.bandit.choose(advice, eligible=self.eligible)

    def create_bandit(self, offered: Sequence[Name]) -> Bandit:
        """Create the panel and return the bandit. Its actions are those offered, plus the models' classes."""
        if self.experts is not None:
            self.panel = Panel(self.experts, offered)
            for label in self.panel.classes:
                if label not in offered:
                    self.panel.add_action(label)
        return Bandit(
            self.panel.actions if self.panel else offered,
            self.panel.experts if self.panel else None,
            self.algorithm,
            self.seed,
            bounds=self.bounds,
            window=ENDLESS_WINDOW,
            missing="discard",
            max_pending=MAX_PENDING,
        )

    def update_actions(self, bandit: Bandit, offered: Sequence[Name]) -> None:
        """Add the offered actions that are new, and make those that are not offered ineligible."""
        known, distinct = set(bandit.actions), dict.fromkeys(offered)
        for action in distinct:
            if action not in known:
                bandit.add_action(action)
                if self.panel:
                    self.panel.add_action(action)
        self.offered, self.eligible = offered, None if known <= distinct.keys() else offered
