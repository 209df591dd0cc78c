"""`AsyncClient`, which runs the verbs on an asyncio event loop."""

from typing import Any, Self

from hedgerow.client.transport import Transport
from hedgerow.client.verbs import Verbs


class AsyncClient(Verbs):
    """`Client` for asyncio, with the same arguments, methods and errors. It needs the `async` extra.

    Await every method, and also the properties `actions`, `experts`, `weights` and `counts`. Close the client
    with `async with` or `await client.close()`. Tasks can share it. If a task is cancelled while it chooses,
    its decision is withdrawn in the background.

    Raises:
        MissingExtraError: aiohttp is not installed.

    Example:
        No connection is made, and no event loop is needed, until the first request.

        >>> import hedgerow as hr
        >>> hr.AsyncClient("http://127.0.0.1:8000", "routing", fallback="small", deadline=0.05)
        <AsyncClient of 'routing' at http://127.0.0.1:8000>
    """

    def _new_transport(self, *settings: Any) -> Transport:
        # It is imported late, so that only making a client needs the extra.
        from hedgerow.client.async_transport import AsyncTransport

        return AsyncTransport(*settings)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<AsyncClient of {self.name!r} at {self.url}>"
