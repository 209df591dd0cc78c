"""A queue in front of each bandit, so that concurrent requests share a commit."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from hedgerow.core.state import BanditState
from hedgerow.errors import InputError, StorageError
from hedgerow.protocol import limits
from hedgerow.service.precompile import precompile
from hedgerow.store.backend import StoredBackend, log
from hedgerow.store.replica import Replica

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
        self.failure: StorageError | None = None  # This is set if the last transaction failed.
        self.queue: deque[Job] = deque()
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
        return state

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
            state = self.prepare()
            with self.backend.transaction() as replica:
                jobs = self._take(limits.CELLS // (len(state.actions) * len(state.experts or [0])))
                groups: dict[RowOperation, list[Job]] = {}
                for job in jobs:
                    groups.setdefault(job.operation, []).append(job)
                results = [result for group in groups.values() for result in run_together(replica, group)]
        except Exception as error:
            if isinstance(error, StorageError) and self.failure is None:
                log.error("%s", error)
            self.failure = error if isinstance(error, StorageError) else None
            return [(job, error) for job in jobs or self._take(len(self.queue) * limits.BATCH)]
        self.failure = None
        self._on_commit(len(jobs))
        return results

    def _take(self, rows: int) -> list[Job]:
        """Take the first job, and as many more as fit in `rows`."""
        jobs = [self.queue.popleft()]
        rows -= len(jobs[0].rows)
        while self.queue and (rows := rows - len(self.queue[0].rows)) >= 0:
            jobs.append(self.queue.popleft())
        return jobs


def run_together(replica: Replica, jobs: list[Job]) -> list[tuple[Job, Any]]:
    """Return each job with its results or its error. A refused batch is halved until each bad job is alone."""
    try:
        results = iter(jobs[0].operation(replica, [row for job in jobs for row in job.rows]))
    except InputError as error:
        if not (half := len(jobs) // 2):
            return [(jobs[0], error)]
        return run_together(replica, jobs[:half]) + run_together(replica, jobs[half:])
    return [(job, list(islice(results, len(job.rows)))) for job in jobs]
