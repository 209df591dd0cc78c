"""Reads of one bandit. They have threads of their own, and wait for no writer."""

import asyncio
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from typing import Any

from hedgerow.service.batcher import RequestBatcher, Result

# A look that took longer than this many seconds is given again for this many times as long, so that a dashboard
# that keeps asking takes only a small share of the server.
SLOW_LOOK, REUSE = 0.1, 10
FEW_DECISIONS = 10_000  # A look at no more than this many was slow only by chance, so it is not kept.


class Reader:
    def __init__(self, batcher: RequestBatcher, threads: Executor) -> None:
        self._batcher, self._threads = batcher, threads
        self._one_look, self._looks = asyncio.Lock(), dict[Hashable, tuple[float, Any]]()

    async def read(self, function: Callable[..., Result], *arguments: Any, slow: bool = False) -> Result:
        """Return `function(replica, *arguments)`, which must change nothing."""

        def run() -> Result:
            with self._batcher.noting_failure():
                if not self._batcher.is_prepared:
                    self._batcher.prepare()
                with self._batcher.backend.view(slow=slow) as replica:
                    return function(replica, *arguments)

        return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    async def look(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Do as `read` does, for a function that goes through the pending decisions."""
        key = function, repr(arguments)
        async with self._one_look:
            started = time.monotonic()
            self._looks = {key: look for key, look in self._looks.items() if look[0] > started}
            if key not in self._looks:
                result, seconds = await self.read(timed, function, arguments, slow=True)
                self._looks[key] = time.monotonic() + REUSE * seconds * (seconds > SLOW_LOOK), result
            return self._looks[key][1]  # type: ignore[no-any-return]


def timed(replica: Any, function: Callable[..., Result], arguments: tuple[Any, ...]) -> tuple[Result, float]:
    """Return the result and the seconds that it took, or 0 seconds if few decisions are pending."""
    started, driver = time.monotonic(), replica.state.driver
    result = function(replica, *arguments)
    is_large = driver.counts["decisions"] - driver.tracker.counted > FEW_DECISIONS
    return result, time.monotonic() - started if is_large else 0.0
