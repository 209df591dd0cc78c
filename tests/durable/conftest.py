from contextlib import ExitStack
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


@pytest.fixture(params=["memory", "sqlite", "postgresql", "http"])
def make(request, clock):
    """`Bandit`'s constructor, for each place that a bandit can live."""
    with ExitStack() as stack:
        if request.param == "http":
            url = stack.enter_context(serving(request.getfixturevalue("sqlite"), clock=clock)).url
            yield stack.enter_context(hr.Client(url, "test", timeout=300)).create
        else:
            place = (
                {}
                if request.param == "memory"
                else {"store": request.getfixturevalue(request.param), "name": "test"}
            )
            yield lambda *arguments, **settings: hr.Bandit(*arguments, **settings, **place, clock=clock)
