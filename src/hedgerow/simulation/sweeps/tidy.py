"""Arrange a sweep's results as a table with a row for each run, and summarise them."""

from typing import Any

import numpy as np
import polars as pl

from hedgerow.phrases import count, number
from hedgerow.report.blocks import Block, Lead, Note, TableBlock
from hedgerow.simulation.run import checkpoints_for
from hedgerow.simulation.sweeps.entries import Entry, as_text
from hedgerow.simulation.sweeps.plan import Plan

POINT_COLUMNS = ("environment", "algorithm", "rounds", "delay")
MAX_ROWS_SHOWN = 200


def tidy_runs(plan: Plan, results: pl.DataFrame) -> pl.DataFrame:
    """Join the results, which are in the plan's order, to the settings and the seed of each run."""
    points = plan.points
    grid = pl.DataFrame(
        {
            "environment": [point.environment_entry.label for point in points],
            "algorithm": [point.algorithm_entry.label for point in points],
            "experts": [point.problem.experts for point in points],
            "actions": [point.problem.actions for point in points],
            "rounds": [point.rounds for point in points],
            "delay": [point.delay for point in points],
        }
    )
    settings = pl.DataFrame(
        setting_columns("environment", [point.environment_entry for point in points])
        + setting_columns("algorithm", [point.algorithm_entry for point in points])
    )
    each = np.repeat(np.arange(len(points)), len(plan.seeds))
    seeds = pl.Series("seed", np.tile(plan.seeds, len(points)))
    columns = [*grid[each], seeds, results["regret"], results["loss"], *settings[each]]
    if plan.curves:
        checkpoints = [pl.Series(checkpoints_for(point.rounds, point.problem.experts)) for point in points]
        curves = [pl.Series(np.frombuffer(curve, "<f8")) for curve in results["curve"]]
        columns += [pl.Series("checkpoints", checkpoints)[each], pl.Series("curve", curves)]
    return pl.DataFrame(columns)


def setting_columns(kind: str, entries: list[Entry]) -> list[pl.Series]:
    """Return a column for the entries' name, and one for each setting that any of them has."""
    keys = dict.fromkeys(key for entry in entries for key in entry.settings)
    return [pl.Series(f"{kind}.name", [entry.name for entry in entries])] + [
        setting_column(f"{kind}.{key}", [entry.settings.get(key) for entry in entries]) for key in keys
    ]


def setting_column(name: str, values: list[Any]) -> pl.Series:
    """Return a column of numbers or booleans if possible, and otherwise of text, with lists as JSON."""
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int, float} or kinds == {bool}:
        return pl.Series(name, values, strict=False)
    return pl.Series(name, [None if value is None else as_text(value) for value in values])


def summarise(runs: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each point of the grid, averaged over its seeds."""
    return runs.group_by(POINT_COLUMNS, maintain_order=True).agg(
        seeds=pl.len(),
        regret=pl.mean("regret"),
        standard_error=pl.std("regret") / pl.len().sqrt(),
        loss_per_round=(pl.col("loss") / pl.col("rounds")).mean(),
    )


def summary_blocks(summary: pl.DataFrame, reused: int, output: str) -> list[Block]:
    delayed = bool(summary["delay"].max())
    shown = summary.with_columns(
        problem=pl.int_range(pl.len()).min().over("environment", "rounds", "delay"),
        lowest=pl.col("regret") == pl.min("regret").over("environment", "rounds", "delay"),
    ).sort("problem", maintain_order=True)[:MAX_ROWS_SHOWN]
    rows = [
        [row["environment"], f"{row['rounds']:,}", *[f"{row['delay']:,}"] * delayed, row["algorithm"]]
        + [number(row[name]) for name in ("regret", "standard_error", "loss_per_round")]
        for row in shown.iter_rows(named=True)
    ]
    headers = ["Environment", "Rounds", *["Delay"] * delayed, "Algorithm"]
    headers += ["Regret", "Std. error", "Loss a round"]
    earlier = f" ({reused:,} from an earlier start)" if reused else ""
    cut = f" These are the first {len(rows)} of {len(summary):,} rows." if len(rows) < len(summary) else ""
    return [
        Lead(f"{output} holds {count(int(summary['seeds'].sum()), 'run')}{earlier}."),
        TableBlock(headers, rows, highlight=shown["lowest"].arg_true().to_list(), left=(0, 2 + delayed)),
        Note(f"Regret is against the best expert in hindsight, as a mean over the seeds.{cut}"),
    ]
