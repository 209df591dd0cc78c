"""Run what is left of a sweep."""

import functools
import os
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import polars as pl

from hedgerow.errors import InputError
from hedgerow.simulation.run import run_once
from hedgerow.simulation.spread import Job, Progress, run_all
from hedgerow.simulation.sweeps.plan import Plan, PlanSource, read_plan
from hedgerow.simulation.sweeps.storage import Record, open_journal, read_results, write_results
from hedgerow.simulation.sweeps.tidy import tidy_runs


def sweep(
    plan: PlanSource,
    output: str | os.PathLike[str],
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Run a grid, given as a TOML file or the same as a dict, into a Parquet file with a row for each run.

    Calling it again goes on from where it stopped. An `output` that holds anything else is refused.
    """
    return complete(read_plan(plan), Path(output).expanduser(), workers, executor, progress)[0]


def complete(
    plan: Plan, output: Path, workers: int | None, executor: Executor | None, progress: Progress | None
) -> tuple[pl.DataFrame, int]:
    """All the runs, and how many of them had been made before."""
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"the output must be a file in a folder that exists, not {output}")
    if output.exists():
        runs = read_results(output, plan.identity)
        return runs, len(runs)
    with open_journal(output, plan.identity) as journal:
        done, seeds = journal.positions(), plan.seeds
        left = [position for position in range(len(plan.cells) * len(seeds)) if position not in done]
        jobs = [job_at(plan, position) for position in left]
        work = functools.partial(record_run, plan.curves)
        for index, record in run_all(jobs, workers, executor, progress, work=work, in_order=False):
            journal.add(left[index], record)
        runs = tidy_runs(plan, journal.records())
        write_results(output, runs, plan.identity)
    return runs, len(done)


def job_at(plan: Plan, position: int) -> Job:
    row, column = divmod(position, len(plan.seeds))
    cell = plan.cells[row]
    return Job(cell.algorithm, cell.environment, cell.rounds, plan.seeds[column], cell.delay)


def record_run(curves: bool, *job: Any, **options: Any) -> Record:
    """Run on the worker, so that only the record travels back."""
    trace = run_once(*job, **options)
    return Record(
        float(trace.regret[-1]), trace.loss, trace.regret.astype("<f8").tobytes() if curves else b""
    )
