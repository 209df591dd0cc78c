"""The part of a request that needs no I/O: encoding it, decoding the response, and the retry rule."""

import math
import random
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import msgspec

from hedgerow.errors import ConflictError, HedgerowError, InputError, ServiceError
from hedgerow.protocol.messages import ErrorResponse
from hedgerow.protocol.statuses import error_of

RESULT_STATUSES = (200, 409, 410)  # The last two also carry the receipts "conflicting" and "late".
RETRIED_STATUSES = (429, 502, 503, 504)
FIRST_PAUSE, MAX_PAUSE = 0.02, 1.0
jitter = random.SystemRandom().uniform  # This leaves the caller's seeded generator alone.


class Exchange:
    """One request and its attempts. A blocking transport and an asynchronous one can drive it alike.

    The transport sends `content`, and reports each attempt to `on_response` or `on_no_response`. They return
    the seconds to wait before the next attempt, or raise the request's error. When the request has succeeded,
    `on_response` sets `result` and returns None.

    Args:
        url: The service's address, for error messages.
        body: The value to send as JSON, or None.
        response_type: The message type of a successful response.
        patience: The seconds for which failed attempts are repeated.
        adds: Whether the request adds a name. A conflict then counts as success if an earlier attempt may
            have added the name, so the transport must send each attempt on a new connection.
    """

    def __init__(self, url: str, body: Any, response_type: Any, patience: float, adds: bool) -> None:
        self.content, self.result = None if body is None else encode(body), None
        self._url, self._response_type, self._adds = url, response_type, adds
        self._deadline, self._pause, self._maybe_applied = time.monotonic() + patience, FIRST_PAUSE, False

    def on_response(self, status: int, reason: str | None, content: bytes) -> float | None:
        """Handle an attempt that got a response, whether from the service or from a proxy."""
        if status in RESULT_STATUSES:
            with suppress(msgspec.DecodeError):
                self.result = msgspec.json.decode(content, type=self._response_type)
                return None
        try:
            error = error_of(*msgspec.structs.astuple(msgspec.json.decode(content, type=ErrorResponse)))
        except msgspec.DecodeError:
            error = ServiceError(f"{self._url} answered {status} {reason}")
        if self._adds and self._maybe_applied and isinstance(error, ConflictError):
            return None
        if status not in RETRIED_STATUSES:
            raise error
        return self._back_off(error, sent=True)

    def on_no_response(self, cause: BaseException, *, sent: bool) -> float:
        """Handle an attempt that got no response. `sent` is false only if it cannot have reached the service."""
        return self._back_off(ServiceError(f"no answer from {self._url}: {cause}"), sent)

    def _back_off(self, error: HedgerowError, sent: bool) -> float:
        self._maybe_applied |= sent
        pause, self._pause = self._pause, min(2 * self._pause, MAX_PAUSE)
        if time.monotonic() + pause > self._deadline:
            raise error from None
        return jitter(pause / 2, pause)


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
