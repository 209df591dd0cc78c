"""Give up on a blocking request at its deadline.

A socket's timeout limits neither name resolution nor an answer that arrives a byte at a time. So the request
runs in a thread of its own, and the caller waits for that thread only until the deadline.
"""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic

from urllib3.connection import HTTPConnection, HTTPSConnection

from hedgerow.client.transport import T

MAX_STUCK = 16  # While this many abandoned attempts on a service are still running, no other one starts.
abandoned: set["TimedAttempt[Any]"] = set()


class TooManyStuckError(Exception):
    """An attempt was not started, because too many earlier ones have not ended."""


class TimedAttempt(threading.Thread, Generic[T]):
    """The thread that sends one request. It is a daemon, so that a hung service cannot delay an exit."""

    result: T

    def __init__(self, send: Callable[[], T], url: str) -> None:
        super().__init__(name="hedgerow-request", daemon=True)
        self._send, self.url = send, url
        self.socket: socket.socket | None = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.result = self._send()
        except Exception as error:
            self.error = error
        self.socket = None

    def abandon(self) -> None:
        """Wake the thread if it waits on its socket. Nothing can wake one that is resolving a name."""
        abandoned.add(self)
        if (waited_on := self.socket) is not None:
            with suppress(OSError):
                # A TLS socket's own `shutdown` is not safe while another thread reads from it.
                socket.socket.shutdown(waited_on, socket.SHUT_RDWR)


def within(seconds: float, send: Callable[[], T], url: str) -> T:
    """Return the result of `send`, or raise `TimeoutError` once `seconds` have passed."""
    abandoned.difference_update([attempt for attempt in abandoned.copy() if not attempt.is_alive()])
    if sum(attempt.url == url for attempt in abandoned.copy()) >= MAX_STUCK:
        raise TooManyStuckError(f"{MAX_STUCK} earlier requests are still stuck")
    (attempt := TimedAttempt(send, url)).start()
    attempt.join(seconds)
    if attempt.is_alive():
        attempt.abandon()
        raise TimeoutError("timed out")
    if attempt.error:
        raise attempt.error
    return attempt.result


class AbandonableConnection(HTTPConnection):
    """A connection that shows its socket to a timed attempt, and sends nothing once that is abandoned."""

    def send(self, data: Any) -> None:
        if isinstance(attempt := threading.current_thread(), TimedAttempt):
            if self.sock is None:
                self.connect()
            attempt.socket = self.sock
            if attempt in abandoned:
                raise TimeoutError("timed out")
        super().send(data)


class AbandonableTLSConnection(AbandonableConnection, HTTPSConnection):
    """The same, for HTTPS."""


CONNECTIONS: dict[str | None, Any] = {"http": AbandonableConnection, "https": AbandonableTLSConnection}
