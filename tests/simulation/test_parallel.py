import multiprocessing
import os
import signal
import socket
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from worker_environments import FatalTable, TracedTable

import hedgerow as hr
from hedgerow import cli
from hedgerow.errors import InputError, WorkerError
from hedgerow.simulation import broadcast, parallel

SWEEP = """
rounds = 5_000
seeds = 24
algorithms = ["exp4"]
environments = [{ name = "experts", actions = 4, grid.experts = [10, 30] }]
"""


def assert_same(one, other):
    for field in "curves", "losses", "expert_losses", "weights":
        np.testing.assert_array_equal(getattr(one, field), getattr(other, field))


def loads(log):
    """How often each other process unpickled the table."""
    return Counter(pid for pid in map(int, log.read_text().split()) if pid != os.getpid())


@pytest.fixture
def pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_batches_cover_every_run_once_in_order(monkeypatch):
    monkeypatch.setattr(parallel, "BATCH_COST", 700_000)
    monkeypatch.setattr(parallel, "MAX_TASKS_IN_FLIGHT", 2)
    arguments, seen = (["exp4", hr.Exp4(rate=0.5)], hr.environments.Experts(6, 3), 500, 7), []
    with ThreadPoolExecutor(3) as threads:
        batched = hr.simulate(*arguments, executor=threads, progress=lambda *pair: seen.append(pair))
    assert_same(batched, hr.simulate(*arguments, workers=1))
    assert seen == [(played, 7000) for played in (1500, 3000, 4500, 6000, 7000)]


def test_what_is_no_executor_is_refused():
    for wrong in "tcp://127.0.0.1:8786", ThreadPoolExecutor:
        with pytest.raises(InputError, match="executor must be"):
            hr.simulate("exp4", hr.environments.Experts(6, 3), 10, executor=wrong)


def test_a_worker_with_another_release_is_refused():
    with pytest.raises(WorkerError, match=r"this machine has 0\.0"):
        parallel.run_batch("0.0", print, None, [])


def test_a_process_pool_gets_a_table_once_and_reports_its_death(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "BATCH_COST", 1)
    table = TracedTable(tmp_path / "loads")
    assert_same(hr.simulate("exp4", table, executor=pool), hr.simulate("exp4", table))
    assert set(loads(tmp_path / "loads").values()) == {1}
    with pytest.raises(WorkerError, match="lost its workers"):
        hr.simulate("exp4", FatalTable(), executor=pool)


def test_a_cluster_gets_a_table_once_for_each_worker(client, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "BATCH_COST", 1)
    table = TracedTable(tmp_path / "loads")
    there = hr.simulate("exp4", table, seeds=24, executor=client.get_executor())
    assert_same(there, hr.simulate("exp4", table, seeds=24))
    assert set(loads(tmp_path / "loads").values()) == {1}


def test_the_command_gives_the_same_on_a_cluster(client, tmp_path):
    (plan := tmp_path / "sweep.toml").write_text(SWEEP)
    assert cli.main(["simulate", str(plan), "--scheduler", client.scheduler.address]) == 0
    assert_frame_equal(
        hr.sweep(plan, tmp_path / "sweep.parquet"),
        hr.sweep(plan, tmp_path / "local.parquet"),
        check_exact=True,
    )


def test_results_survive_killing_the_workers_that_hold_the_table(client, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "BATCH_COST", 1)
    table, killed = TracedTable(tmp_path / "loads"), []

    def kill_once(played, total):
        if not killed:
            killed.extend(client.run(os.getpid).values())
            for pid in killed:
                os.kill(pid, signal.SIGKILL)

    there = hr.simulate("exp4", table, seeds=40, executor=client, progress=kill_once)
    assert_same(there, hr.simulate("exp4", table, seeds=40))
    assert loads(tmp_path / "loads").keys() - killed, "their successors finished the work"


def test_a_sweep_survives_a_killed_worker(client, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "BATCH_COST", 1)
    (plan := tmp_path / "sweep.toml").write_text(SWEEP)
    client.wait_for_workers(2)
    victims = [min(client.run(os.getpid).values())]

    def kill_once(played, total):
        if victims and played < total:
            os.kill(victims.pop(), signal.SIGKILL)

    there = hr.sweep(plan, tmp_path / "there.parquet", executor=client, progress=kill_once)
    assert not victims
    assert_frame_equal(there, hr.sweep(plan, tmp_path / "here.parquet"), check_exact=True)


def test_a_wrong_address_gets_a_plain_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(broadcast, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(InputError, match="no Dask scheduler answered"):  # noqa: PT012
        deaf.bind(("127.0.0.1", 0))
        broadcast.connect(f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    with pytest.raises(InputError, match="looks like tcp"):
        broadcast.connect("carrier-pigeon://loft")


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match="'dask' extra"):
        broadcast.connect("tcp://127.0.0.1:8786")
