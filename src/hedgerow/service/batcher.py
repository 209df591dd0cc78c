"""A queue in front of each bandit, so that concurrent requests share a commit."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from hedgerow.core.state import BanditState
from hedgerow.errors import InputError, StorageError, UnknownBanditError
from hedgerow.protocol import limits
from hedgerow.service import operations
from hedgerow.service.precompile import precompile
from hedgerow.store.backend import StoredBackend, log
from hedgerow.store.replica import Replica
from hedgerow.store.sharing import SharedCommits

# A commit takes as many rows as should need this many seconds of CPU, so that other bandits soon get their turn.
COMMIT_SECONDS = 0.02
MIN_ROWS, MAX_ROWS = 64, 4000

Result = TypeVar("Result")
# It gives a result for each row, or changes nothing.
RowOperation = Callable[[Replica, list[Any]], list[Any]]


class Job(NamedTuple):
    operation: RowOperation
    rows: list[Any]
    future: asyncio.Future[list[Any]]


class RequestBatcher:
    """While one commit is on its way to the disk, the requests for the next one gather here."""

    def __init__(self, backend: StoredBackend, threads: Executor, on_commit: Callable[[int], None]) -> None:
        self.backend, self._threads, self._on_commit = backend, threads, on_commit
        self.failure: str | None = None  # This is set if the last use of the store failed.
        self._write_failed, self._shared = False, SharedCommits(backend)
        self.queue: deque[Job] = deque()
        self._rows, self.is_prepared = MIN_ROWS, False
        self._draining: asyncio.Task[None] | None = None

    def submit(self, operation: RowOperation, rows: list[Any]) -> asyncio.Future[list[Any]]:
        """Return the rows' results, once they are durable. Rows of the same operation are done as one batch."""
        loop = asyncio.get_running_loop()
        self.queue.append(job := Job(operation, rows, loop.create_future()))
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return job.future

    async def submit_one(self, operation: RowOperation, row: Any) -> Any:
        try:
            return (await self.submit(operation, [row]))[0]
        except InputError as error:
            error.row = None  # The caller sent no batch.
            raise

    async def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Return `function(replica, *arguments)`, once what it changes is durable."""
        results: list[Result] = await self.submit(lambda replica, _: [function(replica, *arguments)], [None])
        return results[0]

    def prepare(self) -> BanditState:
        """Load and compile, if that is still to do, before the store's lock is taken."""
        state = self.backend.state
        precompile(state.algorithm, state.experts is not None)
        self.is_prepared = True
        return state

    def close_windows(self) -> None:
        with self.noting_failure(is_write=True):
            self.prepare()
            self.backend.close_windows()

    def try_again(self) -> None:
        """Repeat the kind of use that failed. Only a commit can show that a full disk has room again."""
        if self._write_failed:
            self.close_windows()
        else:
            with self.noting_failure(), self.backend.view():
                pass

    @contextmanager
    def noting_failure(self, *, is_write: bool = False) -> Iterator[None]:
        """Keep `failure` up to date, and log it when it is new."""
        try:
            yield
        except StorageError as error:
            if self.failure is None:
                log.error("%s", error)
            self.failure, self._write_failed = str(error), self._write_failed or is_write
            raise
        except UnknownBanditError:
            self.failure, self._write_failed = None, False
            raise
        if is_write or not self._write_failed:
            self.failure, self._write_failed = None, False

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self.queue:
            for (*_, future), result in await loop.run_in_executor(self._threads, self._commit):
                if not future.cancelled():
                    (future.set_exception if isinstance(result, Exception) else future.set_result)(result)
        self._draining = None

    def _commit(self) -> list[tuple[Job, Any]]:
        jobs: list[Job] = []
        try:
            with self.noting_failure(is_write=True):
                state = self.prepare()
                most = min(limits.CELLS // (len(state.actions) * len(state.experts or [0])), self._rows)
                started = time.thread_time()
                if not self.backend.is_shared or not (
                    results := self._without_lock(jobs := self._take(most))
                ):
                    with self.backend.transaction() as replica:
                        groups = by_operation(jobs := jobs or self._take(most)).values()
                        results = [result for group in groups for result in run_together(replica, group)]
        except Exception as error:
            return [(job, error) for job in jobs or self._take(len(self.queue) * limits.BATCH)]
        pace = sum(len(job.rows) for job in jobs) / max(time.thread_time() - started, 1e-6)
        self._rows = int(min(max(pace * COMMIT_SECONDS, self._rows / 2, MIN_ROWS), MAX_ROWS))
        self._on_commit(len(jobs))
        return results

    def _without_lock(self, jobs: list[Job]) -> list[tuple[Job, Any]]:
        """Return the jobs with their results, or nothing if they need the lock."""
        groups = by_operation(jobs)
        asking, reporting = groups.pop(operations.decide, []), groups.pop(operations.record, [])
        parse = partial(operations.parse, requests=rows_of(asking), outcomes=rows_of(reporting))
        if groups or not (answers := self._shared.commit(parse)):
            return []
        return shared_out(asking, answers[0]) + shared_out(reporting, answers[1])

    def _take(self, rows: int) -> list[Job]:
        """Take the first job, and as many more as fit in `rows`."""
        jobs = [self.queue.popleft()]
        rows -= len(jobs[0].rows)
        while self.queue and (rows := rows - len(self.queue[0].rows)) >= 0:
            jobs.append(self.queue.popleft())
        return jobs


def by_operation(jobs: list[Job]) -> dict[RowOperation, list[Job]]:
    groups: dict[RowOperation, list[Job]] = {}
    for job in jobs:
        groups.setdefault(job.operation, []).append(job)
    return groups


def rows_of(jobs: list[Job]) -> list[Any]:
    return [row for job in jobs for row in job.rows]


def shared_out(jobs: list[Job], results: list[Any]) -> list[tuple[Job, Any]]:
    each = iter(results)
    return [(job, list(islice(each, len(job.rows)))) for job in jobs]


def run_together(replica: Replica, jobs: list[Job]) -> list[tuple[Job, Any]]:
    """Return each job with its results or its error. A refused batch is halved until each bad job is alone."""
    try:
        return shared_out(jobs, jobs[0].operation(replica, rows_of(jobs)))
    except InputError as error:
        if not (half := len(jobs) // 2):
            return [(jobs[0], error)]
        return run_together(replica, jobs[:half]) + run_together(replica, jobs[half:])
