"""The ASGI application: check a request, read it, hand it to its route, and answer."""

import time
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from hedgerow.core.types import Receipt
from hedgerow.errors import HedgerowError, InputError, UnknownBanditError
from hedgerow.protocol.messages import ErrorResponse, RewardResponse
from hedgerow.protocol.statuses import status_of
from hedgerow.service import routes  # noqa: F401 - Importing the routes registers them.
from hedgerow.service.auth import AccessControl, HttpError
from hedgerow.service.bodies import BodyReader
from hedgerow.service.dashboard import routes as dashboard  # noqa: F401
from hedgerow.service.registry import Registry
from hedgerow.service.routing import ROUTES, Operation, Page, RouteContext
from hedgerow.store.backend import log

RECEIPT_STATUSES = {Receipt.CONFLICTING: 409, Receipt.LATE: 410}
USUAL_HEADERS = {
    b"content-type": b"application/json",
    b"cache-control": b"no-store",
    b"x-content-type-options": b"nosniff",
}
encode = msgspec.json.Encoder().encode


class AnyText(PathConvertor):
    regex = r"[\s\S]+"  # An id may hold slashes and line breaks.


register_url_convertor("text", AnyText())


class Service:
    def __init__(self, registry: Registry, token: str | None = None) -> None:
        self.registry, self.access, self.bodies = registry, AccessControl(token), BodyReader()
        paths = [Route(path, Endpoint(self, path, operations)) for path, operations in ROUTES.items()]
        self._router = Router(paths, redirect_slashes=False, default=Endpoint(self, "other", {}))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._router(scope, receive, send)


class Endpoint:
    """The operations of one path."""

    def __init__(self, service: Service, path: str, operations: dict[str, Operation]) -> None:
        self._service, self._operations = service, operations
        seconds = service.registry.metrics.seconds
        self._timer = cache(lambda method, status: seconds.labels(method, path, status).observe)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, method, headers = time.perf_counter(), scope["method"], USUAL_HEADERS.copy()
        try:
            answer = await self._answer(scope, receive)
            status = RECEIPT_STATUSES.get(answer.status, 200) if type(answer) is RewardResponse else 200
        except HttpError as refusal:
            status, answer = refusal.status, ErrorResponse(refusal.error, str(refusal))
            headers |= refusal.headers
        except HedgerowError as error:
            status, kind = status_of(error)
            answer = ErrorResponse(kind, str(error))
        except Exception:
            log.exception("a request failed")
            status, answer = 500, ErrorResponse("internal", "the server failed; its log says why")
        if type(answer) is Page:
            content, status = answer.content, answer.status
            headers |= {b"content-type": answer.content_type.encode()} | (answer.headers or {})
        else:
            content = encode(answer)
        headers[b"content-length"] = b"%d" % len(content)
        await send({"type": "http.response.start", "status": status, "headers": list(headers.items())})
        await send({"type": "http.response.body", "body": content})
        self._timer(method if method in self._operations else "other", status)(time.perf_counter() - started)

    async def _answer(self, scope: Scope, receive: Receive) -> Any:
        service, headers = self._service, dict(scope["headers"])
        operation = self._operations.get("GET" if scope["method"] == "HEAD" else scope["method"])
        service.access.check(headers, public=operation is not None and operation.public)
        if operation is None:
            if not self._operations:
                raise HttpError(404, "no-route", "there is no such route; /openapi.json lists them")
            allowed = ", ".join(self._operations)
            raise HttpError(405, "no-route", f"this route takes {allowed}", {b"allow": allowed.encode()})
        body = await service.bodies.read(headers, receive) if operation.body else b""
        call = RouteContext(service.registry, scope["path_params"])
        try:
            return await operation.handler(call, *arguments(operation, body, scope["query_string"]))
        except InputError as error:
            if operation.on_refusal and not isinstance(error, UnknownBanditError):
                await operation.on_refusal(call, error)
            raise
        finally:
            service.bodies.held -= len(body)


def arguments(operation: Operation, body: bytes | bytearray, query: bytes) -> list[Any]:
    try:
        if operation.query:
            return [msgspec.convert(dict(parse_qsl(query.decode())), operation.query, strict=False)]
        return [operation.body.decode(body or b"{}")] if operation.body else []
    except (msgspec.DecodeError, msgspec.ValidationError, UnicodeDecodeError) as error:
        raise InputError(str(error)[:500]) from None
