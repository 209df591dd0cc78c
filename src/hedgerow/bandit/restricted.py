"""`RestrictedBandit`: the step API for restricted advice."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hedgerow import checks
from hedgerow.algorithms import Algorithm, Problem, as_algorithm
from hedgerow.core.changes import checked_seed
from hedgerow.core.names import NameIndex
from hedgerow.core.settings import Settings
from hedgerow.core.types import Name
from hedgerow.errors import HorizonError, InputError
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.compiler.jit import bind
from hedgerow.kernels.restricted import finish_round, first_pick
from hedgerow.kernels.stream import LEARNER, new_stream

MIN_SHARE = 1e-30  # An action this unlikely is never drawn, and would overflow the estimates.


class RestrictedBandit:
    """A learner that picks an expert before any advice exists for it to see, one round at a time.

    `choose` names an expert; you draw the action from that expert's advice; `update` reports the action,
    the experts who might have played it, and the outcome.

    Args:
        actions: A count, or a list of names.
        experts: A count, or a list of names.
        algorithm: `Adaptive`, `Exp4` or `QFTRL`, or the name of one.
        seed: The seed of the draws. The default is a random one.
        bounds: The lowest and the highest reward, or loss.

    Raises:
        InputError: An argument is invalid.
        UnsupportedError: The algorithm cannot play under restricted advice.

    Example:
        >>> import hedgerow as hr
        >>> bandit = hr.RestrictedBandit(["small", "large"], ["rules", "router"])
        >>> expert = bandit.choose()
        >>> bandit.update("small", backers=[expert], reward=1)
        >>> bandit.rounds
        1
    """

    def __init__(
        self,
        actions: int | Iterable[Name],
        experts: int | Iterable[Name],
        algorithm: Algorithm | type[Algorithm] | str = "adaptive",
        seed: int | None = None,
        *,
        bounds: tuple[float, float] = (0.0, 1.0),
    ) -> None:
        self.algorithm = as_algorithm(algorithm)
        self.seed = checked_seed(seed)
        self.rounds = 0
        self._actions, self._experts = NameIndex("action", actions), NameIndex("expert", experts)
        self._settings = Settings(bounds)
        self._learner = self.algorithm.start_restricted(Problem(len(self._experts), len(self._actions)))
        self._stream = new_stream(self.seed, LEARNER)
        self._finish_round = bind(finish_round, self._learner, self._stream, 0.0)
        self._pick, self._waiting = first_pick(self._learner, self._stream), False

    @property
    def weights(self) -> Floats:
        """The distribution that this round's expert is drawn from."""
        weights: Floats = self._learner.weights / self._learner.weights.sum()
        return weights

    def choose(self) -> Any:
        """Pick this round's expert. It stays the same until `update` ends the round.

        Returns:
            The expert's name.

        Raises:
            HorizonError: The algorithm has played all the rounds that it was tuned for.
        """
        if self.rounds == self.algorithm.last_round:
            raise HorizonError(f"{self.algorithm} has played all of its rounds")
        self._waiting = True
        return self._experts.names[self._pick]

    def update(
        self,
        action: Name,
        backers: Mapping[Any, float] | Iterable[Any],
        *,
        reward: float | None = None,
        loss: float | None = None,
    ) -> None:
        """End the round.

        Args:
            action: The action that was played.
            backers: A mapping from each expert who might have played `action` to its probability of it. Where
                they were all certain of it, their names are enough. An array [N] of floats or Booleans works too.
            reward: A number within the bounds, where higher is better.
            loss: In place of a reward, a number within the bounds where lower is better.

        Raises:
            InputError: No round is waiting, a value is invalid, or the chosen expert is not among the backers.
        """
        if not self._waiting:
            raise InputError("no round is waiting for its outcome: call choose() first")
        self._actions.position(action)
        scaled, column = self._settings.loss(reward, loss), self._column(backers)
        if column[self._pick] < MIN_SHARE:
            chosen = self._experts.names[self._pick]
            raise InputError(f"the action came from expert {chosen!r}, so it must be among the backers")
        self._learner.column[:] = column
        self._pick, self._waiting = self._finish_round(self._learner, self._stream, scaled), False
        self.rounds += 1

    def _column(self, backers: Any) -> Floats:
        experts = self._experts
        if isinstance(backers, np.ndarray) and backers.dtype.kind in "fb":
            if backers.shape != (len(experts),) or not (
                backers.dtype.kind == "b" or 0 <= backers.min() <= backers.max() <= 1
            ):
                raise InputError(f"an array of backers must be {len(experts)} probabilities")
            return backers
        if isinstance(backers, str) or not np.iterable(backers):
            raise InputError(
                f"backers must be a mapping by expert, or a list of experts, not {backers!r:.80}"
            )
        column = np.zeros(len(experts))
        if hasattr(backers, "items"):
            for name, share in backers.items():
                column[experts.position(name)] = checks.number(f"expert {name!r}'s probability", share, 0, 1)
            return column
        for name in backers.tolist() if isinstance(backers, np.ndarray) else backers:
            if isinstance(name, bool | float) or column[position := experts.position(name)]:
                raise InputError(
                    "a list of backers names each once; give probabilities as a mapping or array"
                )
            column[position] = 1.0
        return column
