"""A queue in front of each bandit, so that concurrent requests share a commit."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from hedgerow.bandit.bandit import Bandit
from hedgerow.errors import InputError, StorageError
from hedgerow.protocol import limits
from hedgerow.service.warming import warm
from hedgerow.store.keeper import Keeper, log
from hedgerow.store.transaction import Transaction

Result = TypeVar("Result")
Work = Callable[[Transaction, list[Any]], list[Any]]  # a result for each row, or an error and no change


class Job(NamedTuple):
    work: Work
    rows: list[Any]
    future: asyncio.Future[list[Any]]


class Desk:
    """While one commit is on its way to the disk, the next one's requests gather here."""

    def __init__(self, keeper: Keeper, threads: Executor, on_commit: Callable[[int], None]) -> None:
        self.keeper, self._threads, self._on_commit = keeper, threads, on_commit
        self.failure: StorageError | None = None  # of the last transaction
        self._queue: deque[Job] = deque()
        self._draining: asyncio.Task[None] | None = None

    def submit(self, work: Work, rows: list[Any]) -> asyncio.Future[list[Any]]:
        """The results come once they are durable. Rows of the same `work` are done as one batch."""
        loop = asyncio.get_running_loop()
        self._queue.append(job := Job(work, rows, loop.create_future()))
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return job.future

    async def call(self, function: Callable[[Transaction], Result]) -> Result:
        results: list[Result] = await self.submit(lambda transaction, _: [function(transaction)], [None])
        return results[0]

    def prepare(self) -> Bandit:
        """Load and compile, if that is still to do, before the store's lock is taken."""
        bandit = self.keeper.load().bandit
        warm(bandit.algorithm, bandit._experts is not None)
        return bandit

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            for job, outcome in await loop.run_in_executor(self._threads, self._commit):
                if not job.future.cancelled():
                    (job.future.set_exception if isinstance(outcome, Exception) else job.future.set_result)(
                        outcome
                    )
        self._draining = None

    def _commit(self) -> list[tuple[Job, Any]]:
        jobs: list[Job] = []
        try:
            bandit = self.prepare()
            with self.keeper.transaction() as transaction:
                jobs = self._take(limits.CELLS // (len(bandit._actions) * len(bandit._experts or [0])))
                outcomes = perform(transaction, jobs)
        except Exception as error:
            if isinstance(error, StorageError) and self.failure is None:
                log.error("%s", error)
            self.failure = error if isinstance(error, StorageError) else None
            return [(job, error) for job in jobs or self._take(len(self._queue) * limits.BATCH)]
        self.failure = None
        self._on_commit(len(jobs))
        return outcomes

    def _take(self, rows: int) -> list[Job]:
        """The first job, and as many more as fit in `rows`."""
        jobs = [self._queue.popleft()]
        rows -= len(jobs[0].rows)
        while self._queue and (rows := rows - len(self._queue[0].rows)) >= 0:
            jobs.append(self._queue.popleft())
        return jobs


def perform(transaction: Transaction, jobs: list[Job]) -> list[tuple[Job, Any]]:
    """Each job with its results or its error."""
    groups: dict[Work, list[Job]] = {}
    for job in jobs:
        groups.setdefault(job.work, []).append(job)
    return [outcome for group in groups.values() for outcome in together(transaction, group)]


def together(transaction: Transaction, jobs: list[Job]) -> list[tuple[Job, Any]]:
    """One batch for all. If it is refused, halve it until the jobs at fault stand alone."""
    try:
        results = iter(jobs[0].work(transaction, [row for job in jobs for row in job.rows]))
    except InputError as error:
        if not (half := len(jobs) // 2):
            return [(jobs[0], error)]
        return together(transaction, jobs[:half]) + together(transaction, jobs[half:])
    return [(job, list(islice(results, len(job.rows)))) for job in jobs]
