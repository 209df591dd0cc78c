"""The results of a simulation."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hedgerow.algorithms import Algorithm, Conditions, Problem
from hedgerow.environments import Environment
from hedgerow.kernels.arrays import Floats, Integers
from hedgerow.phrases import count, number
from hedgerow.report.base import Report
from hedgerow.report.blocks import Block, Chart, TableBlock
from hedgerow.simulation.exploring import Aim
from hedgerow.theory.bounds import Bound

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


def expert_names(environment: Environment, problem: Problem) -> list[str]:
    names = environment.experts if problem.advised else environment.actions
    return [str(name) for name in names or range(problem.experts)]


@dataclass(frozen=True, repr=False, eq=False)
class Results(Report):
    """The results of `simulate`. Printing them shows a summary.

    Attributes:
        algorithms: The algorithms by label, in the order of the arrays' first axis.
        environment: The environment that they played.
        problem: The numbers of experts and actions.
        rounds: The length of each run.
        seeds: The seeds of the runs.
        delay: The number of rounds by which each outcome reached the learner late.
        checkpoints: The round counts at which `curves` and `weights` were recorded.
        curves: The [algorithm, seed, checkpoint] regret against the best expert so far.
        losses: The [algorithm, seed] total loss.
        expert_losses: The [algorithm, expert] total loss, averaged over the seeds. An expert that abstains in
            a round is charged the learner's loss.
        weights: The [algorithm, checkpoint, expert] weights, averaged over the seeds.
        abstained: Whether any expert ever abstained.
        aim: The settings `explore`, `tolerance` and `incumbent`.
    """

    algorithms: dict[str, Algorithm]
    environment: Environment
    problem: Problem
    rounds: int
    seeds: list[int]
    delay: int
    checkpoints: Integers
    curves: Floats
    losses: Floats
    expert_losses: Floats
    weights: Floats
    abstained: bool
    aim: Aim

    @property
    def regret(self) -> Floats:
        """The [algorithm, seed] regret against the best expert in hindsight, in mean losses if known."""
        return self.curves[:, :, -1]

    def bounds(self) -> dict[str, Bound]:
        """Return the proved bounds on the expectation of `regret`.

        No theorem covers a delay. None applies either if experts abstain or the environment reacts to the
        learner: the best expert then depends on the learner's own draws, but the theorems are about an expert
        that is fixed in advance.

        Returns:
            The bound of each algorithm that a theorem covers in this simulation, by label.
        """
        environment, problem = self.environment, self.problem
        if self.delay or self.abstained or not environment.oblivious:
            return {}
        capacity = min(environment.capacity(self.rounds), problem.width - 1)
        soft = environment.start(self.seeds[0]).advice.ndim == 2
        conditions = Conditions(self.rounds, capacity, environment.restricted, soft)
        found = {name: algorithm.bound(problem, conditions) for name, algorithm in self.algorithms.items()}
        # No bound allows for a fixed share of exploring.
        is_covered = {
            name: algorithm.exploring(self.aim.explore) in (0, "auto")
            for name, algorithm in self.algorithms.items()
        }
        return {name: bound for name, bound in found.items() if bound and is_covered[name]}

    @property
    def experts(self) -> list[str]:
        """The experts' names. If there is no advice, each action counts as an expert."""
        return expert_names(self.environment, self.problem)

    @property
    def best(self) -> int:
        """The position of the expert with the lowest mean total loss in the first algorithm's runs."""
        return int(self.expert_losses[0].argmin())

    def summary(self) -> "pl.DataFrame":
        """Summarise the runs of each algorithm.

        Returns:
            A frame with the columns `algorithm`, `regret` (the mean over the seeds), `standard_error` and
            `loss_per_round`.
        """
        import polars as pl

        return pl.DataFrame(
            {
                "algorithm": list(self.algorithms),
                "regret": self.regret.mean(axis=1),
                "standard_error": pl.Series(standard_error(self.regret), nan_to_null=True),
                "loss_per_round": self.losses.mean(axis=1) / self.rounds,
            }
        )

    def plot(self, bounds: bool = True) -> "Figure":
        """Plot the mean regret over time, with two standard errors on either side.

        Args:
            bounds: Whether to mark each of `bounds()` that is below the number of rounds with a dotted line.

        Returns:
            A Matplotlib figure. Save it with `.savefig(path)`.
        """
        from hedgerow.report.curves import plot_regret

        means, errors = self.curves.mean(axis=1), np.nan_to_num(standard_error(self.curves))
        proved = self.bounds() if bounds else {}
        return plot_regret(list(self.algorithms), self.checkpoints, means, errors, proved)

    def plot_weights(self) -> "Figure":
        """Plot each algorithm's weights on the experts over time, averaged over the seeds.

        Returns:
            A Matplotlib figure with a panel for each algorithm.
        """
        from hedgerow.report.curves import plot_weights

        return plot_weights(list(self.algorithms), self.experts, self.checkpoints, self.weights, self.best)

    def blocks(self) -> list[Block]:
        """Return the text, tables and charts that `hedgerow.report` shows for these results."""
        headers = ["Algorithm", "Regret", "Standard error", "Loss a round"]
        rows = [[name, *map(number, figures)] for name, *figures in self.summary().rows()]
        return [
            f"{count(self.rounds, 'round')}, {count(len(self.seeds), 'seed')}.",
            TableBlock(headers, rows, highlight=[int(self.regret.mean(axis=1).argmin())]),
            self.regret_chart(),
        ]

    def regret_chart(self) -> Chart:
        """Return `plot` with its caption, as a block for `hedgerow.report`."""
        means = f"Means of {len(self.seeds):,} seeds, with two standard errors either side."
        lines = "A flat line is keeping pace with the best expert; a dotted one is a proved ceiling."
        return Chart(self.plot, f"{means if len(self.seeds) > 1 else 'One seed.'} {lines}")


def standard_error(values: Floats) -> Floats:
    """Return the standard error of the mean over axis 1, the seeds. It is NaN if there is only one seed."""
    seeds = values.shape[1]
    deviation: Floats = values.std(axis=1, ddof=1) if seeds > 1 else np.full_like(values[:, 0], np.nan)
    return deviation / math.sqrt(seeds)
