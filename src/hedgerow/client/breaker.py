"""The circuit breaker, which spares calls from waiting for a service that is known to be down."""

import logging
import time

from hedgerow.client.exchange import OUTAGE, Exchange
from hedgerow.client.transport import T, Transport
from hedgerow.errors import InputError, ServiceError

FAILURES_TO_OPEN = 3  # One slow answer is not an outage.
COOLDOWN = 1.0  # After a failure, an open breaker waits this many seconds before it lets a call through.

log = logging.getLogger("hedgerow.client")


class CircuitBreaker:
    """Sends the requests that have a deadline. After several failures in a row, most of them fail at once.

    It takes no lock, because a race between threads only lets an extra call through.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport, self._failures, self._retry_at, self._cause = transport, 0, 0.0, ""

    async def send(self, exchange: Exchange[T]) -> T:
        if exchange.deadline is None:
            return await self._transport.send(exchange)
        if self._failures >= FAILURES_TO_OPEN:
            if time.monotonic() < self._retry_at:
                raise ServiceError(f"the request was not sent, because the last ones failed: {self._cause}")
            self._retry_at = exchange.deadline + COOLDOWN
        try:
            result = await self._transport.send(exchange)
        except OUTAGE as error:
            self._on_failure(error)
            raise
        except InputError:
            self._on_answer()
            raise
        self._on_answer()
        return result

    def _on_failure(self, error: Exception) -> None:
        self._failures += 1
        self._retry_at, self._cause = time.monotonic() + COOLDOWN, str(error)
        if self._failures == FAILURES_TO_OPEN:
            log.warning("The service is failing, so calls have stopped waiting for it: %s", error)

    def _on_answer(self) -> None:
        if self._failures >= FAILURES_TO_OPEN:
            log.warning("The service at %s is answering again.", self._transport.url)
        self._failures = 0

    def __reduce__(self) -> tuple[type["CircuitBreaker"], tuple[Transport]]:
        # A copy starts afresh, because its times would mean nothing on another machine.
        return CircuitBreaker, (self._transport,)
