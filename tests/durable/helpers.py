import threading
from contextlib import contextmanager

import msgspec
from driving import comparable, saved_state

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
