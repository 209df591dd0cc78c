"""What a simulation found."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hedgerow.algorithms import Algorithm, Conditions, Problem
from hedgerow.environments import Environment
from hedgerow.kernels.arrays import Floats, Integers
from hedgerow.report.blocks import Block, Chart, Table, count, number
from hedgerow.theory.bounds import Bound

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    algorithms: dict[str, Algorithm]
    environment: Environment
    problem: Problem
    rounds: int
    seeds: list[int]
    delay: int
    checkpoints: Integers  # numbers of rounds
    curves: Floats  # [algorithm, seed, checkpoint] regret against the best expert so far
    losses: Floats  # [algorithm, seed] total
    expert_losses: Floats  # [algorithm, expert] mean total; a sleeper is charged what the learner was
    weights: Floats  # [algorithm, checkpoint, expert] mean over the seeds
    abstained: bool  # whether any expert ever did

    @property
    def regret(self) -> Floats:
        """[algorithm, seed] against the best expert in hindsight, in mean losses where they are known."""
        return self.curves[:, :, -1]

    def bounds(self) -> dict[str, Bound]:
        """Each algorithm's bound on the expectation of `regret`, where a theorem covers this run.

        None covers a delay. And where experts abstain or the environment reacts, which expert is best depends
        on the learner's own draws, while the theorems speak of one expert fixed beforehand.
        """
        environment, problem = self.environment, self.problem
        if self.delay or self.abstained or not environment.oblivious:
            return {}
        capacity = min(environment.capacity(self.rounds), problem.width - 1)
        soft = environment.start(self.seeds[0]).advice.ndim == 2
        conditions = Conditions(self.rounds, capacity, environment.restricted, soft)
        found = {name: algorithm.bound(problem, conditions) for name, algorithm in self.algorithms.items()}
        return {name: bound for name, bound in found.items() if bound}

    @property
    def experts(self) -> list[str]:
        """Their names. Where there is no advice, each action is an expert."""
        names = self.environment.experts if self.problem.advised else self.environment.actions
        return [str(name) for name in names or range(self.problem.experts)]

    @property
    def best(self) -> int:
        """The expert with the lowest mean total beside the first algorithm."""
        return int(self.expert_losses[0].argmin())

    def summary(self) -> "pl.DataFrame":
        """A row for each algorithm: its mean regret with the standard error, and its mean loss a round."""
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
        """Mean regret over time, with two standard errors either side. Save it with `.savefig(path)`.

        A dotted level marks each of `.bounds()` that is below the number of rounds.
        """
        from hedgerow.report.curves import plot_regret

        errors = np.nan_to_num(standard_error(self.curves))
        return plot_regret(
            list(self.algorithms),
            self.checkpoints,
            self.curves.mean(axis=1),
            errors,
            self.bounds() if bounds else {},
        )

    def plot_weights(self) -> "Figure":
        """Each algorithm's weights on the experts over time, averaged over the seeds."""
        from hedgerow.report.curves import plot_weights

        return plot_weights(list(self.algorithms), self.experts, self.checkpoints, self.weights, self.best)

    def blocks(self) -> list[Block]:
        """The results in words, tables and charts, for `hedgerow.report` to show."""
        headers = ["Algorithm", "Regret", "Standard error", "Loss a round"]
        rows = [[name, *map(number, figures)] for name, *figures in self.summary().rows()]
        return [
            f"{count(self.rounds, 'round')}, {count(len(self.seeds), 'seed')}.",
            Table(headers, rows, highlight=[int(self.regret.mean(axis=1).argmin())]),
            self.regret_chart(),
        ]

    def regret_chart(self) -> Chart:
        seeds = len(self.seeds)
        spread = (
            f"Means of {seeds:,} seeds, with two standard errors either side." if seeds > 1 else "One seed."
        )
        return Chart(
            self.plot,
            f"{spread} A flat line is keeping pace with the best expert; a dotted one is a proved ceiling.",
        )

    def _repr_html_(self) -> str:
        from hedgerow.report.page import render_fragment

        return render_fragment(self.blocks())

    def __repr__(self) -> str:
        from hedgerow.report.text import render_text

        return render_text(self.blocks())


def standard_error(values: Floats) -> Floats:
    """Of the mean over axis 1, the seeds; NaN if there is only one."""
    seeds = values.shape[1]
    spread: Floats = values.std(axis=1, ddof=1) if seeds > 1 else np.full_like(values[:, 0], np.nan)
    return spread / math.sqrt(seeds)
