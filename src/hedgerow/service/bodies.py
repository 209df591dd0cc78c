"""Reading requests' bodies, within limits of size, of memory and of time."""

import asyncio

from starlette.types import Receive

from hedgerow.protocol import limits
from hedgerow.service.auth import Headers, HttpError

RETRY = {b"retry-after": b"1"}
LAST_SECONDS = 1.0  # Once the server is stopping, a body has this long to arrive.


class BodyReader:
    """`held` counts each byte from when it arrives until its request has been answered."""

    def __init__(self) -> None:
        self.held, self._deadlines = 0, set[asyncio.Timeout]()

    async def read(self, headers: Headers, receive: Receive) -> bytes:
        """Return the body, whose length the caller takes off `held` when it is done.

        It must be marked as JSON, which a browser sends to another site only with its consent.
        """
        if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
            raise HttpError(415, "not-json", "send the header 'Content-Type: application/json'")
        parts: list[bytes] = []
        self._deadlines.add(deadline := asyncio.timeout(None))
        try:
            async with deadline:
                await self._fill(parts, int(headers.get(b"content-length", 0)), receive, deadline)
            return b"".join(parts)
        except BaseException as error:
            self.held -= sum(map(len, parts))
            if isinstance(error, TimeoutError):
                closing = RETRY | {b"connection": b"close"}
                raise HttpError(503, "busy", "the request's body did not arrive in time", closing) from None
            raise
        finally:
            self._deadlines.remove(deadline)

    def hurry(self) -> None:
        """Give the bodies that are on their way only a moment more."""
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(asyncio.get_running_loop().time() + LAST_SECONDS)

    async def _fill(
        self, parts: list[bytes], promised: int, receive: Receive, deadline: asyncio.Timeout
    ) -> None:
        size = 0
        while max(size, promised) <= limits.BODY_BYTES:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise HttpError(400, "invalid", "the request was cut off")
            parts.append(part := message.get("body", b""))
            size, self.held = size + len(part), self.held + len(part)
            if part and self.held > limits.WAITING_BYTES:
                raise HttpError(503, "busy", "too many requests are waiting", RETRY)
            if size <= limits.BODY_BYTES and not message.get("more_body"):
                return
            if deadline.when() is None:  # Nearly every body comes whole, and needs no timer.
                deadline.reschedule(asyncio.get_running_loop().time() + limits.BODY_SECONDS)
        raise HttpError(413, "too-large", f"a request's body holds at most {limits.BODY_BYTES >> 20} MB")
