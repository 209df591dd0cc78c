"""Run a sweep, or the part of it that an earlier call left unfinished."""

import functools
import os
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import polars as pl

from hedgerow.files import check_writable
from hedgerow.simulation.parallel import Progress, RunSpec, run_all
from hedgerow.simulation.run import run_once
from hedgerow.simulation.sweeps.plan import Plan, PlanSource, read_plan
from hedgerow.simulation.sweeps.storage import RunResult, open_partial_results, read_results, write_results
from hedgerow.simulation.sweeps.tidy import tidy_runs


def sweep(
    plan: PlanSource,
    output: str | os.PathLike[str],
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Run a grid of algorithms, environments and seeds, and write a Parquet file with a row for each run.

    Calling it again continues from where it stopped. docs/sweeps.md describes the plan and the columns.

    Args:
        plan: The path of a TOML file, or a dict with the same content.
        output: The Parquet file to write.
        workers: The number of threads. The default is one for each core.
        executor: A `concurrent.futures` executor or a Dask client to run on, instead of threads.
        progress: A function that is called with the rounds played so far and the total.

    Returns:
        The contents of the Parquet file.

    Raises:
        InputError: The plan is invalid, or the output's folder does not exist.
        ConflictError: The output holds something other than this sweep, or another process is writing it.
        StorageError: The file of partial results cannot be used.
        WorkerError: The executor's workers died or have another release of hedgerow.

    Example:
        >>> import tempfile
        >>> import hedgerow as hr
        >>> environment = {"name": "experts", "actions": 4, "grid": {"experts": [5, 10]}}
        >>> plan = {"rounds": 100, "seeds": 2, "algorithms": ["exp4"], "environments": [environment]}
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     hr.sweep(plan, f"{folder}/runs.parquet").select("experts", "seed").rows()
        [(5, 0), (5, 1), (10, 0), (10, 1)]
    """
    return run_plan(read_plan(plan), Path(output).expanduser(), workers, executor, progress)[0]


def run_plan(
    plan: Plan, output: Path, workers: int | None, executor: Executor | None, progress: Progress | None
) -> tuple[pl.DataFrame, int]:
    """Finish the plan. Return all its runs, and how many of them an earlier call had made."""
    check_writable(output)
    if output.exists():
        runs = read_results(output, plan.identity)
        return runs, len(runs)
    with open_partial_results(output, plan.identity) as partial:
        done, seeds = partial.positions(), plan.seeds
        remaining = [position for position in range(len(plan.points) * len(seeds)) if position not in done]
        specs = [spec_at(plan, position) for position in remaining]
        work = functools.partial(run_and_summarise, plan.curves)
        for index, result in run_all(specs, workers, executor, progress, work=work, in_order=False):
            partial.add(remaining[index], result)
        runs = tidy_runs(plan, partial.results())
        write_results(output, runs, plan.identity)
    return runs, len(done)


def spec_at(plan: Plan, position: int) -> RunSpec:
    """Return the run at `position`. Runs are numbered by grid point, and then by seed."""
    row, column = divmod(position, len(plan.seeds))
    point = plan.points[row]
    return RunSpec(point.algorithm, point.environment, point.rounds, plan.seeds[column], point.delay)


def run_and_summarise(curves: bool, *spec: Any, **options: Any) -> RunResult:
    """Play a run and keep only what the sweep stores, so that a worker sends back little."""
    trace = run_once(*spec, **options)
    curve = trace.regret.astype("<f8").tobytes() if curves else b""
    return RunResult(float(trace.regret[-1]), trace.loss, curve)
