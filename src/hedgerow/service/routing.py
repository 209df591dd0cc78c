"""A route is a function whose annotations name its body, its query and its answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, get_type_hints

import msgspec

from hedgerow.service.auth import Headers
from hedgerow.service.batcher import RequestBatcher, Result
from hedgerow.service.reader import Reader
from hedgerow.service.registry import Registry

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])


class RouteContext(NamedTuple):
    registry: Registry
    path: dict[str, str]  # These are the parameters in the path.

    async def batcher(self) -> RequestBatcher:
        return (await self.registry.bandit(self.path["name"])).batcher

    async def reader(self) -> Reader:
        return (await self.registry.bandit(self.path["name"])).reader

    async def run(self, operation: Callable[..., Result], *arguments: Any) -> Result:
        """Return `operation(replica, *arguments)` for the bandit in the path, once what it changes is durable."""
        return await (await self.batcher()).call(operation, *arguments)


class Page(NamedTuple):
    """An answer that is not JSON. Its headers replace the usual ones of the same name."""

    content: bytes
    content_type: str
    headers: Headers | None = None
    status: int = 200


@dataclass(frozen=True)
class Operation:
    handler: Callable[..., Awaitable[Any]]
    body: msgspec.json.Decoder[Any] | None
    query: Any
    answer: Any
    public: bool  # It needs no token.
    on_refusal: Callable[[RouteContext, Exception], Awaitable[None]] | None


# They are by path and method, in the order in which paths are tried.
ROUTES: dict[str, dict[str, Operation]] = {}


def route(
    method: str, path: str, *, public: bool = False, on_refusal: Any = None
) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        hints = get_type_hints(handler)
        body = msgspec.json.Decoder(hints["body"]) if "body" in hints else None
        operation = Operation(handler, body, hints.get("query"), hints["return"], public, on_refusal)
        ROUTES.setdefault(path, {})[method] = operation
        return handler

    return register
