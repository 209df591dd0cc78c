"""Running the service: bind, warm up, serve until a signal, and finish what was begun."""

import asyncio
import gc
import logging
import socket
from collections.abc import Callable

import uvicorn

from hedgerow.errors import InputError
from hedgerow.service.app import Service
from hedgerow.service.auth import AccessControl, is_loopback
from hedgerow.service.registry import Registry
from hedgerow.store.database import Database
from hedgerow.store.location import Location

# After a signal, a request has the first number of seconds to finish, and its body the second to arrive.
GRACE, BODY_GRACE = 30, 1


class Server(uvicorn.Server):
    """`run` blocks; from another thread, setting `should_exit` ends it."""

    def __init__(
        self,
        store: Location,
        host: str = "127.0.0.1",
        port: int = 0,
        token: str | None = None,
        *,
        on_ready: Callable[["Server"], object] = id,
        clock: Callable[[], float] | None = None,
    ) -> None:
        if token is None and not is_loopback(host):
            raise InputError(f"other machines can reach {host!r}, so set a token in HEDGEROW_TOKEN")
        AccessControl(token)  # A bad token is refused before anything is made.
        self._socket, self._on_ready = bound(host, port), on_ready
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        try:
            self.registry = Registry(Database(store), clock)
        except BaseException:
            self._socket.close()
            raise
        config = uvicorn.Config(
            Service(self.registry, token),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level=logging.WARNING,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE,
        )
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        """Connections are refused until every bandit is loaded and compiled."""
        with self._socket:
            self.registry.load_all()
            gc.freeze()  # Otherwise each full collection would walk all of Numba while requests wait.
            super().run([self._socket])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._maintenance = asyncio.create_task(self.registry.maintain())
        self._on_ready(self)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._maintenance.cancel()
        asyncio.get_running_loop().call_later(BODY_GRACE, self._drop_unfinished_bodies)
        await super().shutdown(sockets)
        self.registry.close()

    def _drop_unfinished_bodies(self) -> None:
        for connection in list(self.server_state.connections):
            if getattr(getattr(connection, "cycle", None), "more_body", False):
                connection.transport.close()


def bound(host: str, port: int) -> socket.socket:
    # asyncio turns off Nagle's algorithm only on sockets whose protocol is named.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    return listener
