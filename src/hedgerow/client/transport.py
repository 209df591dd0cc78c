"""JSON over kept-alive connections, repeated until there is an answer or time runs out."""

import math
import os
import random
import time
from collections.abc import Iterable, Mapping
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from numbers import Real
from typing import Any
from urllib.parse import urlsplit

import msgspec

from hedgerow import checks
from hedgerow.errors import ConflictError, HedgerowError, InputError, ServiceError
from hedgerow.protocol.statuses import error_of

PASSING = (429, 502, 503, 504)
FIRST_PAUSE, LONGEST_PAUSE = 0.02, 1.0
jitter = random.SystemRandom().uniform  # it leaves the caller's seeded generator alone


class Transport:
    """Safe across threads and forks. Every request that it is given must be safe to repeat."""

    def __init__(self, url: str, token: str | None, timeout: float, patience: float) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
                raise ValueError
            self._kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
            self._address = parts.hostname, parts.port or self._kind.default_port
        except ValueError:
            raise InputError(
                "the service's URL must be like http://127.0.0.1:8000, with no password"
            ) from None
        self.url, self._prefix = url, parts.path.rstrip("/")
        self._timeout = checks.number("timeout", timeout, 0.001, 1e6)
        self._patience = checks.number("patience", patience, 0)
        self._headers = {"Content-Type": "application/json"}
        if token is not None:
            if not (token.isascii() and token.isprintable()):
                raise InputError("the token must be printable ASCII, with no line break")
            self._headers["Authorization"] = f"Bearer {token}"
        self._idle: list[HTTPConnection] = []
        self._process = os.getpid()

    def request(self, method: str, path: str, body: Any = None, *, adds: bool = False) -> Any:
        """With `adds`, a conflict after a lost answer means that the lost attempt did the adding."""
        content = None if body is None else encode(body)
        deadline, pause, unsure = time.monotonic() + self._patience, FIRST_PAUSE, False
        while True:
            failure: HedgerowError
            try:
                status, answer = self._attempt(method, self._prefix + path, content)
            except (OSError, HTTPException) as error:
                failure = ServiceError(f"no answer from {self.url}: {error}")
                unsure |= not isinstance(error, ConnectionRefusedError)
            else:
                if "error" not in answer:
                    return answer
                failure = error_of(str(answer["error"]), str(answer.get("message")))
                if adds and unsure and isinstance(failure, ConflictError):
                    return None
                if status not in PASSING:
                    raise failure
                unsure = True
            if time.monotonic() + pause > deadline:
                raise failure
            time.sleep(jitter(pause / 2, pause))
            pause = min(2 * pause, LONGEST_PAUSE)

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _attempt(self, method: str, path: str, content: bytes | None) -> tuple[int, dict[str, Any]]:
        if self._process != os.getpid():
            self.close()
            self._process = os.getpid()
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._kind(*self._address, timeout=self._timeout)
        try:
            connection.request(method, path, content, self._headers)
            response = connection.getresponse()
            text = response.read()
        except BaseException:
            connection.close()
            self.close()  # the others are likely to be as stale
            raise
        self._idle.append(connection)
        try:
            answer = msgspec.json.decode(text, type=dict[str, Any])
            if response.status == 200 or {"error", "id"} & answer.keys():
                return response.status, answer
        except (msgspec.DecodeError, msgspec.ValidationError):
            pass
        return response.status, {
            "error": "",
            "message": f"{self.url} answered {response.status} {response.reason}",
        }

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}


def encode(body: Any) -> bytes:
    try:
        content = msgspec.json.Encoder(enc_hook=plain, decimal_format="number").encode(body)
    except (TypeError, UnicodeEncodeError, RecursionError) as error:
        raise InputError(f"the request cannot be sent as JSON: {error}") from None
    if b"null" in content:
        require_finite(body)
    return content


def plain(value: Any) -> Any:
    if hasattr(value, "items"):
        return dict(value.items())
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def require_finite(value: Any) -> None:
    """JSON would turn NaN into null, which abstains or means a default."""
    if isinstance(value, Real):
        if not math.isfinite(value):
            raise InputError(f"a number must be finite, not {value}")
    elif isinstance(value, Iterable) and not isinstance(value, str):
        for item in value.values() if isinstance(value, Mapping) else value:
            if item is not None and type(item) is not str:
                require_finite(item)
