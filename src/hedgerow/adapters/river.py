"""hedgerow's learners as river's bandit policies."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, cast

from hedgerow.adapters.guest import MAX_PENDING, Guest
from hedgerow.algorithms import Algorithm
from hedgerow.bandit.bandit import Bandit
from hedgerow.core.types import Decision
from hedgerow.errors import InputError, MissingExtraError

try:
    from river import metrics
    from river.bandit import base
except ImportError:
    raise MissingExtraError("The river adapter", "river") from None


class Policy(base.Policy):
    """A policy without context, for rewards within `bounds`.

    river gives pulls no ids, so an update rewards the latest pull of that arm that is still waiting.
    """

    experts: Mapping[Any, Any] | None = None

    def __init__(
        self,
        algorithm: Algorithm | str | None = None,
        seed: int | None = None,
        bounds: tuple[float, float] = (0.0, 1.0),
        reward_obj: base.RewardObj | None = None,
    ) -> None:
        base.Policy.__init__(self, reward_obj)
        self.algorithm, self.seed, self.bounds = algorithm, seed, bounds
        self._guest = Guest(self.experts, algorithm, seed, bounds)
        self._pulls: deque[tuple[Decision, Any]] = deque(maxlen=MAX_PENDING)  # the latest first

    @property
    def bandit(self) -> Bandit | None:
        """The learner, once the first pull has named the arms."""
        return self._guest.bandit

    def _pull(self, arm_ids: Sequence[base.ArmID], context: base.Context | None = None) -> base.ArmID:
        decision = self._guest.choose(context, arm_ids)
        self._pulls.appendleft((decision, context))
        return cast(base.ArmID, decision.action)

    def update(self, arm_id: base.ArmID, *reward_args: Any, **reward_kwargs: Any) -> None:
        self._learn(arm_id, None, reward_args, reward_kwargs)

    def _learn(self, arm_id: base.ArmID, context: Any, args: Any, kwargs: Any) -> None:
        age = self._find(arm_id, context)
        reward, loss = self._outcome(args, kwargs)
        cast(Bandit, self.bandit).update(self._pulls[age][0].id, reward, loss=loss)
        del self._pulls[age]
        base.Policy.update(self, arm_id, *args, **kwargs)

    def _find(self, arm_id: base.ArmID, context: Any) -> int:
        for age, (decision, seen) in enumerate(self._pulls):
            if decision.action == arm_id and (seen is context or equal(seen, context)):
                return age
        raise InputError(
            f"no pull of arm {arm_id!r}{' in this context' * (context is not None)} is waiting, "
            "and a reward means nothing without the chance that its pull had"
        )

    def _outcome(self, args: Any, kwargs: Any) -> tuple[Any, Any]:
        """(reward, loss). river's model selection passes a truth and a prediction, for its metric to score."""
        if not isinstance(self.reward_obj, metrics.base.Metric):
            if len(args) != 1 or kwargs:
                raise InputError("update takes one reward, unless reward_obj is a metric")
            return args[0], None
        metric = self.reward_obj.clone()
        metric.update(*args, **kwargs)
        return (metric.get(), None) if metric.bigger_is_better else (None, metric.get())

    def __repr__(self) -> str:
        return super().__repr__() if self._n else f"{type(self).__name__}({self._guest.algorithm})"


class ContextualPolicy(Policy, base.ContextualPolicy):
    """A policy that follows `experts`: functions of the context, or fitted models, as `Panel` takes them."""

    def __init__(
        self,
        experts: Mapping[Any, Any],
        algorithm: Algorithm | str | None = None,
        seed: int | None = None,
        bounds: tuple[float, float] = (0.0, 1.0),
        reward_obj: base.RewardObj | None = None,
    ) -> None:
        self.experts = experts
        super().__init__(algorithm, seed, bounds, reward_obj)

    @property
    def failures(self) -> dict[Any, int]:
        """How often each expert failed, and so abstained."""
        return self._guest.panel.failures if self._guest.panel else {}

    def update(
        self, arm_id: base.ArmID, context: base.Context | None, *reward_args: Any, **reward_kwargs: Any
    ) -> None:
        self._learn(arm_id, context, reward_args, reward_kwargs)


def equal(one: Any, other: Any) -> bool:
    try:
        return bool(one == other)
    except ValueError:  # they hold arrays, which only their identity can match
        return False
