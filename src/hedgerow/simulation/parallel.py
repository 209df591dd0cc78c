"""Execute many runs in parallel, on this machine's threads or on any executor."""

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
from hedgerow.simulation.broadcast import Broadcaster, PickledEnvironment, broadcaster_for
from hedgerow.simulation.exploring import BARE, Aim
from hedgerow.simulation.run import run_once

Progress = Callable[[int, int], Any]  # It is called with the rounds played so far and the total.
Work = Callable[..., Any]  # It is `run_once`, or a function with the same parameters.
Result = TypeVar("Result")
Task = tuple[range, Future[list[Any]]]  # It pairs the positions of some runs with their future results.

BATCH_COST = 100_000_000  # This is about half a second of work, far more than a task's overhead.
MAX_TASKS_IN_FLIGHT = 1024


class RunSpec(NamedTuple):
    """The arguments of `run_once` for one run."""

    algorithm: Algorithm
    environment: Environment
    rounds: int
    seed: int
    delay: int
    aim: Aim = BARE


def run_all(
    specs: Sequence[RunSpec],
    workers: int | None,
    executor: Executor | None,
    progress: Progress | None,
    *,
    work: Callable[..., Result] = run_once,  # type: ignore[assignment]
    in_order: bool = True,
) -> Iterator[tuple[int, Result]]:
    """Call `work` for each run, and yield the run's position and result.

    Results come in order or, if `in_order` is false, as they finish. Only a limited number are held in
    memory.
    """
    workers = checks.whole("workers", usable_cores() if workers is None else workers, 1, 4096)
    counter = ProgressCounter(sum(spec.rounds for spec in specs), progress)
    with ExitStack() as stack:
        if executor is None:
            threads = stack.enter_context(ThreadPoolExecutor(workers))
            tasks, limit = submit_each(specs, work, threads, counter), 4 * workers
        else:
            tasks, limit = submit_batches(specs, work, broadcaster_for(executor, stack)), MAX_TASKS_IN_FLIGHT
        stack.callback(counter.stopped.set)
        running: dict[Future[list[Any]], range] = {}
        stack.callback(lambda: [future.cancel() for future in running])
        finished: SimpleQueue[Future[list[Any]]] = SimpleQueue()
        try:
            while True:
                for positions, future in itertools.islice(tasks, limit - len(running)):
                    running[future] = positions
                    if not in_order:
                        future.add_done_callback(finished.put)
                    if not finished.empty():
                        break  # Yield finished results before submitting more.
                if not running:
                    return
                future = next(iter(running)) if in_order else finished.get()
                results, positions = future.result(), running.pop(future)
                yield from zip(positions, results, strict=True)
                if executor is not None:
                    counter.advance(sum(specs[position].rounds for position in positions))
        except (BrokenExecutor, CancelledError) as error:
            raise WorkerError("the executor lost its workers, or cancelled the runs") from error


class ProgressCounter:
    """A thread-safe count of the rounds played. Once `stopped` is set, `advance` cancels the calling run."""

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


def submit_each(
    specs: Sequence[RunSpec], work: Work, threads: Executor, counter: ProgressCounter
) -> Iterator[Task]:
    """Submit each run as a task of its own, when the iterator reaches it."""

    def run(spec: RunSpec) -> list[Any]:
        return [work(*spec, on_progress=counter.advance)]

    for position, spec in enumerate(specs):
        yield range(position, position + 1), threads.submit(run, spec)


def submit_batches(specs: Sequence[RunSpec], work: Work, broadcaster: Broadcaster) -> Iterator[Task]:
    """Submit the runs in batches. Adjacent runs on the same environment share one copy of it."""
    start = 0
    for _, adjacent in itertools.groupby(specs, lambda spec: id(spec.environment)):
        group = list(adjacent)
        environment = group[0].environment
        shared, world = broadcaster.wrap(environment), environment.start(group[0].seed)
        width = 20 + (world.advice.size or len(world.losses).bit_length())
        batch, cost = [], 0
        for left, spec in zip(reversed(range(len(group))), group, strict=True):
            batch.append(spec._replace(environment=None))  # type: ignore[arg-type]
            cost += (spec.rounds + 10_000) * width
            if cost >= BATCH_COST or not left:
                future = broadcaster.executor.submit(run_batch, __version__, work, shared, batch)
                yield range(start, start := start + len(batch)), future
                batch, cost = [], 0


def run_batch(
    version: str, work: Work, shared: Environment | PickledEnvironment, batch: list[RunSpec]
) -> list[Any]:
    """Execute a batch of runs on a worker, after checking that it has the sender's release of hedgerow."""
    if version != __version__:
        raise WorkerError(f"a worker has hedgerow {__version__}, but this machine has {version}")
    environment = shared.load() if isinstance(shared, PickledEnvironment) else shared
    return [work(*spec._replace(environment=environment)) for spec in batch]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
