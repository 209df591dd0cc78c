"""Learners on a table of past rounds, each seeing only the outcome of what it plays."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from hedgerow.algorithms import DEFAULT
from hedgerow.environments import Table
from hedgerow.report.blocks import Block
from hedgerow.simulation.hindsight import Agreement, Hindsight, look_back, measure_agreement
from hedgerow.simulation.results import Results
from hedgerow.simulation.simulate import Algorithms, simulate
from hedgerow.simulation.spread import Progress
from hedgerow.tables.files import TableSource
from hedgerow.tables.replay.table import ReplayTable, read_replay_table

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
            "left_out": self.table.left_out,
            "cautions": self.table.cautions,
        }

    def blocks(self) -> list[Block]:
        from hedgerow.simulation.replay_report import describe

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
    return replay_table(read, algorithms, seeds, delay=delay, workers=workers, progress=progress)


def replay_table(
    table: ReplayTable, algorithms: Algorithms | None, seeds: int | Iterable[int], **options: Any
) -> Replay:
    """`replay` for a table that has been read. The `options` are those of `simulate`."""
    environment = Table(
        losses=table.losses,
        labels=table.labels,
        advice=table.advice,
        experts=table.experts,
        actions=table.actions,
    )
    chosen = [DEFAULT, *RIVALS] if algorithms is None else algorithms
    return Replay(**vars(simulate(chosen, environment, seeds=seeds, **options)), table=table)
