import io
import threading
from contextlib import contextmanager

import numpy as np

from hedgerow.kernels.advice import SOFT
from hedgerow.service.server import Server
from hedgerow.store.database import Database
from hedgerow.store.events import Commit, decode
from hedgerow.store.journal import Journal
from hedgerow.store.replica import Notes, Replica, saved_form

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


def replayed(store, name):
    """The state that the whole journal gives, without any snapshot."""
    database, journal, replica = Database(store), Journal(name), None
    with database.reading() as connection:
        journal.follow(connection)
        for row in journal.checked_rows(connection):
            commit = decode(row.body, Commit)
            replica = replica or Replica(commit.events[0].saved, Notes(commit.time))
            replica.replay(commit)
    database.close()
    return replica


def state_of(replica):
    """Everything that a snapshot holds, in a form that can be compared."""
    with np.load(io.BytesIO(saved_form(replica.bandit))) as file:
        arrays = dict(file)
    shares, forms = arrays["rounds.shares"], arrays["rounds.entries"]["form"]
    shares[forms[len(forms) - len(shares) :] != SOFT] = 0  # such a slot holds whatever was there before
    state = {name: comparable(array) for name, array in arrays.items()}
    for name in ("totals", "actions", "experts"):
        state[f"history.{name}"] = comparable(getattr(replica.history, name))
    return state | {"now": replica.now, "refusals": dict(replica.refusals)}


def comparable(array):
    """Field by field, since a record's padding holds anything."""
    return [array[name].tobytes() for name in array.dtype.names] if array.dtype.names else array.tobytes()
