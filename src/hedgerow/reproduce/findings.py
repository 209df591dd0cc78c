"""What an experiment is given, and what it hands back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from hedgerow.algorithms import Algorithm
from hedgerow.environments import Environment
from hedgerow.kernels.arrays import Floats
from hedgerow.simulation.simulate import simulate


@dataclass(frozen=True)
class Size:
    seeds: int  # runs behind each point, at least 2
    stretch: int = 1  # multiplies every horizon
    workers: int | None = None


QUICK, FULL = Size(seeds=16), Size(seeds=64, stretch=4)


@dataclass(frozen=True, order=True)
class Estimate:
    mean: float
    error: float = 0.0  # the standard error

    @classmethod
    def of(cls, samples: Floats) -> "Estimate":
        return cls(float(samples.mean()), float(samples.std(ddof=1)) / math.sqrt(len(samples)))

    @property
    def high(self) -> float:
        return self.mean + 2 * self.error

    @property
    def low(self) -> float:
        return self.mean - 2 * self.error

    def __truediv__(self, unit: float) -> "Estimate":
        return Estimate(self.mean / unit, self.error / unit)


@dataclass(frozen=True)
class Check:
    """One test of a claim: what was required, and what the runs gave."""

    required: str
    measured: str
    passed: bool


@dataclass(frozen=True)
class Exhibit:
    """The numbers behind one figure. Each line maps x to y; `guides` are formulas, drawn dashed."""

    name: str
    caption: str
    xlabel: str
    ylabel: str
    lines: dict[str, dict[float, Estimate]]
    guides: dict[str, dict[float, float]] = field(default_factory=dict)
    log_y: bool = False
    steps: bool = False  # the lines are single runs that hold each value until the next


@dataclass(frozen=True)
class Finding:
    claim: str
    method: str
    checks: list[Check]
    exhibits: list[Exhibit]

    @property
    def holds(self) -> bool:
        return all(check.passed for check in self.checks)


def regret(algorithm: Algorithm, environment: Environment, rounds: int, size: Size) -> Estimate:
    return Estimate.of(simulate(algorithm, environment, rounds, size.seeds, workers=size.workers).regret[0])


def stays_under(subject: str, pairs: Iterable[tuple[Estimate, float]]) -> Check:
    """Each estimate must be below its bound by two standard errors."""
    worst = max(estimate.high / bound for estimate, bound in pairs)
    return Check(f"{subject} stays under its bound", f"at most {worst:.0%} of it", worst <= 1)
