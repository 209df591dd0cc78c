"""The arguments and the results of an experiment."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from hedgerow.algorithms import Algorithm
from hedgerow.environments import Environment
from hedgerow.kernels.arrays import Floats
from hedgerow.simulation.simulate import simulate


@dataclass(frozen=True)
class Size:
    """The size of an experiment.

    Args:
        seeds: The number of runs behind each point, at least 2.
        stretch: A factor that multiplies the number of rounds of every run.
        workers: The number of threads. The default is one for each core.
    """

    seeds: int
    stretch: int = 1
    workers: int | None = None


QUICK, FULL = Size(seeds=16), Size(seeds=64, stretch=4)


@dataclass(frozen=True, order=True)
class Estimate:
    """A mean with its standard error."""

    mean: float
    error: float = 0.0

    @classmethod
    def of(cls, samples: Floats) -> "Estimate":
        """Estimate the mean of `samples`."""
        return cls(float(samples.mean()), float(samples.std(ddof=1)) / math.sqrt(len(samples)))

    @property
    def high(self) -> float:
        """The mean plus two standard errors."""
        return self.mean + 2 * self.error

    @property
    def low(self) -> float:
        """The mean minus two standard errors."""
        return self.mean - 2 * self.error

    def __truediv__(self, unit: float) -> "Estimate":
        return Estimate(self.mean / unit, self.error / unit)


@dataclass(frozen=True)
class Check:
    """One test of a claim: what was required, what the runs measured, and whether that passed."""

    required: str
    measured: str
    passed: bool


@dataclass(frozen=True)
class PlotData:
    """The data of one figure. Each of `lines` maps x to y. `guides` are formulas, and are drawn dashed."""

    name: str
    caption: str
    xlabel: str
    ylabel: str
    lines: dict[str, dict[float, Estimate]]
    guides: dict[str, dict[float, float]] = field(default_factory=dict)
    log_y: bool = False
    steps: bool = False  # If this is set, each line is a single run, drawn as a step function.


@dataclass(frozen=True)
class Finding:
    """The result of an experiment.

    Attributes:
        claim: The claim, in one sentence.
        method: How it was tested.
        checks: The tests, each with the fields `required`, `measured` and `passed`.
        exhibits: The data of each figure.
    """

    claim: str
    method: str
    checks: list[Check]
    exhibits: list[PlotData]

    @property
    def holds(self) -> bool:
        """Whether every check passed."""
        return all(check.passed for check in self.checks)


def regret(algorithm: Algorithm, environment: Environment, rounds: int, size: Size) -> Estimate:
    """Estimate the expected regret of `algorithm` from `size.seeds` runs."""
    return Estimate.of(simulate(algorithm, environment, rounds, size.seeds, workers=size.workers).regret[0])


def check_bound(subject: str, pairs: Iterable[tuple[Estimate, float]]) -> Check:
    """Check that each estimate is at least two standard errors below its bound."""
    worst = max(estimate.high / bound for estimate, bound in pairs)
    return Check(f"{subject} stays under its bound", f"at most {worst:.0%} of it", worst <= 1)
