"""Send requests with aiohttp, on the running event loop."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from hedgerow.client.exchange import Exchange
from hedgerow.client.transport import POOL_SIZE, T, Transport
from hedgerow.errors import MissingExtraError

try:
    import aiohttp
    from yarl import URL
except ImportError:
    raise MissingExtraError("AsyncClient", "async") from None

NOT_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


class AsyncTransport(Transport):
    """A transport for asyncio. It can be made before there is an event loop, and pickled."""

    is_cancellable = True
    _task: asyncio.Task[None] | None = None

    async def _attempt(self, exchange: Exchange[Any]) -> float | None:
        # A stale connection looks like a lost response, which would hide an addition's real conflict.
        if exchange.adds:
            async with self._new_session() as session:
                return await self._attempt_with(session, exchange)
        return await self._attempt_with(await self._shared_session(), exchange)

    async def _attempt_with(self, session: aiohttp.ClientSession, exchange: Exchange[Any]) -> float | None:
        # Without `encoded`, an id such as ".." would be read as a step in the path.
        url = URL(self._origin + self._prefix + exchange.path, encoded=True)
        try:
            async with (
                asyncio.timeout(exchange.begin_attempt()),
                session.request(exchange.method, url, data=exchange.content, allow_redirects=False) as answer,
            ):
                content = await answer.read()
        except (aiohttp.ClientError, OSError) as error:
            cause = error if str(error) else TimeoutError("timed out")
            return exchange.on_no_response(cause, sent=not isinstance(error, NOT_SENT))
        return exchange.on_response(answer.status, answer.reason, content)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def compute(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.to_thread(function, *arguments)

    def spawn(self, work: Coroutine[Any, Any, None]) -> Callable[[], bool]:
        task = self._task = asyncio.create_task(work, name="hedgerow-outbox")
        return lambda: not task.done() and not task.get_loop().is_closed()

    async def close(self) -> None:
        loop = asyncio.get_running_loop()
        if self._task and self._task.get_loop() is loop and self._task.cancel():
            await asyncio.wait([self._task])
        if session := self._pools.pop(loop, None):
            await session.close()

    async def _shared_session(self) -> aiohttp.ClientSession:
        session: aiohttp.ClientSession | None = self._pools.get(loop := asyncio.get_running_loop())
        if session is None:
            session = self._pools[loop] = self._new_session()
            for other in list(self._pools):
                if other.is_closed() and (unused := self._pools.pop(other, None)):
                    await unused.close()
        return session

    def _new_session(self) -> aiohttp.ClientSession:
        # The total also ends an upload that the service has stopped reading, which the other two do not.
        total = 2 * self.timeout + self.patience
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=POOL_SIZE),
            headers=self._headers,
            skip_auto_headers=["Accept-Encoding", "User-Agent"],
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total, sock_connect=self.timeout, sock_read=self.timeout),
        )

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_task": None}
