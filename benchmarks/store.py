"""The store under stress: a long window, two servers, and scraping. `service.py` has the ordinary load.

    python benchmarks/store.py window [--store URL] [--decisions 10000000] [--actions 10]
    python benchmarks/store.py servers --store postgresql://...
    python benchmarks/store.py scrape [--store URL] [--bandits 1000]

The default store is a new SQLite file in the current folder. A store that is given should be empty.
"""

import argparse
import asyncio
import json
import tempfile
import threading
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np
import psutil
import sqlalchemy as sa
import uvloop
from service import ACTIONS, EXPERTS, load, metric, new_bandit, post, requests, serving

import hedgerow as hr
from hedgerow.store.database import Database

RNG = np.random.default_rng(0)
CPU = "process_cpu_seconds_total"


def latency(port: int, request: Callable[[], bytes], seconds: float, connections: int = 16) -> np.ndarray:
    """Return the requests a second, and their median, p99 and longest time in ms."""
    delays = uvloop.run(load(port, request, seconds, connections))
    return np.array([len(delays) / seconds, *1e3 * np.quantile(delays, [0.5, 0.99, 1])])


def show(label: str, figures: np.ndarray) -> None:
    print(
        "{:44}{:8,.0f} a second, p50 {:5.1f}, p99 {:5.1f}, longest {:5.0f} ms".format(label, *figures),
        flush=True,
    )


def disk_bytes(store: str) -> int:
    with (database := Database(store)).reading() as connection:
        if database.embedded:
            return Path(database.label).stat().st_size
        return connection.scalar(sa.text("SELECT pg_database_size(current_database())"))


def server_process(port: int) -> psutil.Process:
    children = psutil.Process().children()
    return next(it for it in children if any(socket.laddr.port == port for socket in it.net_connections()))


def peak_megabytes(process: psutil.Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1e3


def window(store: str, options: argparse.Namespace) -> None:
    """One decision in fifty gets a success, at a random later time. All the others stay pending."""
    actions = [f"action{k}" for k in range(options.actions)]
    rows = [
        dict(zip(EXPERTS, row, strict=True)) for row in RNG.choice(actions, (1000, len(EXPERTS))).tolist()
    ]
    bodies, turns = [json.dumps({"advice": row}).encode() for row in rows], count()

    def measure(name: str, first: int, decisions: int) -> None:
        def request() -> bytes:
            if (turn := next(turns)) % 50:
                return post(f"/bandits/{name}/decisions", bodies[turn % 1000])
            return post(
                f"/bandits/{name}/rewards", b'{"id":%d,"reward":1}' % (first + RNG.integers(decisions))
            )

        started = time.perf_counter()
        with serving(store) as port:
            print(f"the server is ready after {time.perf_counter() - started:.1f} s")
            show(f"{decisions:,} decisions", latency(port, request, options.seconds))
            with hr.Client(f"http://127.0.0.1:{port}", name, timeout=120) as client:
                print("a reward for the oldest is", client.update(first - 1, 1.0))
                started, _ = time.perf_counter(), client.verdict()
                print(
                    f"a verdict takes {time.perf_counter() - started:.2f} s; {client.counts['pending']:,} pending"
                )
            print(f"the server peaked at {peak_megabytes(server_process(port)):.0f} MB")

    for name, decisions in ("small", 1000), ("large", options.decisions):
        bandit, started, size = (
            hr.Bandit(actions, EXPERTS, store=store, name=name),
            time.perf_counter(),
            disk_bytes(store),
        )
        first = bandit.choose(rows[0]).id + 1
        for done in range(1000, decisions + 1, 1000):
            bandit.choose_many(RNG.integers(len(actions), size=(1000, len(EXPERTS))))
            bandit.update_many(
                first + np.maximum(done - 1 - RNG.exponential(1e5, 20).astype(int), 0), np.ones(20)
            )
        filled, _ = time.perf_counter(), hr.Bandit.open(store, name)
        print(
            f"\n{1e6 * (filled - started) / decisions:.0f} us and {(disk_bytes(store) - size) / decisions:.0f} bytes"
        )
        opening, peak = time.perf_counter() - filled, peak_megabytes(psutil.Process())
        print(f"opening takes {opening:.2f} s; filling peaked at {peak:.0f} MB")
        measure(name, first, decisions)


def database_seconds() -> float:
    """Return the CPU time of any PostgreSQL on this machine."""
    return sum(
        sum(it.cpu_times()[:4]) for it in psutil.process_iter(["name"]) if it.info["name"] == "postgres"
    )


def servers(store: str, options: argparse.Namespace) -> None:
    """Print each process's CPU time, in microseconds for each decision that any server made.

    Two servers with a bandit each share nothing, so that row shows what a busier machine alone costs.
    """

    def measure(kind: str, ports: list[int], connections: int, shared: bool) -> list[float]:
        async def together() -> list[list[float]]:
            loads = (
                load(port, it, options.seconds, connections) for port, it in zip(ports, asks, strict=False)
            )
            return await asyncio.gather(*loads)

        def totals() -> np.ndarray:
            commits = sum(metric(port, "hedgerow_transaction_requests_count") for port in both)
            return np.array([*(metric(port, CPU) for port in both), database_seconds(), commits])

        with new_bandit(one) as client, new_bandit(other) as second_client:
            rows, request = requests(client.name)[kind]
            asks, before = [request, request if shared else requests(second_client.name)[kind][1]], totals()
            delays = np.concatenate(uvloop.run(together()))
            first, second, database, commits = 1e6 * (totals() - before) / (done := rows * len(delays))
            assert client.counts["decisions"] + second_client.counts["decisions"] == done
        rate, p99 = done / options.seconds, 1e3 * np.quantile(delays, 0.99)
        return [rate, p99, 1e6 / commits, first, second, first + second, database]

    columns = "a second", "p99 ms", "a commit", "first", "second", "both", "database"
    print(f"{'':44}" + "".join(f"{column:>10}" for column in columns))
    with serving(store) as one, serving(store) as other:
        both = [one, other]
        setups = {
            "1 server x 64": ([one], 64, True),
            "2 x 64, a bandit each": (both, 64, False),
            "2 x 64, one bandit": (both, 64, True),
            "2 x 32, one bandit": (both, 32, True),
        }
        for kind in options.kinds:
            runs = [[measure(kind, *setup) for setup in setups.values()] for _ in range(options.repeats)]
            for label, figures in zip(setups, np.median(runs, axis=0), strict=True):
                print(f"{kind:20}{label:24}" + "".join(f"{figure:10,.1f}" for figure in figures), flush=True)


def scrape(store: str, options: argparse.Namespace) -> None:
    def measure(scraped: int | None) -> np.ndarray:
        def keep_scraping() -> None:
            while scraped and not done.wait(1):
                metric(scraped, CPU)

        done = threading.Event()
        (scraper := threading.Thread(target=keep_scraping)).start()
        figures = latency(one, request, options.seconds)
        done.set()
        scraper.join()
        return figures

    for number in range(options.bandits - 1):
        hr.Bandit(ACTIONS, EXPERTS, store=store, name=f"idle-{number}").choose({})
    with serving(store) as one, serving(store) as other, new_bandit(one) as client:
        request = requests(client.name)["decision"][1]
        setups = {"not scraped": None, "scraped each second": one, "an idle second server scraped": other}
        runs = [[measure(port) for port in setups.values()] for _ in range(options.repeats)]
        for label, figures in zip(setups, np.median(runs, axis=0), strict=True):
            show(label, figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["window", "servers", "scrape"])
    parser.add_argument("--store")
    parser.add_argument("--kinds", nargs="+", default=list(requests(""))[1:])
    for name, default in {
        "seconds": 5,
        "repeats": 3,
        "decisions": 10**7,
        "actions": 10,
        "bandits": 1000,
    }.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=".") as folder:
        globals()[options.part](options.store or str(Path(folder, "benchmark.db")), options)


if __name__ == "__main__":
    main()
