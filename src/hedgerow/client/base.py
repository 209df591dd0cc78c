"""The settings and the parts that every verb of a client uses."""

import os
from abc import ABC, abstractmethod
from typing import Any
from urllib.parse import quote

from hedgerow import checks
from hedgerow.client.breaker import CircuitBreaker
from hedgerow.client.exchange import Exchange
from hedgerow.client.fallback import Fallback, FallbackRule
from hedgerow.client.members import KnownMembers
from hedgerow.client.outbox import Outbox
from hedgerow.client.transport import T, Transport
from hedgerow.errors import InputError

DEFAULT_DEADLINE = 1.0  # A client with a fallback has this deadline, unless it is given another.


class BaseClient(ABC):
    """The state of a client. `Client` describes the arguments."""

    def __init__(
        self,
        url: str,
        name: str,
        *,
        token: str | None = None,
        timeout: float = 10.0,
        patience: float = 30.0,
        fallback: FallbackRule | None = None,
        deadline: float | None = None,
    ) -> None:
        if not isinstance(name, str) or "/" in name or not name.isprintable() or not name:
            raise InputError(f"a bandit's name must be printable text with no /, not {name!r:.80}")
        path, token = f"/bandits/{quote(name, safe='')}", token or os.environ.get("HEDGEROW_TOKEN") or None
        self.name, self.url = name, url
        self._fallback = None if fallback is None else Fallback(fallback)
        if deadline is None and self._fallback:
            deadline = DEFAULT_DEADLINE
        self._deadline = None if deadline is None else checks.number("deadline", deadline, 0.001, 1e6)
        self._transport = self._new_transport(url, path, token, timeout, patience)
        self._breaker, self._outbox = CircuitBreaker(self._transport), Outbox(self._transport)
        self._members = KnownMembers(self._transport, self._breaker)

    @abstractmethod
    def _new_transport(self, *settings: Any) -> Transport:
        """Return the transport, which decides whether the verbs block."""

    async def close(self) -> None:
        """Send what is queued, and close the connections. The client stays usable, and reconnects if needed.

        It stops waiting when the service has been silent for a second, or for `deadline` if that is longer.
        """
        try:
            await self._outbox.close(max(self._deadline or 0, DEFAULT_DEADLINE))
        finally:
            await self._transport.close()

    async def _send(
        self, returns: type[T], method: str, path: str, body: Any = None, adds: bool = False
    ) -> T:
        return await self._transport.send(Exchange(method, path, body, returns, adds=adds))
