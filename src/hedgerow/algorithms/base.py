"""What every algorithm has in common. An `Algorithm` is settings; it starts a learner, which is state."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, cast

import numpy as np

from hedgerow import checks
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.restricted import RestrictedLearner, new_restricted_learner
from hedgerow.kernels.rounds import CompiledLearner
from hedgerow.theory.bounds import Bound
from hedgerow.verdict.result import Amount

ALGORITHMS: dict[str, type["Algorithm"]] = {}


@dataclass(frozen=True)
class Problem:
    """What a learner is told before the first round. With no advice, each action is its own expert."""

    experts: int
    actions: int
    advised: bool = True
    priors: Floats | None = None  # [N] These are positive, and need not sum to 1.

    @property
    def width(self) -> int:
        """The largest number of actions that the advice can tell apart, which is min(K, N)."""
        return min(self.experts, self.actions)

    @property
    def prior_weights(self) -> Floats:
        """The priors, which are equal unless they were given."""
        return np.ones(self.experts) if self.priors is None else self.priors


@dataclass(frozen=True)
class Conditions:
    """What a bound may depend on, in a run with equal priors, no delay and no abstention."""

    rounds: int
    capacity: float  # This is at least the mean over the rounds.
    restricted: bool = False
    soft: bool = True  # The advice may be probabilities.


@dataclass(frozen=True, repr=False)
class Algorithm(ABC):
    """An algorithm's settings. A subclass is a frozen dataclass with a `start` method, and is known by its name.

    The class variables below declare what it can do. docs/simulate.md shows how to write one.
    """

    name: ClassVar[str]
    full_information: ClassVar[bool] = False  # It must see every action's outcome.
    knows_probabilities: ClassVar[bool] = True  # Its probabilities are the true ones, given the past.
    plays_its_weights: ClassVar[bool] = True  # Otherwise its weights only rank the experts.
    takes_priors: ClassVar[bool] = False
    takes_floors: ClassVar[bool] = False  # It still learns when some traffic is reserved, also for exploring.
    takes_warm_start: ClassVar[bool] = False  # It can learn from another policy's choices.
    # Its memo starts with each action's forecast reward, and it calls `Sampler.top_up` for explore="auto".
    forecasts: ClassVar[bool] = False
    # This says why it cannot play under restricted advice. One that can needs only `weigh`, and `learn` with a
    # memo of zeros and the advice about the played action.
    not_restricted: ClassVar[str | None] = "it has no rule for choosing an expert unseen"

    def __init_subclass__(cls, name: str | None = None, register: bool = True) -> None:
        cls.name = name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
        cls.__repr__ = Algorithm.__repr__  # type: ignore[method-assign]
        taken = ALGORITHMS.get(cls.name)
        if register and not (taken and taken.__module__.startswith("hedgerow.")):
            ALGORITHMS[cls.name] = cls

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self.settings.items())})"
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that were given."""
        values = {field.name: (getattr(self, field.name), field.default) for field in fields(self)}
        return {name: value for name, (value, default) in values.items() if value is not default}

    @property
    def last_round(self) -> int | None:
        """The round after which it refuses to go on, if there is one."""
        return None

    @abstractmethod
    def start(self, problem: Problem) -> CompiledLearner:
        """Return a learner that has seen no round.

        Args:
            problem: The numbers of `experts` and `actions`, and the priors.
        """

    def exploring(self, explore: Amount) -> Amount:
        """Return what it does with this `explore` setting. Only an algorithm that forecasts explores by itself."""
        return explore if (self.forecasts if explore == "auto" else self.takes_floors) else 0.0

    def require(self, ability: str, feature: str) -> None:
        """Raise `UnsupportedError`, which names `feature`, unless the class variable `ability` is set."""
        if not getattr(self, ability):
            raise UnsupportedError(f"{type(self).__name__} takes no {feature}; Auto and Adaptive do")

    def start_restricted(self, problem: Problem) -> RestrictedLearner:
        """Return a learner for restricted advice, or raise `UnsupportedError`."""
        if self.not_restricted:
            raise UnsupportedError(
                f"{type(self).__name__} cannot play under restricted advice, because {self.not_restricted}; "
                "use Adaptive, Exp4 or QFTRL"
            )
        return new_restricted_learner(self.start(problem), problem.experts, self.memo_size(problem))

    def bound(self, problem: Problem, conditions: Conditions) -> Bound | None:
        """Return the bound on its expected regret, if a theorem covers these settings and conditions."""
        return None

    def memo_size(self, problem: Problem) -> int:
        """Return how many numbers the learner notes with a decision. When the problem grows, zeros are added."""
        return 0

    def for_rounds(self, rounds: int) -> Self:
        """Return this algorithm, tuned for this many rounds if it needs a horizon and has none."""
        return self

    def offline_learner(self, learner: Any) -> CompiledLearner:
        """Return the learner that a warm start teaches. It shares with `learner` the parts that should learn."""
        return cast(CompiledLearner, learner)

    def resize(self, learner: Any, problem: Problem, retired: Flags) -> CompiledLearner:
        """Return `learner` for a problem with more experts or actions. `retired` is a mask of its old experts."""
        raise NotImplementedError

    @property
    def takes_new_members(self) -> bool:
        """Whether experts and actions can be added, which is so if it defines `resize`."""
        return type(self).resize is not Algorithm.resize


@dataclass(frozen=True)
class HorizonTuned(Algorithm, register=False):
    """An algorithm whose theorem tunes it for a known number of rounds. It refuses any round past them."""

    horizon: int | None = None

    def __post_init__(self) -> None:
        if self.horizon is not None:
            object.__setattr__(self, "horizon", checks.whole("horizon", self.horizon, 1, 2**62))

    @property
    def last_round(self) -> int | None:
        return self.horizon

    def for_rounds(self, rounds: int) -> Self:
        return self if self.horizon else replace(self, horizon=rounds)

    def known_horizon(self) -> int:
        if self.horizon is None:
            name = type(self).__name__
            raise InputError(f"{name} is tuned for a number of rounds: give {name}(horizon=...), or use Auto")
        return self.horizon


@dataclass(frozen=True)
class FixedRate(HorizonTuned, register=False):
    """A horizon-tuned algorithm with one learning rate. Given only a `rate`, it never stops."""

    rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate is not None:
            object.__setattr__(self, "rate", checks.number("rate", self.rate, 0, 1e12))

    @abstractmethod
    def tuned_rate(self, problem: Problem, horizon: int) -> float: ...

    def tuned_bound(self, problem: Problem, horizon: int) -> Bound | None:
        return None

    def bound(self, problem: Problem, conditions: Conditions) -> Bound | None:
        return self.tuned_bound(problem, self.known_horizon()) if self.rate is None else None

    def rate_for(self, problem: Problem) -> float:
        return self.tuned_rate(problem, self.known_horizon()) if self.rate is None else self.rate
