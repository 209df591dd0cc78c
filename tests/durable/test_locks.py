"""Who waits for whom: reads for no writer, neighbours in turn, and a fork for other threads."""

import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from durable.helpers import ACTIONS, ADVICE, EXPERTS, metrics, send, serving, wait_until

import hedgerow as hr
from hedgerow.store.database import Database
from hedgerow.store.locks import FairLock


def stored(store, **settings):
    return hr.Bandit(ACTIONS, EXPERTS, store=store, name="test", incumbent="a", **settings)


@contextmanager
def held(lock):
    """Hold a lock from another thread."""
    taken, done = threading.Event(), threading.Event()

    def hold():
        with lock:
            taken.set()
            done.wait()

    (thread := threading.Thread(target=hold)).start()
    taken.wait()
    try:
        yield done
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("overdue", [False, True])
def test_reads_go_on_while_a_writer_holds_the_lock(store, clock, overdue, tmp_path):
    bandit = stored(store, window=10, clock=clock)
    bandit.choose(ADVICE, id="first")
    with serving(store, clock=clock) as server, held(bandit._backend.transaction()):
        clock.now += 10 * overdue
        for handle in bandit, stored(store, clock=clock):
            assert (handle.counts["decisions"], handle.actions, len(handle.weights)) == (1, ACTIONS, 2)
            assert handle.verdict().expert is handle.lift().mean is None
            handle.save(tmp_path / "saved")
        for path in "", "/leaderboard", "/history", "/decisions/first":
            assert send(server, "GET", f"/bandits/test{path}")[0] == 200
        assert send(server, "GET", "/")[0] == 200
        assert send(server, "GET", "/health")[1]["status"] == "ok"
        assert metrics(server)["hedgerow_decisions_total", "test"] == 1


def test_reads_and_scrapes_begin_no_write_and_a_scrape_loads_no_bandit(store, monkeypatch):
    with serving(store) as server:
        stored(store).choose(ADVICE)
        monkeypatch.setattr(Database, "writing", lambda *given: pytest.fail("it would have written"))
        assert metrics(server)["hedgerow_pending", "test"] == 1
        assert not server.registry.bandits
        assert send(server, "GET", "/")[0] == 200


def test_a_server_closes_an_idle_bandits_windows_by_itself(store, clock):
    stored(store, window=10, clock=clock).choose(ADVICE)
    with serving(store, clock=clock) as server:
        clock.now += 20
        wait_until(lambda: metrics(server)["hedgerow_outcomes_total", "test", "defaulted"] == 1)


def test_the_write_lock_goes_to_whoever_has_waited_longest():
    lock, order = FairLock(), []

    def take(number):
        assert lock.acquire(60)
        order.append(number)
        lock.release()

    assert lock.acquire(0)
    with ThreadPoolExecutor(5) as threads:
        for number in range(5):
            threads.submit(take, number)
            wait_until(lambda: len(lock._queue) == number + 2)  # noqa: B023
        assert not lock.acquire(0.01)
        lock.release()
        take("the busy one")
    assert order == [0, 1, 2, 3, 4, "the busy one"]


def test_a_fork_while_another_thread_is_in_a_call_leaves_a_child_that_works(store):
    bandit = stored(store)
    bandit.choose(ADVICE)
    with held(bandit._backend.transaction()) as done:
        threading.Thread(target=lambda: (time.sleep(0.2), done.set())).start()
        child = multiprocessing.get_context("fork").Process(target=bandit.choose, args=[ADVICE], daemon=True)
        child.start()
    bandit.choose(ADVICE)
    child.join(60)
    assert (child.exitcode, bandit.counts["decisions"]) == (0, 3)
