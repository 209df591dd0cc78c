"""Who may talk to the service. Without a token, only programs on this machine: no web page from elsewhere."""

import base64
import hmac
import ipaddress
from contextlib import suppress
from functools import lru_cache

from hedgerow.errors import InputError

SHORTEST_TOKEN = 16
Headers = dict[bytes, bytes]


class HttpError(Exception):
    """A refusal that is about HTTP, not about a bandit."""

    def __init__(self, status: int, error: str, message: str, headers: Headers | None = None) -> None:
        super().__init__(message)
        self.status, self.error, self.headers = status, error, headers or {}


class AccessControl:
    def __init__(self, token: str | None) -> None:
        if token is not None and (len(token) < SHORTEST_TOKEN or not all("!" <= c <= "~" for c in token)):
            raise InputError(f"the token needs at least {SHORTEST_TOKEN} ASCII characters, and no spaces")
        self._token = None if token is None else token.encode()

    def check(self, headers: Headers, *, public: bool = False) -> None:
        host, origin = headers.get(b"host", b"").lower(), headers.get(b"origin")
        if self._token is None and not names_this_machine(host):  # This stops DNS rebinding.
            raise HttpError(
                403, "forbidden", "without a token, the Host must be localhost or a loopback address"
            )
        foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        if (origin is not None and origin.lower().partition(b"://")[2] != host) or (
            foreign and headers.get(b"sec-fetch-dest") != b"document"  # A link to the dashboard is allowed.
        ):
            raise HttpError(403, "forbidden", "requests from other sites' pages are refused")
        if self._token and not public and not hmac.compare_digest(credential(headers), self._token):
            challenge = {b"www-authenticate": b'Basic realm="hedgerow", Bearer realm="hedgerow"'}
            raise HttpError(401, "unauthorized", "send the token as 'Authorization: Bearer TOKEN'", challenge)


def credential(headers: Headers) -> bytes:
    """Return the bearer token, or the password that a browser asked its user for."""
    scheme, _, value = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip() if scheme.lower() == b"bearer" else b""


@lru_cache(maxsize=64)
def names_this_machine(header: bytes) -> bool:
    host = header.decode("latin-1")
    name, colon, port = host.rpartition(":")
    return is_loopback((name if colon and port.isdigit() else host).removeprefix("[").removesuffix("]"))


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
