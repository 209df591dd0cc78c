"""The bandits that a server has open."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from hedgerow.algorithms import as_algorithm
from hedgerow.errors import StorageError, UnknownBanditError
from hedgerow.protocol import limits
from hedgerow.protocol.messages import CreateRequest
from hedgerow.service.desk import Desk
from hedgerow.service.metrics import Metrics
from hedgerow.service.warming import warm
from hedgerow.service.work import new_bandit
from hedgerow.store.database import CONNECTIONS, Database
from hedgerow.store.keeper import Keeper, log

Result = TypeVar("Result")


class Registry:
    def __init__(self, database: Database, clock: Callable[[], float] | None = None) -> None:
        self.database, self._clock = database, clock
        self.desks: dict[str, Desk] = {}
        self.metrics = Metrics()
        self._threads = ThreadPoolExecutor(CONNECTIONS, "hedgerow-store")
        self._snapshots = ThreadPoolExecutor(1, "hedgerow-snapshots")

    def warm(self) -> None:
        """Load every bandit and compile what it needs. A damaged one is reported, and stops no other."""
        warm(as_algorithm(None), True)
        for name in self.database.names():
            desk = self.desks[name] = self._new_desk(name)
            try:
                desk.prepare()
            except StorageError as error:
                desk.failure = error
                log.error("%s", error)

    async def desk(self, name: str) -> Desk:
        """Only a bandit that exists gets a desk, so asking for others takes no memory."""
        if name not in self.desks:
            if not await self.in_thread((desk := self._new_desk(name)).keeper.exists):
                raise UnknownBanditError(f"there is no bandit named {name!r:.200}")
            self.desks.setdefault(name, desk)
        return self.desks[name]

    async def create(self, name: str, body: CreateRequest) -> None:
        keeper = (self.desks.get(name) or self._new_desk(name)).keeper
        await self.in_thread(
            lambda: keeper.establish(new_bandit(body), any_seed=body.seed is None, most=limits.BANDITS)
        )

    async def delete(self, name: str) -> None:
        await self.in_thread((await self.desk(name)).keeper.delete)
        self.desks.pop(name, None)

    async def names(self) -> list[str]:
        """Those in the store, which other servers may have changed."""
        names = await self.in_thread(self.database.names)
        self.desks = {name: self.desks.get(name) or self._new_desk(name) for name in names}
        return names

    async def in_thread(self, function: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function)

    def close(self) -> None:
        self._threads.shutdown()
        self._snapshots.shutdown()
        self.database.close()

    def _new_desk(self, name: str) -> Desk:
        keeper = Keeper(self.database, name, self._clock, self._snapshots)
        return Desk(keeper, self._threads, self.metrics.shared.observe)
