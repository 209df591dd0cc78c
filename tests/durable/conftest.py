import asyncio
import inspect
import threading
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

import pytest
from durable.cluster import Cluster, binaries
from durable.helpers import Clock, serving

import hedgerow as hr


@pytest.fixture(scope="session")
def cluster():
    if binaries() is None or find_spec("psycopg") is None:
        pytest.skip("PostgreSQL's server or psycopg is not installed")
    yield (started := Cluster())
    started.remove()


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "store.db")


@pytest.fixture
def postgresql(cluster):
    return cluster.new_store()


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def clock():
    return Clock()


class Awaited:
    """An `AsyncClient` on another thread's event loop, which a test can call as it would a `Client`."""

    def __init__(self, client, loop):
        self._client, self._loop = client, loop

    def __getattr__(self, name):
        found = getattr(self._client, name)
        if inspect.iscoroutine(found):
            return self._wait(found)
        return lambda *arguments, **keywords: self._wait(found(*arguments, **keywords))

    def _wait(self, coroutine):
        result = asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
        return self if result is self._client else result


@contextmanager
def awaited_client(*arguments, **settings):
    pytest.importorskip("aiohttp")
    loop = asyncio.new_event_loop()
    client = Awaited(hr.AsyncClient(*arguments, **settings), loop)
    (thread := threading.Thread(target=loop.run_forever)).start()
    try:
        yield client
    finally:
        client.close()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


CLIENTS = {"http": hr.Client, "async-http": awaited_client}


@pytest.fixture(params=CLIENTS)
def connect(request):
    """Each client's constructor, for use in a `with` statement."""
    return CLIENTS[request.param]


@pytest.fixture(params=["memory", "sqlite", "postgresql", *CLIENTS])
def make(request, clock):
    """`Bandit`'s constructor, for each place that a bandit can live."""
    with ExitStack() as stack:
        if request.param in CLIENTS:
            url = stack.enter_context(serving(request.getfixturevalue("sqlite"), clock=clock)).url
            yield stack.enter_context(CLIENTS[request.param](url, "test", timeout=300)).create
        else:
            place = (
                {}
                if request.param == "memory"
                else {"store": request.getfixturevalue(request.param), "name": "test"}
            )
            yield lambda *arguments, **settings: hr.Bandit(*arguments, **settings, **place, clock=clock)
