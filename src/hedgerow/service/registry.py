"""The bandits that a server has open."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from hedgerow.algorithms import as_algorithm
from hedgerow.errors import StorageError, UnknownBanditError
from hedgerow.protocol import limits
from hedgerow.protocol.messages import CreateRequest
from hedgerow.service.batcher import RequestBatcher, Result
from hedgerow.service.metrics import Metrics
from hedgerow.service.operations import new_state, stated
from hedgerow.service.precompile import precompile
from hedgerow.store.backend import StoredBackend, log
from hedgerow.store.database import CONNECTIONS, Database


class Registry:
    def __init__(self, database: Database, clock: Callable[[], float] | None = None) -> None:
        self.database, self._clock = database, clock
        self.batchers: dict[str, RequestBatcher] = {}
        self.metrics = Metrics()
        self._threads = ThreadPoolExecutor(CONNECTIONS, "hedgerow-store")
        self._snapshots = ThreadPoolExecutor(1, "hedgerow-snapshots")

    def load_all(self) -> None:
        """Load every bandit and compile what it needs. A damaged one is reported, and stops no other."""
        precompile(as_algorithm(None), True)
        for name in self.database.names():
            batcher = self.batchers[name] = self._new_batcher(name)
            try:
                batcher.prepare()
            except StorageError as error:
                batcher.failure = error
                log.error("%s", error)

    async def batcher(self, name: str) -> RequestBatcher:
        """Return a bandit's batcher. Only a bandit that exists gets one, so asking for others takes no memory."""
        if name not in self.batchers:
            if not await self.in_thread((batcher := self._new_batcher(name)).backend.exists):
                raise UnknownBanditError(f"there is no bandit named {name!r:.200}")
            self.batchers.setdefault(name, batcher)
        return self.batchers[name]

    async def create(self, name: str, body: CreateRequest) -> None:
        backend = (self.batchers.get(name) or self._new_batcher(name)).backend
        given = [name for name, value in stated(body).items() if value not in (None, {})]
        await self.in_thread(lambda: backend.create(new_state(body), given, most=limits.BANDITS))

    async def delete(self, name: str) -> None:
        await self.in_thread((await self.batcher(name)).backend.delete)
        self.batchers.pop(name, None)

    async def names(self) -> list[str]:
        """Return the names in the store, which other servers may have changed."""
        names = await self.in_thread(self.database.names)
        self.batchers = {name: self.batchers.get(name) or self._new_batcher(name) for name in names}
        return names

    async def in_thread(self, function: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function)

    def close(self) -> None:
        self._threads.shutdown()
        self._snapshots.shutdown()
        self.database.close()

    def _new_batcher(self, name: str) -> RequestBatcher:
        backend = StoredBackend(self.database, name, self._clock, self._snapshots)
        return RequestBatcher(backend, self._threads, self.metrics.shared.observe)
