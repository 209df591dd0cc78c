"""The bandits that a server has open."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from hedgerow.algorithms import as_algorithm
from hedgerow.errors import HedgerowError, StorageError, UnknownBanditError
from hedgerow.protocol import limits
from hedgerow.protocol.messages import CreateRequest
from hedgerow.service.batcher import RequestBatcher, Result
from hedgerow.service.metrics import Metrics
from hedgerow.service.operations import new_state, stated
from hedgerow.service.precompile import precompile
from hedgerow.service.reader import Reader
from hedgerow.store import heads
from hedgerow.store.backend import IDLE, StoredBackend, log
from hedgerow.store.database import Database
from hedgerow.store.dialect import CONNECTIONS

READERS = 4
RECHECK_EVERY = 10  # A failing bandit is tried again after this many seconds, if nothing else has tried it.
IDLE_COMMITS = 20  # At most this many idle bandits get a commit each second.
HEALTH_SECONDS = 1.0  # A health check waits this long to hear whether a failure is over.


class OpenBandit(NamedTuple):
    batcher: RequestBatcher
    reader: Reader


class Registry:
    def __init__(self, database: Database, clock: Callable[[], float] | None = None) -> None:
        self.database, self._clock = database, clock
        self.bandits: dict[str, OpenBandit] = {}
        self.metrics = Metrics()
        self._writers = ThreadPoolExecutor(CONNECTIONS, "hedgerow-store")
        self._readers = ThreadPoolExecutor(READERS, "hedgerow-reads")
        self._scraper = ThreadPoolExecutor(1, "hedgerow-metrics")
        self._snapshots = ThreadPoolExecutor(1, "hedgerow-snapshots")
        self._recheck: asyncio.Task[None] | None = None

    def load_all(self) -> None:
        """Load every bandit, compile what it needs, and close its windows. A damaged one stops no other."""
        precompile(as_algorithm(None), True)
        due = set(self._overdue(limits.BANDITS))
        for name in self.database.names():
            batcher = self.bandits.setdefault(name, self._open(name)).batcher
            with suppress(HedgerowError), batcher.noting_failure():
                batcher.prepare()
                if name in due:
                    batcher.close_windows()

    async def bandit(self, name: str) -> OpenBandit:
        """Only a bandit that exists is opened, so asking for others takes no memory."""
        if name not in self.bandits:
            if not await self.in_thread((bandit := self._open(name)).batcher.backend.exists):
                raise UnknownBanditError(f"there is no bandit named {name!r:.200}")
            self.bandits.setdefault(name, bandit)
        return self.bandits[name]

    async def create(self, name: str, body: CreateRequest) -> None:
        backend = (self.bandits.get(name) or self._open(name)).batcher.backend
        given = [name for name, value in stated(body).items() if value not in (None, {})]
        await self._write(lambda: backend.create(new_state(body), given, most=limits.BANDITS))

    async def delete(self, name: str) -> None:
        await self._write((await self.bandit(name)).batcher.backend.delete)
        self.bandits.pop(name, None)

    async def names(self) -> list[str]:
        """Return the names in the store, which other servers may have changed."""
        names = await self.in_thread(self.database.names)
        self.bandits = {name: self.bandits.get(name) or self._open(name) for name in names}
        return names

    def failing(self) -> list[str]:
        return [name for name, bandit in self.bandits.items() if bandit.batcher.failure]

    async def recheck(self) -> None:
        """Try the failing bandits again, since the store may be back and no request has shown it."""
        if self.failing():
            if not self._recheck or self._recheck.done():
                self._recheck = asyncio.create_task(self._try_again())
            await asyncio.wait([self._recheck], timeout=HEALTH_SECONDS)

    async def scrape(self) -> bytes:
        """Return the metrics. They come from the journals' heads, so no bandit is loaded or locked."""
        failing, known = self.failing(), list(self.bandits)

        def write() -> bytes:
            try:
                counts = heads.read_counts(self.database)
            except StorageError:
                return self.metrics.exposition({}, known)
            return self.metrics.exposition(counts, [name for name in failing if name in counts])

        return await asyncio.get_running_loop().run_in_executor(self._scraper, write)

    async def maintain(self) -> None:
        """For ever, make the commits that idle bandits need: to close windows, and to update the counts."""
        for turn in count(1):
            await asyncio.sleep(IDLE)
            try:
                await self._commit_for_idle()
                if turn % RECHECK_EVERY == 0:
                    await self.recheck()
            except StorageError:
                continue  # The requests that it fails report it.
            except Exception:
                log.exception("closing the windows of idle bandits failed")

    async def in_thread(self, function: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._readers, function)

    def close(self) -> None:
        for threads in self._writers, self._readers, self._scraper, self._snapshots:
            threads.shutdown()
        self.database.close()

    async def _write(self, function: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._writers, function)

    async def _commit_for_idle(self) -> None:
        failing = self.failing()
        due = await self.in_thread(lambda: self._overdue(IDLE_COMMITS + len(failing)))
        for name in [name for name in due if name not in failing][:IDLE_COMMITS]:
            with suppress(HedgerowError):
                await self._write((await self.bandit(name)).batcher.close_windows)

    async def _try_again(self) -> None:
        for batcher in [self.bandits[name].batcher for name in self.failing()]:
            with suppress(HedgerowError):
                await self._write(batcher.try_again)

    def _overdue(self, most: int) -> list[str]:
        return heads.overdue(self.database, (self._clock or self.database.now)() - IDLE, most)

    def _open(self, name: str) -> OpenBandit:
        backend = StoredBackend(self.database, name, self._clock, self._snapshots)
        batcher = RequestBatcher(backend, self._writers, self.metrics.shared.observe)
        return OpenBandit(batcher, Reader(batcher, self._readers))
