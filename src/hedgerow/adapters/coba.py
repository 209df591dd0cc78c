"""hedgerow's learners as coba's."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hedgerow.adapters.guest import Guest
from hedgerow.adapters.models import as_model
from hedgerow.algorithms import Algorithm
from hedgerow.bandit.bandit import Bandit
from hedgerow.errors import MissingExtraError, UnsupportedError

try:
    from coba import primitives
except ImportError:
    raise MissingExtraError("The coba adapter", "coba") from None


class Learner(primitives.Learner):  # type: ignore[misc]
    """A learner for rewards within `bounds`, with or without `experts`.

    An expert is a fitted model, or a function of (context, actions) that returns one of the actions or None.
    Actions that are not names or numbers are known by their position.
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
            name: functools.partial(self._consult, one) if callable(one) and not as_model(name, one) else one
            for name, one in experts.items()
        }
        self._guest = Guest(panel, algorithm, seed, bounds)

    @property
    def params(self) -> dict[str, Any]:
        guest = self._guest
        return {
            "family": "hedgerow",
            "algorithm": repr(guest.algorithm),
            "experts": len(guest.experts or ()),
            "seed": guest.seed,
        }

    @property
    def bandit(self) -> Bandit | None:
        """The learner, once the first prediction has named the actions."""
        return self._guest.bandit

    @property
    def failures(self) -> dict[Any, int]:
        """How often each expert failed, and so abstained."""
        return self._guest.panel.failures if self._guest.panel else {}

    def predict(self, context: Any, actions: Sequence[Any]) -> tuple[Any, float, dict[str, Any]]:
        if not actions or primitives.is_batch(actions):  # coba then tries a batch's rows one by one
            raise UnsupportedError("hedgerow chooses among one list of discrete actions at a time")
        named = all(isinstance(action, str | int | float) for action in actions)
        self._actions, self._names = actions, list(actions if named else range(len(actions)))
        decision = self._guest.choose(context, self._names)
        return actions[self._names.index(decision.action)], decision.probability, {"decision": decision.id}

    def learn(
        self, context: Any, action: Any, reward: float, probability: float, decision: int | None = None
    ) -> None:
        if decision is None or self.bandit is None:
            raise UnsupportedError("hedgerow learns here only from its own predictions: use learn='on'")
        self.bandit.update(decision, reward)

    def _consult(self, expert: Callable[[Any, Sequence[Any]], Any], context: Any) -> Any:
        action = expert(context, self._actions)
        return None if action is None else self._names[self._actions.index(action)]
