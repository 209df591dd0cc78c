"""Send requests with urllib3, blocking the calling thread."""

import os
import threading
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, cast

from urllib3 import HTTPConnectionPool, Retry, connection_from_url
from urllib3.exceptions import ConnectTimeoutError, HTTPError
from urllib3.util import SKIP_HEADER

from hedgerow.client.exchange import Exchange
from hedgerow.client.timed_attempts import CONNECTIONS, TooManyStuckError, within
from hedgerow.client.transport import POOL_SIZE, T, Transport

# `Exchange` does all the retrying. The skipped headers and the last option only save time.
SKIPPED: Any = {"Accept-Encoding": SKIP_HEADER, "User-Agent": SKIP_HEADER}
OPTIONS: Any = {"retries": Retry(False), "redirect": False, "assert_same_host": False}


class BlockingTransport(Transport):
    """A transport that can be shared by threads, inherited by a fork, and pickled."""

    is_cancellable = False

    async def _attempt(self, exchange: Exchange[Any]) -> float | None:
        # A stale connection looks like a lost response, which would hide an addition's real conflict.
        pool = self._new_pool() if exchange.adds else self._shared_pool()
        request = exchange.method, self._prefix + exchange.path, exchange.content
        try:
            if (seconds := exchange.begin_attempt()) is None:
                response = pool.urlopen(*request, **OPTIONS)
            else:
                send = partial(pool.urlopen, *request, timeout=min(seconds, self.timeout), **OPTIONS)
                response = within(seconds, send, self.url)
        except (HTTPError, TimeoutError, TooManyStuckError) as error:
            # Every failure to connect is a subclass of `ConnectTimeoutError`.
            sent = not isinstance(error, ConnectTimeoutError | TooManyStuckError)
            cause = error.__context__ if isinstance(error, HTTPError) else None
            return exchange.on_no_response(cause or error, sent=sent)
        return exchange.on_response(response.status, response.reason, response.data)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def compute(self, function: Callable[..., T], *arguments: Any) -> T:
        return function(*arguments)

    def spawn(self, work: Coroutine[Any, Any, None]) -> Callable[[], bool]:
        thread = threading.Thread(target=finish, args=[work], name="hedgerow-outbox", daemon=True)
        thread.start()
        return thread.is_alive

    async def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    def _shared_pool(self) -> HTTPConnectionPool:
        pool: HTTPConnectionPool | None = self._pools.get(os.getpid())
        return pool or self._pools.setdefault(os.getpid(), self._new_pool())

    def _new_pool(self) -> HTTPConnectionPool:
        headers = self._headers | SKIPPED
        pool = connection_from_url(self.url, timeout=self.timeout, maxsize=POOL_SIZE, headers=headers)
        pool.ConnectionCls = CONNECTIONS[pool.scheme]
        return pool


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through a blocking transport, and return its result."""
    try:
        work.send(None)
    except StopIteration as stop:
        return cast(T, stop.value)
    raise RuntimeError("a blocking client awaited something other than its transport")
