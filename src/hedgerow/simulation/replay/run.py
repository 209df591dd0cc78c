"""Learners on a table of past rounds, each seeing only the outcome of what it plays."""

import os
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hedgerow.algorithms import DEFAULT
from hedgerow.data.files.table_file import TableSource
from hedgerow.data.names import list_names
from hedgerow.data.replay.table import ReplayTable, read_replay_table
from hedgerow.environments import Table
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.kernels.evidence.sums import Evidence
from hedgerow.report.blocks import Block
from hedgerow.simulation.replay.evidence import gather
from hedgerow.simulation.replay.hindsight import Agreement, Hindsight, look_back, measure_agreement
from hedgerow.simulation.results import Results
from hedgerow.simulation.simulate import Algorithms, simulate
from hedgerow.simulation.spread import Progress
from hedgerow.verdict import Leaderboard, Verdict

if TYPE_CHECKING:
    import polars as pl

RIVALS = ("exp4", "qftrl", "doubling-qftrl", "thompson", "even-split")


@dataclass(frozen=True, repr=False, eq=False)
class Replay(Results):
    """`Results`, and what the table shows in hindsight."""

    table: ReplayTable

    @cached_property
    def hindsight(self) -> Hindsight:
        return look_back(self.table)

    @cached_property
    def agreement(self) -> Agreement | None:
        return None if self.table.advice is None else measure_agreement(self.table.advice)

    @property
    def best(self) -> int:
        return self.hindsight.ranking[0]

    @property
    def best_expert(self) -> str:
        return self.experts[self.best]

    @property
    def best_expert_loss(self) -> float:
        """Its total over the rounds that it answered."""
        return float(self.hindsight.losses[self.best])

    @cached_property
    def witness(self) -> str | None:
        """The learner whose first run the leaderboard rests on: the first that knows its probabilities."""
        return next((name for name, one in self.algorithms.items() if one.knows_probabilities), None)

    def leaderboard(self, *, incumbent: str | None = None, confidence: float = 0.95) -> "pl.DataFrame":
        """What `Bandit.leaderboard` would have shown at the end, from the played actions' outcomes alone."""
        if incumbent is not None and incumbent not in self.experts:
            raise InputError(f"The incumbent {incumbent!r} is not {list_names(self.experts, 'or')}.")
        return self._standings(confidence).leaderboard(
            None if incumbent is None else self.experts.index(incumbent)
        )

    def verdict(self, *, tolerance: float = 0.0, confidence: float = 0.95) -> Verdict:
        """What `Bandit.verdict` would have said at the end."""
        return self._standings(confidence).verdict(tolerance)

    @cached_property
    def _evidence(self) -> Evidence:
        if self.witness is None:
            raise UnsupportedError("A leaderboard needs a learner that knows the probabilities of its plays.")
        return gather(self.algorithms[self.witness], self.environment, self.rounds, self.seeds[0], self.delay)

    def _standings(self, confidence: float) -> Leaderboard:
        units = self.table.scale.from_loss(1), self.table.scale.from_loss(0)
        return Leaderboard(self._evidence, self.experts, units=units, confidence=confidence)

    def to_dict(self) -> dict[str, Any]:
        """What `hedgerow replay --json` prints."""
        summary = self.summary()
        return {
            "rounds": self.rounds,
            "experts": self.problem.experts,
            "actions": self.problem.actions,
            "seeds": len(self.seeds),
            "delay": self.delay,
            "best_expert": self.best_expert,
            "best_expert_loss": self.best_expert_loss,
            "best_expert_rounds": int(self.hindsight.answered[self.best]),
            "even_split_loss": self.hindsight.split_loss,
            **{name: dict(summary.select("algorithm", name).iter_rows()) for name in summary.columns[1:]},
            "agreement": asdict(self.agreement) if self.agreement else None,
            "leaderboard": self.leaderboard().to_dicts() if self.witness else None,
            "verdict": asdict(self.verdict()) if self.witness else None,
            "left_out": self.table.left_out,
            "cautions": self.table.cautions,
        }

    def blocks(self) -> list[Block]:
        from hedgerow.simulation.replay.report import describe

        return describe(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained HTML page."""
        from hedgerow.report.page import write_page

        write_page(path, f"Replay of {self.table.name}", self.blocks())


def replay(
    table: TableSource,
    label: str | None = None,
    algorithms: Algorithms | None = None,
    seeds: int | Iterable[int] = 8,
    *,
    experts: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    bounds: tuple[float, float] | None = None,
    rows: int | None = None,
    sheet: str | None = None,
    exact_names: bool = False,
    delay: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Replay:
    """How learners would have done on a table (a path, or a Polars or pandas frame) with a row per round.

    Outcomes are the `label` column of right actions, or columns loss:ACTION or reward:ACTION within
    `bounds`. An expert is a column of actions, or columns EXPERT:ACTION of probabilities; `experts` and
    `ignore` choose among them. `rows` keeps the first rows only, and `exact_names` keeps `Cat` apart from
    `cat`. Each outcome reaches the learner `delay` rounds late. Any judgement made in reading is a warning.
    """
    read = read_replay_table(
        table,
        label=label,
        experts=experts,
        ignore=ignore,
        bounds=bounds,
        rows=rows,
        sheet=sheet,
        exact_names=exact_names,
    )
    for caution in read.cautions:
        warnings.warn(caution, stacklevel=2)
    return replay_table(
        read, algorithms, seeds, delay=delay, workers=workers, executor=executor, progress=progress
    )


def replay_table(
    table: ReplayTable, algorithms: Algorithms | None, seeds: int | Iterable[int], **options: Any
) -> Replay:
    """`replay` for a table that has been read. The `options` are those of `simulate`."""
    chosen = [DEFAULT, *RIVALS] if algorithms is None else algorithms
    return Replay(**vars(simulate(chosen, as_environment(table), seeds=seeds, **options)), table=table)


def as_environment(table: ReplayTable) -> Table:
    return Table(
        losses=table.losses,
        labels=table.labels,
        advice=table.advice,
        experts=table.experts,
        actions=table.actions,
    )
