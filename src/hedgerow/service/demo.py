"""A throwaway service with live traffic: the demo table, drawn at random, for ever."""

import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow.client.client import Client
from hedgerow.data.demo import demo_table
from hedgerow.errors import HedgerowError
from hedgerow.service.server import Server

SETTINGS: dict[str, Any] = {"incumbent": "tree-240"}
BATCH, PAUSE = 20, 0.05  # These allow at most 400 decisions a second.


def serve_demo(port: int, announce: Callable[[str], object]) -> None:
    """Until a signal. `announce` is given the dashboard's address."""

    def begin(server: Server) -> None:
        threading.Thread(target=feed, args=(server,), daemon=True).start()
        announce(server.url)

    # The server raises its signal again once it has stopped, which by default would skip the clean-up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="hedgerow-demo-") as folder:
        Server(Path(folder, "demo.db"), port=port, on_ready=begin).run()


def feed(server: Server) -> None:
    """As any user's program would, through the client."""
    table, random = demo_table(), np.random.default_rng()
    labels, models = table["label"].to_numpy(), table.drop("label")
    try:
        with Client(server.url, "digits") as bandit:
            bandit.create(np.unique(labels).tolist(), models.columns, **SETTINGS)
            while not server.should_exit:
                rows = random.integers(len(table), size=BATCH)
                decisions = bandit.choose_many(models[rows].to_dicts())
                bandit.update_many(decisions.ids, (decisions.actions == labels[rows]).astype(float))
                time.sleep(PAUSE)
    except HedgerowError:
        if not server.should_exit:
            raise
