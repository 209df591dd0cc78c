"""What every algorithm has in common. An `Algorithm` is settings; it starts a learner, which is state."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from hedgerow import checks
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.restricted import RestrictedLearner, new_restricted_learner
from hedgerow.kernels.rounds import CompiledLearner
from hedgerow.theory.bounds import Bound

ALGORITHMS: dict[str, type["Algorithm"]] = {}


@dataclass(frozen=True)
class Problem:
    """What a learner is told before the first round. With no advice, each action is its own expert."""

    experts: int
    actions: int
    advised: bool = True
    priors: Floats | None = None  # [N] positive, in proportion to the trust in each expert

    @property
    def width(self) -> int:
        """The most actions that the advice can tell apart, min(K, N)."""
        return min(self.experts, self.actions)

    @property
    def trust(self) -> Floats:
        """The priors, equal unless given."""
        return np.ones(self.experts) if self.priors is None else self.priors


@dataclass(frozen=True)
class Conditions:
    """What a bound may depend on, in a run with equal priors, no delay and no abstention."""

    rounds: int
    capacity: float  # at least the mean over the rounds
    restricted: bool = False
    soft: bool = True  # the advice may be distributions


@dataclass(frozen=True, repr=False)
class Algorithm(ABC):
    name: ClassVar[str]
    full_information: ClassVar[bool] = False  # it must see every action's outcome
    knows_probabilities: ClassVar[bool] = True  # they are the real chances, given the past
    plays_its_weights: ClassVar[bool] = True  # otherwise they only say whom it trusts
    takes_priors: ClassVar[bool] = False
    takes_floors: ClassVar[bool] = False
    # None if `weigh`, and `learn` with a memo of zeros and only the played action's advice, are all it needs.
    not_restricted: ClassVar[str | None] = "it has no rule for choosing an expert unseen"

    def __init_subclass__(cls, name: str | None = None, enrol: bool = True) -> None:
        cls.name = name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
        cls.__repr__ = Algorithm.__repr__  # type: ignore[method-assign]
        taken = ALGORITHMS.get(cls.name)
        if enrol and not (taken and taken.__module__.startswith("hedgerow.")):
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
        """The round after which it refuses to go on."""
        return None

    @abstractmethod
    def start(self, problem: Problem) -> CompiledLearner: ...

    def start_restricted(self, problem: Problem) -> RestrictedLearner:
        """A learner for restricted advice."""
        if self.not_restricted:
            raise UnsupportedError(
                f"{type(self).__name__} cannot play under restricted advice, because {self.not_restricted}; "
                "use Adaptive, Exp4 or QFTRL"
            )
        return new_restricted_learner(self.start(problem), problem.experts, self.memo_size(problem))

    def bound(self, problem: Problem, conditions: Conditions) -> Bound | None:
        """The theorem that covers it with these settings, if there is one."""
        return None

    def memo_size(self, problem: Problem) -> int:
        """How many numbers the learner notes with a decision. A larger problem's memo is padded with 0."""
        return 0

    def for_rounds(self, rounds: int) -> Self:
        """This algorithm, told the length of a simulation."""
        return self

    def resize(self, learner: Any, problem: Problem, retired: Flags) -> CompiledLearner:
        """`learner` for a problem with experts or actions appended. `retired` marks the old experts."""
        raise UnsupportedError(
            f"{type(self).__name__} cannot take new experts or actions; Auto and Adaptive can"
        )


@dataclass(frozen=True)
class HorizonTuned(Algorithm, enrol=False):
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
class FixedRate(HorizonTuned, enrol=False):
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
