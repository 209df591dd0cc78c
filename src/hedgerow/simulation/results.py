"""What a simulation found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hedgerow.algorithms import Algorithm, Problem
from hedgerow.environments import Environment
from hedgerow.kernels.arrays import Floats, Integers

if TYPE_CHECKING:
    import polars as pl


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

    @property
    def regret(self) -> Floats:
        """[algorithm, seed] against the best expert in hindsight, in mean losses where they are known."""
        return self.curves[:, :, -1]

    def summary(self) -> "pl.DataFrame":
        """A row for each algorithm: its mean regret with the standard error, and its mean loss a round."""
        import polars as pl

        seeds = len(self.seeds)
        error = self.regret.std(axis=1, ddof=1) / np.sqrt(seeds) if seeds > 1 else [None] * len(self.regret)
        return pl.DataFrame(
            {
                "algorithm": list(self.algorithms),
                "regret": self.regret.mean(axis=1),
                "standard_error": pl.Series(error, dtype=pl.Float64),
                "loss_per_round": self.losses.mean(axis=1) / self.rounds,
            }
        )

    def __repr__(self) -> str:
        return f"{self.rounds:,} rounds, {len(self.seeds)} seeds\n{self.summary()}"
