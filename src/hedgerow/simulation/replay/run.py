"""Run learners on a table of past rounds. Each sees only the outcome of the action that it plays."""

import os
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

from hedgerow.algorithms import DEFAULT
from hedgerow.data.files.table_file import TableSource
from hedgerow.data.replay.table import ReplayTable, read_replay_table
from hedgerow.environments import Table
from hedgerow.report.blocks import Block
from hedgerow.simulation.parallel import Progress
from hedgerow.simulation.replay.analysis import ReplayAnalysis
from hedgerow.simulation.replay.report import describe
from hedgerow.simulation.simulate import Algorithms, simulate
from hedgerow.verdict.result import Amount
from hedgerow.verdict.settings import checked_tolerance

BASELINES = ("exp4", "qftrl", "doubling-qftrl", "thompson", "even-split")


class Replay(ReplayAnalysis):
    """The results of `replay`. Printing them shows a report.

    It has everything in `Results`, and also `best_expert`, `leaderboard`, `verdict`, `lift`, `to_dict` and `report`.
    """

    def blocks(self) -> list[Block]:
        """Return the text, tables and charts that `hedgerow.report` shows for this replay."""
        return describe(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the report as a self-contained HTML page.

        Args:
            path: The file to write.

        Raises:
            OSError: The file cannot be written.
        """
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
    incumbent: str | None = None,
    explore: Amount = "auto",
    tolerance: Amount = "auto",
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Replay:
    """Show how learners would have done on a table with a row for each round.

    The outcomes are a column of right actions, or columns named loss:ACTION or reward:ACTION. An expert is a
    column of actions, or columns of probabilities named EXPERT:ACTION. Each guess that is made in reading the
    table is issued as a warning.

    Args:
        table: The path of a CSV, TSV, xlsx or Parquet file, or a Polars or pandas frame.
        label: The column of right actions, if the table has no loss or reward columns.
        algorithms: The algorithms, as for `simulate`. By default, the default algorithm and five baselines.
        seeds: The number of runs of each algorithm, or the seeds themselves.
        experts: The only columns to use as experts. A name may contain `*`.
        ignore: The columns to leave out. A name may contain `*`.
        bounds: The range of the losses or rewards, if it is not 0 to 1.
        rows: The number of rows to read, from the first. The default is all of them.
        sheet: The sheet to read from a workbook.
        exact_names: Whether to keep names such as `Cat` and `cat` apart.
        delay: The number of rounds by which each outcome reaches the learner late.
        incumbent: The expert that the lift and the differences are measured from.
        explore: As for `Bandit`, for the algorithms that take it. With 0, each learner runs bare.
        tolerance: As for `Bandit`, in the outcomes' units.
        workers: The number of threads. The default is one for each core.
        executor: A `concurrent.futures` executor or a Dask client to run on, instead of threads.
        progress: A function that is called with the rounds played so far and the total.

    Returns:
        The results of the runs, with the experts' performance in hindsight.

    Raises:
        InputError: The table cannot be read, or an argument is invalid.
        WorkerError: The executor's workers died or have another release of hedgerow.

    Example:
        >>> import hedgerow as hr
        >>> import polars as pl
        >>> truth = ["cat", "dog"] * 50
        >>> table = pl.DataFrame({"truth": truth, "old": ["cat"] * 100, "new": truth})
        >>> hr.replay(table, "truth", "exp4", seeds=2).best_expert
        'new'
    """
    read = read_replay_table(table, label, experts, ignore, rows, sheet, exact_names, bounds)
    for caution in read.cautions:
        warnings.warn(caution, stacklevel=2)
    return replay_table(
        read, algorithms, seeds, tolerance, explore=explore, incumbent=incumbent,
        delay=delay, workers=workers, executor=executor, progress=progress,
    )  # fmt: skip


def replay_table(
    table: ReplayTable,
    algorithms: Algorithms | None,
    seeds: int | Iterable[int],
    tolerance: Amount,
    **options: Any,
) -> Replay:
    """Run `replay` on a table that has already been read. The `options` are passed to `simulate`."""
    chosen = [DEFAULT, *BASELINES] if algorithms is None else algorithms
    if (tolerance := checked_tolerance(tolerance)) != "auto":
        tolerance /= table.scale.high - table.scale.low
    results = simulate(chosen, as_environment(table), seeds=seeds, tolerance=tolerance, **options)
    return Replay(**vars(results), table=table)


def as_environment(table: ReplayTable) -> Table:
    names: Any = {"experts": table.experts, "actions": table.actions}
    return Table(losses=table.losses, labels=table.labels, advice=table.advice, **names)
