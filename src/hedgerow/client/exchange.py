"""The part of a request that needs no I/O: encoding it, decoding the response, and the retry rule."""

import math
import random
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, Generic, TypeVar, cast

import msgspec

from hedgerow.errors import ConflictError, HedgerowError, InputError, ServiceError, StorageError
from hedgerow.protocol.messages import ErrorResponse
from hedgerow.protocol.statuses import error_of

T = TypeVar("T")

OUTAGE = (ServiceError, StorageError)  # These errors are not the caller's mistakes.
RESULT_STATUSES = (200, 409, 410)  # The last two also carry the receipts "conflicting" and "late".
RETRIED_STATUSES = (429, 502, 503, 504)
FIRST_PAUSE, MAX_PAUSE = 0.02, 1.0
jitter = random.SystemRandom().uniform  # This leaves the caller's seeded generator alone.


class Exchange(Generic[T]):
    """One request and its attempts. A blocking transport and an asynchronous one drive it alike.

    The transport calls `start` once. For each attempt it calls `begin_attempt`, sends `content`, and then calls
    `on_response` or `on_no_response`. Those return the seconds to wait before the next attempt, or raise the
    request's error. When the request has succeeded, `on_response` sets `result` and returns None.

    Args:
        method: The HTTP method.
        path: The part of the path that follows the bandit's name.
        body: The value to send as JSON, or None.
        response_type: The message type of a successful response.
        adds: Whether the request adds a name. A conflict then counts as success if an earlier attempt may
            have added the name, so the transport must send each attempt on a new connection.
        deadline: The time on the monotonic clock at which even an unfinished attempt is given up.
        repeats: Whether a failed attempt is repeated.
    """

    def __init__(
        self,
        method: str,
        path: str,
        body: Any,
        response_type: type[T],
        *,
        adds: bool = False,
        deadline: float | None = None,
        repeats: bool = True,
    ) -> None:
        self.method, self.path, self.content = method, path, None if body is None else encode(body)
        self.adds, self.deadline, self._repeats, self._response_type = adds, deadline, repeats, response_type
        self._pause, self._maybe_applied, self._in_flight = FIRST_PAUSE, False, False
        self.result: T = cast(T, None)

    @property
    def may_have_arrived(self) -> bool:
        """Whether any attempt so far may have reached the service."""
        return self._maybe_applied or self._in_flight

    def start(self, url: str, patience: float) -> None:
        """Note the service's address for error messages, and the seconds for which attempts are repeated."""
        self._url, self._repeat_until = url, time.monotonic() + patience * self._repeats
        if self.deadline is not None:
            self._repeat_until = min(self._repeat_until, self.deadline)

    def begin_attempt(self) -> float | None:
        """Return the seconds that the attempt may take, or None if there is no deadline."""
        seconds = None if self.deadline is None else self.deadline - time.monotonic()
        if seconds is not None and seconds <= 0:
            raise ServiceError(f"no answer from {self._url}: timed out")
        self._in_flight = True
        return seconds

    def on_response(self, status: int, reason: str | None, content: bytes) -> float | None:
        """Handle an attempt that got a response, whether from the service or from a proxy."""
        if status in RESULT_STATUSES:
            with suppress(msgspec.DecodeError):
                self.result = msgspec.json.decode(content, type=self._response_type)
                return None
        try:
            error = error_from(msgspec.json.decode(content, type=ErrorResponse))
        except msgspec.DecodeError:
            error = ServiceError(f"{self._url} answered {status} {reason}")
        if self.adds and self._maybe_applied and isinstance(error, ConflictError):
            return None
        if status not in RETRIED_STATUSES:
            raise error
        return self._back_off(error, sent=True)

    def on_no_response(self, cause: BaseException, *, sent: bool) -> float:
        """Handle an attempt that got no response. `sent` is false only if it cannot have reached the service."""
        return self._back_off(ServiceError(f"no answer from {self._url}: {cause}"), sent)

    def _back_off(self, error: HedgerowError, sent: bool) -> float:
        self._maybe_applied, self._in_flight = self._maybe_applied or sent, False
        pause, self._pause = self._pause, min(2 * self._pause, MAX_PAUSE)
        if time.monotonic() + pause > self._repeat_until:
            raise error from None
        return jitter(pause / 2, pause)


def deadline_in(seconds: float | None) -> float | None:
    return None if seconds is None else time.monotonic() + seconds


def error_from(response: ErrorResponse) -> HedgerowError:
    """Return the error that the service raised. If a batch was refused, the error says for which row."""
    error = error_of(response.error, response.message)
    if isinstance(error, InputError) and (found := re.match(r"row (\d+): ", response.message)):
        error.row, error.args = int(found[1]), (response.message[found.end() :],)
    return error


def encode(body: Any) -> bytes:
    """Return `body` as JSON, or raise `InputError` if JSON cannot hold it."""
    try:
        content = msgspec.json.Encoder(enc_hook=to_builtin, decimal_format="number").encode(body)
    except (TypeError, UnicodeEncodeError, RecursionError) as error:
        raise InputError(f"the request cannot be sent as JSON: {error}") from None
    if b"null" in content:
        require_finite(body)
    return content


def to_builtin(value: Any) -> Any:
    """Convert a mapping, an array or another iterable to a type that msgspec can encode."""
    if hasattr(value, "items"):
        return dict(value.items())
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def require_finite(value: Any) -> None:
    """Refuse NaN and infinity. They would be encoded as null, which means to abstain or to use a default."""
    if isinstance(value, Real) and not math.isfinite(value):
        raise InputError(f"a number must be finite, not {value}")
    if isinstance(value, Iterable) and not isinstance(value, str):
        for item in value.values() if isinstance(value, Mapping) else value:
            if item is not None and type(item) is not str:
                require_finite(item)
