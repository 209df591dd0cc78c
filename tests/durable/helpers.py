import json
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection

import msgspec
from driving import comparable, saved_state
from prometheus_client.parser import text_string_to_metric_families

from hedgerow.service.server import Server
from hedgerow.store.database import Database
from hedgerow.store.journal import Journal
from hedgerow.store.pages import Source
from hedgerow.store.replica import Metadata, Replica

ACTIONS, EXPERTS = ["x", "y", "z"], ["a", "b"]
ADVICE = {"a": "x", "b": "y"}


class Clock:
    def __init__(self):
        self.now = 1e9

    def __call__(self):
        return self.now


@contextmanager
def serving(store, **options):
    """A server on a free loopback port, in a thread."""
    ready = threading.Event()
    server = Server(store, on_ready=lambda _: ready.set(), **options)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        while not ready.wait(0.05):
            assert thread.is_alive()
        yield server
    finally:
        server.should_exit = True
        thread.join()


class NoStore(Source):
    """It has no snapshot, so its replica keeps every page."""

    def lookup(self, sql, keys):
        assert not keys
        return []


def replayed(store, name):
    """The state that the whole journal gives, without any snapshot."""
    database, replica = Database(store), None
    with database.reading() as connection:
        for row in Journal(database.dialect, name).checked_rows(connection):
            commit = row.commit()
            replica = replica or Replica(
                name, commit.events[0].saved, Metadata(commit.time), NoStore(None, 0, 0, 0)
            )
            replica.replay(commit)
    database.close()
    return replica


def state_of(replica):
    """Everything that the snapshot and the pages hold, in a form that can be compared."""
    metadata = replica.metadata
    history = comparable(msgspec.structs.asdict(metadata.traffic))
    return saved_state(replica.state, ids=False) | {
        "history": history,
        "now": metadata.now,
        "refusals": dict(metadata.refusals),
    }


def state(bandit):
    with bandit._backend.view() as replica:
        return state_of(replica)


def send(server, method, path, body=None, **headers):
    """The status and the answer. A body of bytes goes as it is."""
    connection = HTTPConnection(server.url.removeprefix("http://"), timeout=300)
    headers = {"content-type": "application/json"} | {
        key.replace("_", "-"): it for key, it in headers.items()
    }
    connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
    with connection.getresponse() as response:
        text = response.read()
    connection.close()
    return response.status, json.loads(text) if "json" in response.headers["content-type"] else text.decode()


def metrics(server):
    families = text_string_to_metric_families(send(server, "GET", "/metrics")[1])
    return {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
