"""Reading requests' bodies, within limits of size, of memory and of time."""

import asyncio

from starlette.types import Receive

from hedgerow.protocol import limits
from hedgerow.service.auth import Headers, HttpError

RETRY = {b"retry-after": b"1"}


class BodyReader:
    held = 0  # This counts each byte from when it arrives until its request has been answered.

    async def read(self, headers: Headers, receive: Receive) -> bytearray:
        """Return the body, whose length the caller takes off `held` when it is done.

        It must be marked as JSON, which a browser sends to another site only with its consent.
        """
        if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
            raise HttpError(415, "not-json", "send the header 'Content-Type: application/json'")
        check_size(int(headers.get(b"content-length", 0)))
        body = bytearray()
        try:
            if await self._extend(body, receive):  # Nearly every body comes whole, and needs no timer.
                async with asyncio.timeout(limits.BODY_SECONDS):
                    while await self._extend(body, receive):
                        pass
            return body
        except BaseException as error:
            self.held -= len(body)
            if isinstance(error, TimeoutError):
                closing = RETRY | {b"connection": b"close"}
                raise HttpError(503, "busy", "the request's body did not arrive in time", closing) from None
            raise

    async def _extend(self, body: bytearray, receive: Receive) -> bool:
        """Add the next part, and return whether there is more."""
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HttpError(400, "invalid", "the request was cut off")
        body += (part := message.get("body", b""))
        self.held += len(part)
        check_size(len(body))  # A body that comes in chunks announces no length.
        if part and self.held > limits.WAITING_BYTES:
            raise HttpError(503, "busy", "too many requests are waiting", RETRY)
        return bool(message.get("more_body"))


def check_size(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise HttpError(413, "too-large", f"a request's body holds at most {limits.BODY_BYTES >> 20} MB")
