"""What the two transports share: the service's address, and the loop that repeats a request."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from typing import Any, ClassVar, TypeVar

from urllib3.util import parse_url

from hedgerow import checks
from hedgerow.client.exchange import Exchange
from hedgerow.errors import InputError

T = TypeVar("T")

BAD_URL = "the service's URL must be like http://127.0.0.1:8000, with no password"
POOL_SIZE = 256  # This many idle connections are kept.


class Transport(ABC):
    """The connections to one bandit of a service. Everything that a client waits for goes through here.

    The methods are coroutines, so that the code above them is written once. Those of the blocking transport
    block their thread and never suspend, so they need no event loop.
    """

    is_cancellable: ClassVar[bool]  # This says whether a caller can walk away from a request.

    def __init__(self, url: str, path: str, token: str | None, timeout: float, patience: float) -> None:
        try:
            parts = parse_url(url)
            if parts.scheme not in ("http", "https") or not parts.host or parts.auth is not None:
                raise ValueError
        except ValueError:
            raise InputError(BAD_URL) from None
        self.url, self._origin = url, f"{parts.scheme}://{parts.netloc}"
        self._prefix = (parts.path or "").rstrip("/") + path
        self.timeout = checks.number("timeout", timeout, 0.001, 1e6)
        self.patience = checks.number("patience", patience, 0)
        self._headers: dict[str, Any] = {"Content-Type": "application/json", "Host": parts.netloc}
        if token is not None:
            if not (token.isascii() and token.isprintable()):
                raise InputError("the token must be printable ASCII, with no line break")
            self._headers["Authorization"] = f"Bearer {token}"
        self._pools: dict[Any, Any] = {}  # Each process or event loop has its own, so they share no socket.

    async def send(self, exchange: Exchange[T]) -> T:
        """Make attempts until the exchange says to stop, and return its result. It must be safe to repeat."""
        exchange.start(self.url, self.patience)
        while (pause := await self._attempt(exchange)) is not None:
            await self.sleep(pause)
        return exchange.result

    @abstractmethod
    async def _attempt(self, exchange: Exchange[Any]) -> float | None:
        """Send the request once, tell the exchange what happened by its deadline, and return its reply."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None:
        """Wait for this long."""

    @abstractmethod
    async def compute(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function that may be slow, without holding up an event loop."""

    @abstractmethod
    def spawn(self, work: Coroutine[Any, Any, None]) -> Callable[[], bool]:
        """Start work in the background, and return a function that says whether it is still running."""

    @abstractmethod
    async def close(self) -> None:
        """Close the connections. A later request opens new ones."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": {}}
