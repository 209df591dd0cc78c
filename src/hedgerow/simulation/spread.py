"""Many runs at once: on this machine's threads, or on any executor."""

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from hedgerow import __version__, checks
from hedgerow.algorithms import Algorithm
from hedgerow.environments import Environment
from hedgerow.errors import WorkerError
from hedgerow.simulation.courier import Courier, Parcel, courier_for
from hedgerow.simulation.run import run_once

Progress = Callable[[int, int], Any]  # rounds played so far, and in all
Outcome = TypeVar("Outcome")
Batch = tuple[range, Future[list[Any]]]  # the jobs' positions, and their outcomes to come

BATCH_EFFORT = 100_000_000  # about half a second, beside which an executor's cost for a task is small
MAX_BATCHES_SENT = 1024


class Job(NamedTuple):
    """The arguments of `run_once`."""

    algorithm: Algorithm
    environment: Environment
    rounds: int
    seed: int
    delay: int


def run_all(
    jobs: Sequence[Job],
    workers: int | None,
    executor: Executor | None,
    progress: Progress | None,
    *,
    work: Callable[..., Outcome] = run_once,  # type: ignore[assignment]
    in_order: bool = True,
) -> Iterator[tuple[int, Outcome]]:
    """Each job's position and outcome, in order or as they finish, with only a few in memory at once."""
    workers = checks.whole("workers", usable_cores() if workers is None else workers, 1, 4096)
    meter = Meter(sum(job.rounds for job in jobs), progress)
    with ExitStack() as stack:
        if executor is None:
            threads = stack.enter_context(ThreadPoolExecutor(workers))
            batches, window = on_threads(jobs, work, threads, meter), 4 * workers
        else:
            batches, window = by_courier(jobs, work, courier_for(executor, stack)), MAX_BATCHES_SENT
        stack.callback(meter.stopped.set)
        running: dict[Future[list[Any]], range] = {}
        stack.callback(lambda: [future.cancel() for future in running])
        finished: SimpleQueue[Future[list[Any]]] = SimpleQueue()
        try:
            while True:
                for positions, future in itertools.islice(batches, window - len(running)):
                    running[future] = positions
                    if not in_order:
                        future.add_done_callback(finished.put)
                    if not finished.empty():
                        break  # finished work is handed over before more is sent
                if not running:
                    return
                future = next(iter(running)) if in_order else finished.get()
                outcomes, positions = future.result(), running.pop(future)
                yield from zip(positions, outcomes, strict=True)
                if executor is not None:
                    meter.advance(sum(jobs[position].rounds for position in positions))
        except (BrokenExecutor, CancelledError) as error:
            raise WorkerError("the executor lost its workers, or cancelled the runs") from error


class Meter:
    """Counts the rounds that threads play, and stops the threads once nobody waits for them."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self.played, self.total, self.progress = 0, total, progress
        self.lock, self.stopped = threading.Lock(), threading.Event()

    def advance(self, rounds: int) -> None:
        if self.stopped.is_set():
            raise CancelledError
        with self.lock:
            self.played += rounds
            if self.progress:
                self.progress(self.played, self.total)


def on_threads(
    jobs: Sequence[Job], work: Callable[..., Any], threads: Executor, meter: Meter
) -> Iterator[Batch]:
    def run(job: Job) -> list[Any]:
        return [work(*job, advance=meter.advance)]

    for position, job in enumerate(jobs):
        yield range(position, position + 1), threads.submit(run, job)


def by_courier(jobs: Sequence[Job], work: Callable[..., Any], courier: Courier) -> Iterator[Batch]:
    """Short runs go together, and neighbours share one copy of their environment."""
    start = 0
    for _, neighbours in itertools.groupby(jobs, lambda job: id(job.environment)):
        group = list(neighbours)
        environment = group[0].environment
        parcel, world = courier.wrap(environment), environment.start(group[0].seed)
        width = 20 + (world.advice.size or len(world.losses).bit_length())
        batch, effort = [], 0
        for left, job in zip(reversed(range(len(group))), group, strict=True):
            batch.append(job._replace(environment=None))  # type: ignore[arg-type]
            effort += (job.rounds + 10_000) * width
            if effort >= BATCH_EFFORT or not left:
                future = courier.executor.submit(run_batch, __version__, work, parcel, batch)
                yield range(start, start := start + len(batch)), future
                batch, effort = [], 0


def run_batch(
    version: str, work: Callable[..., Any], parcel: Environment | Parcel, batch: list[Job]
) -> list[Any]:
    """The worker's side."""
    if version != __version__:
        raise WorkerError(f"a worker has hedgerow {__version__}, but this machine has {version}")
    environment = parcel.open() if isinstance(parcel, Parcel) else parcel
    return [work(*job._replace(environment=environment)) for job in batch]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
