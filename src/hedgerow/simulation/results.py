"""What a simulation found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hedgerow.algorithms import Algorithm, Conditions, Problem
from hedgerow.environments import Environment
from hedgerow.kernels.arrays import Floats, Integers
from hedgerow.theory.bounds import Bound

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
        conditions = Conditions(self.rounds, capacity, environment.restricted)
        found = {name: algorithm.bound(problem, conditions) for name, algorithm in self.algorithms.items()}
        return {name: bound for name, bound in found.items() if bound}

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
