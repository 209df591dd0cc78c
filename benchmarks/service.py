"""Load on `hedgerow serve` over loopback: Auto, 20 experts, 10 actions, 64 connections.

    python benchmarks/service.py [--store URL] [--seconds 5] [--decisions 1000000]

The default store is a new SQLite file in a temporary folder. The server's CPU time and memory are read from
its own /metrics, which has them on Linux. Use a quiet machine: the load comes from this process.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import count
from pathlib import Path

import numpy as np
import uvloop

import hedgerow as hr

CONNECTIONS, BATCH, REPEATS = 64, 100, 3
ACTIONS, EXPERTS = [f"action{k}" for k in range(10)], [f"expert{n}" for n in range(20)]
RNG = np.random.default_rng(0)
ADVICE = [dict(zip(EXPERTS, RNG.choice(ACTIONS, len(EXPERTS)).tolist(), strict=True)) for _ in range(1000)]
ENCODED = [json.dumps(advice).encode() for advice in ADVICE]


class Connection(asyncio.Protocol):
    """Sends a request whenever the last is answered. A general HTTP client would be slower than the server."""

    def __init__(self, request: Callable[[], bytes], deadline: float, delays: list[float]) -> None:
        self.request, self.deadline, self.delays = request, deadline, delays
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport
        self.send()

    def send(self):
        self.received, self.sent = b"", time.perf_counter()
        self.transport.write(self.request())

    def data_received(self, data):
        self.received += data
        head, _, body = self.received.partition(b"\r\n\r\n")
        if body and len(body) == int(head.partition(b"content-length: ")[2].partition(b"\r")[0]):
            self.delays.append((now := time.perf_counter()) - self.sent)
            if head[9:12] != b"200":
                self.done.set_exception(RuntimeError(self.received))
            elif now < self.deadline:
                self.send()
            else:
                self.transport.close()
                self.done.set_result(None)


async def load(
    port: int, request: Callable[[], bytes], seconds: float, connections: int = CONNECTIONS
) -> list[float]:
    loop, delays, deadline = asyncio.get_running_loop(), [], time.perf_counter() + seconds
    opened = [
        loop.create_connection(lambda: Connection(request, deadline, delays), "127.0.0.1", port)
        for _ in range(connections)
    ]
    await asyncio.gather(*(connection.done for _, connection in await asyncio.gather(*opened)))
    return delays


def post(path: str, body: bytes) -> bytes:
    head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    return b"%bcontent-length: %d\r\n\r\n%b" % (head.encode(), len(body), body)


def requests(name: str) -> dict[str, tuple[int, Callable[[], bytes]]]:
    """Each kind of request: how many decisions it holds, and a function that makes the next."""
    numbers, one, many = count(), f"/bandits/{name}/decisions", f"/bandits/{name}/batch/decisions"

    def ask(with_id: bool) -> bytes:
        number = next(numbers)
        return b'{"advice":%b%b}' % (ENCODED[number % 1000], b',"id":"%032x"' % number if with_id else b"")

    def batch(with_id: bool) -> bytes:
        return post(many, b'{"decisions":[%b]}' % b",".join([ask(with_id) for _ in range(BATCH)]))

    return {
        "empty route": (1, lambda: b"GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n"),
        "decision": (1, lambda: post(one, ask(False))),
        "decision with id": (1, lambda: post(one, ask(True))),
        "batch of 100": (BATCH, lambda: batch(False)),
        "batch with ids": (BATCH, lambda: batch(True)),
    }


def metric(port: int, name: str) -> float:
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/metrics")
    found = re.search(rf"^{name} (\S+)", connection.getresponse().read().decode(), re.MULTILINE)
    connection.close()
    return float(found[1]) if found else np.nan


@contextmanager
def new_bandit(port: int) -> Iterator[hr.Client]:
    name = f"benchmark-{os.urandom(4).hex()}"
    with hr.Client(f"http://127.0.0.1:{port}", name, timeout=120).create(ACTIONS, EXPERTS) as client:
        yield client
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("DELETE", f"/bandits/{name}")
        assert connection.getresponse().status == 200
        connection.close()


def throughput(port: int, seconds: float) -> None:
    """The kinds take turns, each on a new bandit that gets no rewards; the median of the turns is shown."""
    runs = {kind: [] for kind in requests("")}
    for kind in list(runs) * REPEATS:
        with new_bandit(port) as client:
            rows, request = requests(client.name)[kind]
            cpu, started = metric(port, "process_cpu_seconds_total"), time.perf_counter()
            delays = uvloop.run(load(port, request, seconds))
            elapsed, done = time.perf_counter() - started, rows * len(delays)
            cpu = metric(port, "process_cpu_seconds_total") - cpu
            assert client.counts["decisions"] == (0 if kind == "empty route" else done)
        runs[kind].append([done / elapsed, *1e3 * np.quantile(delays, [0.5, 0.99]), 1e6 * cpu / done])
    medians = {kind: np.median(rows, axis=0) for kind, rows in runs.items()}
    print(f"{'':18}{'a second':>10}{'of empty':>10}{'p50 ms':>9}{'p99 ms':>9}{'of empty':>10}{'CPU us':>8}")
    for kind, (rate, p50, p99, cpu) in medians.items():
        empty = medians["empty route"]
        print(
            f"{kind:18}{rate:10,.0f}{rate / empty[0]:10.0%}{p50:9.1f}{p99:9.1f}{p99 / empty[2]:9.1f}x{cpu:8.1f}"
        )


def endurance(port: int, store: str, decisions: int) -> None:
    """Every decision has an id and gets its reward."""
    print(f"\n{'decisions':>10}{'server MB':>11}{'seconds to open':>17}")
    with new_bandit(port) as client:
        for done in range(1000, decisions + 1, 1000):
            client.update_many(client.choose_many(ADVICE).ids, RNG.random(1000))
            if done % (decisions // 10) < 1000:
                started = time.perf_counter()
                hr.Bandit.open(store, client.name)
                opening = time.perf_counter() - started
                print(f"{done:10,}{metric(port, 'process_resident_memory_bytes') / 1e6:11.0f}{opening:17.2f}")


def one_caller(port: int, store: str) -> None:
    print(f"\n{'one caller, us a decision and its reward':42}{'single':>8}{'batch of 1,000':>16}")
    with new_bandit(port) as client:
        for label, bandit in ("Client", client), ("Bandit(store=)", hr.Bandit.open(store, client.name)):
            singles, batches = [], []
            for advice in ADVICE[:200]:
                started = time.perf_counter()
                bandit.update(bandit.choose(advice).id, 1.0)
                singles.append(time.perf_counter() - started)
            for _ in range(9):
                started = time.perf_counter()
                bandit.update_many(bandit.choose_many(ADVICE).ids, np.ones(1000))
                batches.append(time.perf_counter() - started)
            print(f"{label:42}{1e6 * np.median(singles):8.0f}{1e3 * np.median(batches):16.1f}")


@contextmanager
def serving(store: str) -> Iterator[int]:
    """Run a server, and yield its port."""
    command = [sys.executable, "-m", "hedgerow", "serve", "--port", "0", "--json"]
    settings = os.environ | {"HEDGEROW_STORE": store, "HEDGEROW_TOKEN": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=settings) as server:
        try:
            yield int(json.loads(server.stdout.readline())["url"].rpartition(":")[2])
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store")
    parser.add_argument("--seconds", type=float, default=5.0)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = options.store or str(Path(folder, "benchmark.db"))
        with serving(store) as port:
            one_caller(port, store)
            if options.decisions:
                endurance(port, store, options.decisions)
            if options.seconds:
                throughput(port, options.seconds)


if __name__ == "__main__":
    main()
