"""Use hedgerow's algorithms as learners in coba."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hedgerow.adapters.lazy_bandit import LazyBandit
from hedgerow.adapters.models import as_model
from hedgerow.algorithms import Algorithm
from hedgerow.bandit.bandit import Bandit
from hedgerow.errors import MissingExtraError, UnsupportedError

try:
    from coba import primitives
except ImportError:
    raise MissingExtraError("The coba adapter", "coba") from None


class Learner(primitives.Learner):  # type: ignore[misc]
    """A coba learner, with or without experts.

    Actions that are not strings or numbers are identified by their position.

    Args:
        experts: The experts by name. Each is a fitted model, or a function of (context, actions) that returns
            one of the actions, or None to abstain. Without experts the context is ignored.
        algorithm: The algorithm, or its name. None means the default.
        seed: The seed of the random draws.
        bounds: The lowest and the highest possible reward.

    Raises:
        InputError: The algorithm is unknown, or a model has not been fitted.

    Example:
        >>> learner = Learner({"first": lambda context, actions: actions[0]}, seed=0)
        >>> action, probability, extra = learner.predict(None, ["small", "large"])
        >>> learner.learn(None, action, 1.0, probability, **extra)
        >>> learner.bandit.counts["rewarded"]
        1
    """

    def __init__(
        self,
        experts: Mapping[Any, Any] | None = None,
        algorithm: Algorithm | str | None = None,
        seed: int | None = None,
        bounds: tuple[float, float] = (0.0, 1.0),
    ) -> None:
        self._actions: Sequence[Any] = ()
        self._names: list[Any] = []
        panel = experts and {
            name: functools.partial(self._ask, one) if callable(one) and not as_model(name, one) else one
            for name, one in experts.items()
        }
        self._lazy = LazyBandit(panel, algorithm, seed, bounds)

    @property
    def params(self) -> dict[str, Any]:
        """The settings that coba records with an experiment's results."""
        algorithm, experts = repr(self._lazy.algorithm), len(self._lazy.experts or ())
        return {"family": "hedgerow", "algorithm": algorithm, "experts": experts, "seed": self._lazy.seed}

    @property
    def bandit(self) -> Bandit | None:
        """The underlying bandit, or None until the first prediction has named the actions."""
        return self._lazy.bandit

    @property
    def failures(self) -> dict[Any, int]:
        """How many times each expert has failed, and therefore abstained."""
        return self._lazy.panel.failures if self._lazy.panel else {}

    def predict(self, context: Any, actions: Sequence[Any]) -> tuple[Any, float, dict[str, Any]]:
        """Choose an action.

        Args:
            context: The context that the experts are asked about.
            actions: The actions to choose from. They may differ between calls.

        Returns:
            The action, its probability, and the keyword arguments that coba passes on to `learn`.

        Raises:
            UnsupportedError: The actions are continuous, or come as a batch.
        """
        if not actions or primitives.is_batch(actions):  # On an error, coba retries a batch row by row.
            raise UnsupportedError("hedgerow chooses among one list of discrete actions at a time")
        named = all(isinstance(action, str | int | float) for action in actions)
        self._actions, self._names = actions, list(actions if named else range(len(actions)))
        decision = self._lazy.choose(context, self._names)
        return actions[self._names.index(decision.action)], decision.probability, {"decision": decision.id}

    def learn(
        self, context: Any, action: Any, reward: float, probability: float, decision: int | None = None
    ) -> None:
        """Learn the reward of an earlier prediction.

        Args:
            context: Ignored, because the bandit remembers the advice.
            action: Ignored, because the bandit remembers the action.
            reward: The reward, within `bounds`.
            probability: Ignored, because the bandit remembers the probability.
            decision: The decision's id, as `predict` returned it.

        Raises:
            UnsupportedError: The action did not come from this learner's `predict`.
            InputError: The reward is outside `bounds`.
        """
        if decision is None or self.bandit is None:
            raise UnsupportedError("hedgerow learns here only from its own predictions: use learn='on'")
        self.bandit.update(decision, reward)

    def _ask(self, expert: Callable[[Any, Sequence[Any]], Any], context: Any) -> Any:
        action = expert(context, self._actions)
        return None if action is None else self._names[self._actions.index(action)]
