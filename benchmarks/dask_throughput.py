"""A sweep's throughput on a Dask cluster of worker processes on loopback, beside as many local threads.

python benchmarks/dask_throughput.py [--workers 2] [--seconds 60]
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import hedgerow as hr

GRID = {
    "rounds": [10_000, 100_000],
    "algorithms": ["adaptive", "exp4", "qftrl"],
    "environments": [{"name": "experts", "actions": 10, "grid": {"experts": [20, 200]}}],
}


def cpu_seconds():
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in family)


def timed(seeds, **where):
    with tempfile.TemporaryDirectory() as folder:
        began, used = time.perf_counter(), cpu_seconds()
        runs = hr.sweep(GRID | {"seeds": seeds}, Path(folder, "runs.parquet"), **where)
        return runs, time.perf_counter() - began, cpu_seconds() - used


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()

    timed(1, workers=options.workers)  # compile
    seeds = max(round(4 * options.seconds / timed(4, workers=options.workers)[1]), 1)
    here = timed(seeds, workers=options.workers)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(n_workers=options.workers, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        there = timed(seeds, executor=client)  # cold: the workers have yet to import hedgerow
    assert_frame_equal(here[0], there[0], check_exact=True)

    for name, (runs, wall, cpu) in ("threads", here), ("dask", there):
        rate = runs["rounds"].sum() / wall
        print(f"{name:8}{len(runs):,} runs in {wall:.1f} s ({cpu:.1f} s of CPU): {rate:,.0f} rounds a second")
    print(
        f"Dask reaches {here[1] / there[1]:.0%} of the threads' throughput ({here[2] / there[2]:.0%} by CPU time)."
    )


if __name__ == "__main__":
    main()
