"""Use hedgerow's algorithms as bandit policies in river."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, cast

from hedgerow.adapters.lazy_bandit import MAX_PENDING, LazyBandit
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
    """A river policy that uses no context.

    river gives a pull no id, so an update rewards the latest pull of that arm that is still waiting.

    Args:
        algorithm: The algorithm, or its name. None means the default.
        seed: The seed of the random draws.
        bounds: The lowest and the highest possible reward.
        reward_obj: The river statistic or metric that tracks each arm's rewards. With a metric, `update`
            takes the metric's arguments, and the metric's value on that one example is the outcome.

    Raises:
        InputError: The algorithm is unknown.

    Example:
        >>> policy = Policy(seed=0)
        >>> arm = policy.pull(["small", "large"])
        >>> policy.update(arm, 1.0)
        >>> policy.bandit.counts["rewarded"]
        1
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
        self._lazy = LazyBandit(self.experts, algorithm, seed, bounds)
        self._pulls: deque[tuple[Decision, Any]] = deque(maxlen=MAX_PENDING)  # The newest comes first.

    @property
    def bandit(self) -> Bandit | None:
        """The underlying bandit, or None until the first pull has named the arms."""
        return self._lazy.bandit

    def _pull(self, arm_ids: Sequence[base.ArmID], context: base.Context | None = None) -> base.ArmID:
        decision = self._lazy.choose(context, arm_ids)
        self._pulls.appendleft((decision, context))
        return cast(base.ArmID, decision.action)

    def update(self, arm_id: base.ArmID, *reward_args: Any, **reward_kwargs: Any) -> None:
        """Reward the latest waiting pull of an arm.

        Args:
            arm_id: The arm that was pulled.
            *reward_args: The reward or, if `reward_obj` is a metric, the metric's arguments.
            **reward_kwargs: The metric's keyword arguments.

        Raises:
            InputError: No such pull is waiting, or the reward is missing or outside `bounds`.
        """
        self._learn(arm_id, None, reward_args, reward_kwargs)

    def _learn(self, arm_id: base.ArmID, context: Any, args: Any, kwargs: Any) -> None:
        age = self._find_pull(arm_id, context)
        reward, loss = self._reward_and_loss(args, kwargs)
        cast(Bandit, self.bandit).update(self._pulls[age][0].id, reward, loss=loss)
        del self._pulls[age]
        base.Policy.update(self, arm_id, *args, **kwargs)

    def _find_pull(self, arm_id: base.ArmID, context: Any) -> int:
        """Return the position in `_pulls` of the latest pull with this arm and context."""
        for age, (decision, pull_context) in enumerate(self._pulls):
            if decision.action == arm_id and (pull_context is context or equal(pull_context, context)):
                return age
        raise InputError(
            f"no pull of arm {arm_id!r}{' in this context' * (context is not None)} is waiting, "
            "and a reward means nothing without the probability that its pull had"
        )

    def _reward_and_loss(self, args: Any, kwargs: Any) -> tuple[Any, Any]:
        """Return (reward, loss), one of which is None.

        river's model selection passes a true value and a prediction instead of a reward, for its metric to
        score.
        """
        if not isinstance(self.reward_obj, metrics.base.Metric):
            if len(args) != 1 or kwargs:
                raise InputError("update takes one reward, unless reward_obj is a metric")
            return args[0], None
        metric = self.reward_obj.clone()
        metric.update(*args, **kwargs)
        return (metric.get(), None) if metric.bigger_is_better else (None, metric.get())

    def __repr__(self) -> str:
        return super().__repr__() if self._n else f"{type(self).__name__}({self._lazy.algorithm})"


class ContextualPolicy(Policy, base.ContextualPolicy):
    """A river policy that follows the advice of experts about each context.

    Args:
        experts: The experts by name: functions of the context, or fitted models, as for `Panel`.
        algorithm: The algorithm, or its name. None means the default.
        seed: The seed of the random draws.
        bounds: The lowest and the highest possible reward.
        reward_obj: The river statistic or metric that tracks each arm's rewards. With a metric, `update`
            takes the metric's arguments, and the metric's value on that one example is the outcome.

    Raises:
        InputError: The algorithm is unknown.

    Example:
        >>> policy = ContextualPolicy({"by length": lambda x: "large" if x["words"] > 50 else "small"}, seed=0)
        >>> arm = policy.pull(["small", "large"], {"words": 80})
        >>> policy.update(arm, {"words": 80}, 1.0)
        >>> policy.failures
        {'by length': 0}
    """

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
        """How many times each expert has failed, and therefore abstained."""
        return self._lazy.panel.failures if self._lazy.panel else {}

    def update(
        self, arm_id: base.ArmID, context: base.Context | None, *reward_args: Any, **reward_kwargs: Any
    ) -> None:
        """Reward the latest waiting pull of an arm in an equal context.

        Args:
            arm_id: The arm that was pulled.
            context: The context of that pull.
            *reward_args: The reward or, if `reward_obj` is a metric, the metric's arguments.
            **reward_kwargs: The metric's keyword arguments.

        Raises:
            InputError: No such pull is waiting, or the reward is missing or outside `bounds`.
        """
        self._learn(arm_id, context, reward_args, reward_kwargs)


def equal(one: Any, other: Any) -> bool:
    try:
        return bool(one == other)
    except ValueError:  # Contexts that hold arrays can be matched only by identity.
        return False
