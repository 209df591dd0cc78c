"""Send requests with urllib3, blocking the calling thread."""

import os
import time
from typing import Any, TypeVar, cast

from urllib3 import HTTPConnectionPool, Retry, connection_from_url
from urllib3.exceptions import ConnectTimeoutError, HTTPError
from urllib3.util import SKIP_HEADER, parse_url

from hedgerow import checks
from hedgerow.client.exchange import Exchange
from hedgerow.errors import InputError

T = TypeVar("T")

BAD_URL = "the service's URL must be like http://127.0.0.1:8000, with no password"
POOL_SIZE = 256  # This many idle connections are kept. More may be in use.
# `Exchange` does all the retrying. The skipped headers, a ready Host header and the last option only save time.
HEADERS: Any = {"Content-Type": "application/json", "Accept-Encoding": SKIP_HEADER, "User-Agent": SKIP_HEADER}
OPTIONS: Any = {"retries": Retry(False), "redirect": False, "assert_same_host": False}


class Transport:
    """The connections to one service. It can be shared by threads, inherited by a fork, and pickled."""

    def __init__(self, url: str, token: str | None, timeout: float, patience: float) -> None:
        try:
            parts = parse_url(url)
            if parts.scheme not in ("http", "https") or not parts.host or parts.auth is not None:
                raise ValueError
        except ValueError:
            raise InputError(BAD_URL) from None
        self.url, self._prefix = url, (parts.path or "").rstrip("/")
        self._timeout = checks.number("timeout", timeout, 0.001, 1e6)
        self._patience = checks.number("patience", patience, 0)
        self._headers = HEADERS | {"Host": parts.netloc}
        if token is not None:
            if not (token.isascii() and token.isprintable()):
                raise InputError("the token must be printable ASCII, with no line break")
            self._headers["Authorization"] = f"Bearer {token}"
        self._pools: dict[int, HTTPConnectionPool] = {}  # Each process has its own, so forks share no socket.

    def request(self, method: str, path: str, body: Any, response_type: type[T], adds: bool) -> T:
        """Send a request until `Exchange` says to stop, and return the response. It must be safe to repeat."""
        exchange = Exchange(self.url, body, response_type, self._patience, adds)
        while True:
            # A stale connection looks like a lost response, which would hide an addition's real conflict.
            pool = self._new_pool() if adds else self._shared_pool()
            try:
                response = pool.urlopen(method, self._prefix + path, exchange.content, **OPTIONS)
                pause = exchange.on_response(response.status, response.reason, response.data)
            except HTTPError as error:
                # Every failure to connect is a subclass of this error.
                sent = not isinstance(error, ConnectTimeoutError)
                pause = exchange.on_no_response(error.__context__ or error, sent=sent)
            if pause is None:
                return cast(T, exchange.result)
            time.sleep(pause)

    def close(self) -> None:
        """Close this process's idle connections. A later request opens new ones."""
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    def _shared_pool(self) -> HTTPConnectionPool:
        return self._pools.get(os.getpid()) or self._pools.setdefault(os.getpid(), self._new_pool())

    def _new_pool(self) -> HTTPConnectionPool:
        return connection_from_url(self.url, timeout=self._timeout, maxsize=POOL_SIZE, headers=self._headers)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": {}}
