"""Real servers, killed under load. HEDGEROW_CRASH_ROUNDS=100 makes the long run; `-s` prints its figures."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count

import numpy as np
import polars as pl
import pytest
from durable.cluster import PASSWORD, free_port
from durable.helpers import ACTIONS, ADVICE, EXPERTS, replayed, state, state_of

import hedgerow as hr
from hedgerow.errors import ServiceError, StorageError
from hedgerow.store.export import export

ROUNDS = int(os.environ.get("HEDGEROW_CRASH_ROUNDS", "2"))
WORKERS = 8
PENDING = int(os.environ.get("HEDGEROW_CRASH_PENDING", "20000"))  # This many decisions wait from the start.
# This is `hedgerow serve` with frequent snapshots and a small cache, so that kills land among the pages too.
PROGRAM = """
import hedgerow.cli, hedgerow.store.journal as journal, hedgerow.store.pages as pages
journal.MIN_BACKLOG, pages.CACHE_BYTES = 2**19, 2**16
exit(hedgerow.cli.main())
"""


class Process:
    def __init__(self, store, log):
        self.store, self.log, self.port = store, log, free_port()
        self.start()

    def start(self):
        command = [
            sys.executable,
            "-c",
            PROGRAM,
            "serve",
            "--store",
            self.store,
            "--port",
            str(self.port),
            "--json",
        ]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)
        with self.process.stdout:
            self.url = json.loads(self.process.stdout.readline())["url"]

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()


class Load:
    """Workers that repeat each request, on any server, until it is acknowledged, and note the answers."""

    def __init__(self, servers):
        self.servers, self.done = servers, threading.Event()
        self.clients = [hr.Client(server.url, "test", timeout=60, patience=0) for server in servers]
        bandit = hr.Bandit(ACTIONS, EXPERTS, store=servers[0].store, name="test")
        self.waiting = list(bandit.choose_many(np.tile([0, 1], (PENDING, 1))))
        random.Random(0).shuffle(self.waiting)
        self.decisions, self.rewards, self.receipts, self.failures = {}, {}, [], []

    def insist(self, verb, *arguments, **keywords):
        while True:
            try:
                return getattr(random.choice(self.clients), verb)(*arguments, **keywords)
            except (ServiceError, StorageError) as error:
                self.failures.append(type(error))
                time.sleep(0.05)
                if self.done.is_set() and any(server.process.poll() is not None for server in self.servers):
                    raise

    def work(self, worker):
        rng = random.Random(worker)
        for turn in count():
            if self.done.is_set():
                return
            ids = [f"{worker}-{turn}-{row}" for row in range(rng.choice([1, 1, 1, 20]))]
            if len(ids) == 1:
                self.decisions[ids[0]] = self.insist("choose", ADVICE, id=ids[0])
            else:
                self.decisions |= zip(ids, self.insist("choose_many", [ADVICE] * 20, ids=ids), strict=True)
            if turn % 2 and len(self.waiting) > WORKERS:
                ids.append(str((old := self.waiting.pop()).id))
                self.decisions[ids[-1]] = old
            rewards = {
                id: float(rng.random() < (0.6 if self.decisions[id].action == "x" else 0.5)) for id in ids
            }
            for _ in range(2):
                self.receipts += zip(
                    ids, self.insist("update_many", ids, list(rewards.values())), strict=True
                )
            self.rewards |= rewards
            old = f"{worker}-{rng.randint(0, turn)}-0"
            assert self.insist("choose", ADVICE, id=old) == self.decisions[old]

    def go_on(self):
        """Wait until more has been acknowledged, and then a random moment."""
        target, deadline = len(self.rewards) + 100, time.monotonic() + 120
        while len(self.rewards) < target:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        time.sleep(random.uniform(0, 0.3))

    def audit(self, folder):
        store, total = self.servers[0].store, len(self.decisions)
        bandit = hr.Bandit.open(store, "test")
        counts = [bandit.counts[name] for name in ("decisions", "rewarded", "pending")]
        assert counts == [total + len(self.waiting), total, len(self.waiting)]
        accepted = Counter(id for id, receipt in self.receipts if receipt == "accepted")
        assert set(accepted.values()) == {1}
        assert {receipt for _, receipt in self.receipts} == {"accepted", "duplicate"}
        export(bandit._backend.database, "test", folder / "log.parquet")
        logged = pl.read_parquet(folder / "log.parquet")["id", "action", "probability", "reward"].rows()
        told = [(id, it.action, it.probability, self.rewards[id]) for id, it in self.decisions.items()]
        told += [(str(it.id), it.action, it.probability, None) for it in self.waiting]
        assert sorted(logged) == sorted(told)
        assert bandit.update_many([it.id for it in self.waiting[:500]], np.ones(500)) == ["accepted"] * 500
        assert state(bandit) == state_of(replayed(store, "test"))
        for client in self.clients:
            assert client.weights.tolist() == bandit.weights.tolist()
        lost = total - len(accepted)
        print(f"\n{total:,} decisions, {len(self.failures):,} failed attempts, {lost:,} acceptances cut off")


@contextmanager
def under_load(store, folder, servers=1):
    with ExitStack() as stack, ThreadPoolExecutor(WORKERS) as threads:
        processes = []
        for _ in range(servers):
            processes.append(Process(store, folder / "server.log"))
            stack.callback(processes[-1].stop)
        load = Load(processes)
        workers = [threads.submit(load.work, worker) for worker in range(WORKERS)]
        try:
            load.go_on()
            yield load
        except BaseException:
            stack.close()
            raise
        finally:
            load.done.set()
            for worker in workers:
                worker.result()
        assert load.failures
        load.audit(folder)
    log = (folder / "server.log").read_text()
    assert PASSWORD not in log
    assert "Traceback" not in log


def test_kill_9(sqlite, tmp_path):
    with under_load(sqlite, tmp_path) as load:
        for _ in range(ROUNDS):
            load.servers[0].stop()
            load.servers[0].start()
            load.go_on()


def test_kill_9_with_two_servers_and_a_database_that_crashes(cluster, postgresql, tmp_path):
    with under_load(postgresql, tmp_path, servers=2) as load:
        for round in range(ROUNDS):
            load.servers[round % 2].stop()
            load.servers[round % 2].start()
            load.go_on()
            if round % 5 == 0:
                cluster.crash()
                cluster.start()
                load.go_on()
        assert StorageError in load.failures


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit another process's files")
def test_a_full_disk_and_then_a_graceful_stop(sqlite, tmp_path):
    """The server's files may not grow past a size, so writes fail part of the way through."""
    with under_load(sqlite, tmp_path) as load:
        server = load.servers[0]
        for _ in range(ROUNDS):
            load.failures.clear()
            usual = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.prlimit(
                server.process.pid, resource.RLIMIT_FSIZE, (random.randint(2**16, 2**21), usual[1])
            )
            while load.failures.count(StorageError) < WORKERS:
                assert server.process.poll() is None
                time.sleep(0.01)
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
            load.go_on()
        server.stop(signal.SIGTERM)
        bandit = hr.Bandit.open(sqlite, "test")
        # Every commit was answered.
        assert bandit.counts["decisions"] == len(load.decisions) + len(load.waiting)
        server.start()
