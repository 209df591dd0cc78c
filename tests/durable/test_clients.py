"""Both clients, against a service that fails. Every request goes to a server or a socket that the test opens."""

import asyncio
import inspect
import json
import math
import pickle
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from itertools import repeat
from operator import itemgetter

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
from durable.helpers import ACTIONS, ADVICE, EXPERTS, serving, wait_until
from durable.relay import HANG, HOLD_ANSWER, HOLD_REQUEST, LOSE_ANSWER, PASS, TRICKLE, relaying

import hedgerow as hr
from hedgerow.client import breaker, fallback, outbox, timed_attempts
from hedgerow.errors import ConflictError, InputError, MissingExtraError, ServiceError, UnknownDecisionError

# No expert advises "z", so the service never draws it. Only the deadline can end a wait within a test's time.
OPEN = {"fallback": "z", "deadline": 0.5, "timeout": 300, "patience": 300}
# With no patience, a refusal falls back at once, and a healthy service is never too slow.
IMPATIENT = {"fallback": "z", "deadline": 300, "timeout": 300, "patience": 0}


@pytest.fixture
def direct(sqlite, clock):
    """A plain client of a healthy service, whose code is already compiled."""
    with serving(sqlite, clock=clock) as server, hr.Client(server.url, "b", timeout=300) as client:
        warm = hr.Client(server.url, "warm", timeout=300).create(ACTIONS, EXPERTS)
        warm.update(warm.choose(ADVICE).id, 1.0)
        warm.cancel(warm.choose(ADVICE).id)
        client.url = server.url
        yield client.create(ACTIONS, EXPERTS, window=60)


@pytest.fixture
def relay(direct):
    with relaying(direct.url) as relay:
        yield relay


@pytest.fixture
def refusing():
    """The address of a port that is reserved, but that nothing listens on."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@contextmanager
def outage(relay, step=503):
    relay.script = repeat(step)
    yield
    relay.script = iter(())


def sent(relay, method):
    return [path for used, path, _ in relay.requests if used == method]


def threads(name):
    return {thread for thread in threading.enumerate() if thread.name == f"hedgerow-{name}"}


def test_the_clients_have_the_same_verbs():
    names = {name for name in dir(hr.AsyncClient) if not name.startswith("_")}
    assert names == {name for name in dir(hr.Client) if not name.startswith("_")}
    assert inspect.signature(hr.Client) == inspect.signature(hr.AsyncClient)
    for name in names:
        blocking, awaited = getattr(hr.Client, name), getattr(hr.AsyncClient, name)
        assert blocking.__doc__ == awaited.__doc__
        if callable(awaited):
            assert inspect.signature(blocking) == inspect.signature(awaited)
            assert inspect.iscoroutinefunction(awaited)
            assert not inspect.iscoroutinefunction(blocking)


def test_a_real_decision_is_unchanged(connect, direct):
    with connect(direct.url, "b", **IMPATIENT) as client:
        decision, batch = client.choose({"a": "x"}, id="p"), client.choose_many([ADVICE])
        assert client.update(decision.id, 1.0) is hr.Receipt.ACCEPTED
    assert repr(decision) == "Decision(id='p', action='x', probability=1.0)"
    assert msgspec.json.encode(decision) == b'{"id":"p","action":"x","probability":1.0}'
    assert (decision.fallback, batch.fallback, batch[0].fallback) == (False, False, False)


@pytest.mark.parametrize("step", [HANG, TRICKLE, LOSE_ANSWER, 500, 503, 401, 200])
def test_it_falls_back_whatever_the_service_does(connect, relay, step):
    with connect(relay.url, "b", **OPEN) as client, outage(relay, step):
        decision, batch = client.choose(ADVICE), client.choose_many([ADVICE] * 2, ids=[None, np.int64(7)])
        assert (decision.action, decision.probability, decision.fallback) == ("z", 1.0, True)
        assert isinstance(decision, hr.Decision)
        assert [(one.action, one.fallback) for one in (*batch, batch[0])] == [("z", True)] * 3
        assert (batch.fallback, batch.ids[1]) == (True, 7)
        assert client.update(decision.id, 1.0) == client.cancel(7) == "fallback"
        assert client.update_many(batch.ids, [1, 0]) == ["fallback"] * 2


def test_a_request_that_was_never_sent_is_not_withdrawn(connect, refusing, caplog):
    with connect(refusing, "b", **OPEN | {"patience": 0}) as client:
        assert client.choose(ADVICE).fallback
    assert not caplog.records


def test_slow_name_resolution_holds_up_neither_the_caller_nor_many_threads(connect, relay, monkeypatch):
    resolve, asked = socket.getaddrinfo, []

    def slowly(host, *arguments, **options):
        if host == "localhost":
            asked.append(host)
            relay.release.wait()
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", slowly)
    monkeypatch.setattr(breaker, "COOLDOWN", 0)
    monkeypatch.setattr(timed_attempts, "MAX_STUCK", 3)
    with connect(f"http://localhost:{relay.server_port}", "b", **OPEN | {"deadline": 0.1}) as client:
        assert all(client.choose(ADVICE).fallback for _ in range(10))
        # The outbox's worker may have started one more.
        assert 1 <= len(asked) <= 4
        relay.release.set()
        wait_until(lambda: sent(relay, "DELETE"))
        assert not sent(relay, "POST")
        wait_until(lambda: not client.choose(ADVICE).fallback)


def test_a_trickle_does_not_keep_the_thread_of_an_abandoned_request(relay):
    before = threads("request")
    with hr.Client(relay.url, "b", **OPEN) as client:
        relay.script = iter([TRICKLE])
        assert client.choose(ADVICE).fallback
    wait_until(lambda: threads("request") <= before)


@pytest.mark.parametrize("step", [HOLD_ANSWER, HOLD_REQUEST])
@pytest.mark.parametrize("size", [None, 3])
def test_a_decision_that_never_arrived_is_withdrawn(connect, relay, direct, clock, step, size):
    relay.script = iter([step])
    with connect(relay.url, "b", **OPEN) as client:
        assert (client.choose_many([ADVICE] * size) if size else client.choose(ADVICE)).fallback
        if step == HOLD_REQUEST:
            wait_until(lambda: len(sent(relay, "DELETE")) >= 2)
            assert direct.counts["decisions"] == 0
        relay.release.set()
        wait_until(lambda: direct.counts["cancelled"] == (size or 1))
    clock.now += 60
    assert direct.counts.items() >= {"decisions": size or 1, "defaulted": 0, "duplicate": 0}.items()


def test_a_withdrawal_gives_up_on_a_request_that_never_lands(relay, monkeypatch):
    monkeypatch.setattr(outbox, "LINGER", 0.2)
    relay.script, before = iter([502]), threads("outbox")
    client = hr.Client(relay.url, "b", **IMPATIENT)
    assert client.choose_many([ADVICE] * 50).fallback
    wait_until(lambda: threads("outbox") <= before)
    assert len(set(sent(relay, "DELETE"))) == 1


def test_a_deadline_alone_raises_in_time_and_withdraws(connect, relay, direct):
    relay.script = iter([HOLD_REQUEST])
    with connect(relay.url, "b", **OPEN | {"fallback": None}) as client:
        with pytest.raises(ServiceError, match="timed out"):
            client.choose(ADVICE, id="p")
        assert client.update("p", 1.0) == "fallback"
        relay.release.set()
        wait_until(lambda: direct.counts["cancelled"] == 1)
        with outage(relay, HANG), pytest.raises(ServiceError, match="timed out"):
            client.update("q", 1.0)


def test_a_repeat_that_succeeds_ends_the_withdrawal(connect, relay, direct):
    relay.script = iter([502])
    with connect(relay.url, "b", **IMPATIENT | {"fallback": None}) as client:
        with pytest.raises(ServiceError):
            client.choose(ADVICE, id="p")
        # By now the questions are far enough apart that none crosses the repeat.
        wait_until(lambda: len(sent(relay, "DELETE")) >= 9)
        assert client.update(client.choose(ADVICE, id="p").id, 1.0) == "accepted"
    assert direct.counts.items() >= {"rewarded": 1, "cancelled": 0}.items()


def test_a_plain_client_withdraws_nothing(relay, direct):
    relay.script = iter([LOSE_ANSWER])
    with hr.Client(relay.url, "b", timeout=300, patience=0) as client, pytest.raises(ServiceError):
        client.choose(ADVICE)
    assert (direct.counts["pending"], len(relay.requests)) == (1, 1)


def test_another_process_cannot_credit_a_marked_id(connect, relay, direct):
    with connect(relay.url, "b", **IMPATIENT) as client:
        relay.script = iter([LOSE_ANSWER, *repeat(503, 1000)])
        id = json.loads(json.dumps(client.choose(ADVICE).id))
        assert direct.counts["pending"] == 1
        assert direct.update(id, 1.0) == direct.cancel(id) == "fallback"
        assert direct.counts.items() >= {"pending": 1, "rewarded": 0, "unknown": 0}.items()
        with pytest.raises(InputError, match="marks a fallback"):
            direct.choose(ADVICE, id=id)


def test_the_reward_of_a_callers_own_id_is_harmless(connect, relay, direct):
    with connect(relay.url, "b", **IMPATIENT) as client, connect(direct.url, "b", **IMPATIENT) as other:
        relay.script = iter([LOSE_ANSWER])
        made = client.choose(ADVICE, id=41)
        assert (made.id, made.fallback, client.update("41", 1.0)) == (41, True, "fallback")
        wait_until(lambda: direct.counts["cancelled"] == 1)
        assert other.update(41, 1.0) == "conflicting"
        assert client.choose(ADVICE, id=41) == made
        with outage(relay):
            assert client.choose(ADVICE, id="unseen").fallback
        assert other.update("unseen", 1.0) == other.cancel("unseen") == "unknown"
    assert direct.counts["rewarded"] == 0


def test_a_queued_reward_lets_another_processs_withdrawal_go_first(connect, relay, direct):
    with connect(relay.url, "b", **IMPATIENT) as client, connect(relay.url, "b", **IMPATIENT) as other:
        relay.script = iter([LOSE_ANSWER, *repeat(503, 1000)])
        assert client.choose(ADVICE, id="p").fallback
        assert other.update("p", 1.0) == "queued"
        relay.script = iter(())
        wait_until(lambda: direct.counts["conflicting"] == 1)
    assert direct.counts.items() >= {"cancelled": 1, "rewarded": 0}.items()


def test_a_batch_may_mix_real_fallback_and_unknown_ids(connect, relay, direct):
    with connect(relay.url, "b", **IMPATIENT) as client:
        with outage(relay):
            marked, own = client.choose_many([ADVICE] * 2, ids=[None, "own"]).ids
        first, second = client.choose_many([ADVICE] * 2).ids
        ids = [marked, "nobody's", first, own, "nor this", second]
        with pytest.raises(InputError, match=r"^row 5: "):
            client.update_many(ids, [1, 1, 1, 1, 1, 2])
        assert direct.counts["rewarded"] == 0
        assert client.update_many(ids, [1] * 6) == ["fallback", "unknown", "accepted"] * 2
        assert client.update_many(["nobody's"], [1]) == ["unknown"]
        assert direct.update_many([marked, first], [1, 1]) == ["fallback", "duplicate"]
        with pytest.raises(UnknownDecisionError, match=r"^row 1: "):
            direct.update_many([marked, "nobody's"], [1, 1])


def test_real_reports_outlast_an_outage(connect, relay, direct, monkeypatch, caplog):
    monkeypatch.setattr(outbox, "HOLD", 0)
    ids = direct.choose_many([ADVICE] * 5).ids
    with connect(relay.url, "b", **OPEN) as client:
        with outage(relay, HOLD_REQUEST):
            assert client.update(ids[0], 1.0) == "queued"
        with outage(relay):
            assert client.cancel(ids[1]) == "queued"
            assert client.update_many([*ids[2:], "nobody's"], [1, 2, 1, 1]) == ["queued"] * 4
        relay.release.set()
        wait_until(lambda: (direct.counts["rewarded"], direct.counts["cancelled"]) == (3, 1))
    assert direct.fetch(ids[3])["status"] == "pending"
    assert "refused a queued reward" in caplog.text


def test_closing_sends_what_is_queued(connect, relay, direct, monkeypatch):
    monkeypatch.setattr(outbox, "HOLD", 300)
    id = direct.choose(ADVICE).id
    with connect(relay.url, "b", **IMPATIENT) as client, outage(relay):
        assert client.update(id, 1.0) == "queued"
    assert direct.counts["rewarded"] == 1


def test_calls_stop_waiting_during_an_outage_and_then_recover(connect, relay, monkeypatch, caplog):
    monkeypatch.setattr(breaker, "COOLDOWN", 300)
    with connect(relay.url, "b", **IMPATIENT) as client, outage(relay):
        assert all(client.choose(ADVICE).fallback for _ in range(50))
        assert len(sent(relay, "POST")) == breaker.FAILURES_TO_OPEN
    assert caplog.text.count("stopped waiting") == 1
    monkeypatch.setattr(breaker, "COOLDOWN", 0.05)
    with connect(relay.url, "b", **IMPATIENT) as client:
        with outage(relay):
            assert all(client.choose(ADVICE).fallback for _ in range(5))
        wait_until(lambda: not client.choose(ADVICE).fallback)
        assert not any(client.choose(ADVICE).fallback for _ in range(5))


def test_a_long_outage_takes_bounded_memory_and_one_worker(relay, monkeypatch):
    monkeypatch.setattr(outbox, "CAPACITY", 10)
    monkeypatch.setattr(fallback, "REMEMBERED", 10)
    monkeypatch.setattr(breaker, "FAILURES_TO_OPEN", math.inf)
    before = threads("outbox")
    with hr.Client(relay.url, "b", **IMPATIENT) as client, outage(relay), ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda id: client.choose(ADVICE, id=id).fallback, range(40)))
        receipts = list(pool.map(lambda id: client.update(f"real {id}", 1.0), range(40)))
        assert (receipts.count("queued"), receipts.count("dropped")) == (10, 30)
        assert len(client._verbs._outbox._withdrawals) == len(client._verbs._fallback._served) == 10
        assert len(threads("outbox") - before) == 1


def test_a_fallback_can_follow_an_expert_and_respects_eligible(connect, relay):
    with connect(relay.url, "b", **IMPATIENT | {"fallback": itemgetter("b")}) as client:
        assert client.choose(ADVICE, eligible=[True, False, False]).action == "x"
        with outage(relay):
            for opinion, eligible, expected in (
                ("y", None, "y"),
                ("y", ["x", "y"], "y"),
                ("y", iter(["z", "x"]), "z"),
                ("y", np.array([False, False, True]), "z"),
                ("y", np.array([2, 1]), "y"),
                ("y", [2, 0], "z"),
                (2, None, "z"),
                (None, ["y"], "y"),
                ({"x": 0.1, "y": 0.6, "z": 0.3}, None, "y"),
                ([0.1, 0.6, 0.3], ["x", "z"], "z"),
            ):
                decision = client.choose({"a": "x", "b": opinion}, eligible=eligible)
                assert (decision.action, decision.fallback) == (expected, True)
            for frame in pl.DataFrame, pd.DataFrame:
                batch = client.choose_many(frame({"B": ["X", "y", "y"]}), eligible=[None, None, ["z"]])
                assert batch.actions.tolist() == ["x", "y", "z"]


def test_a_client_that_never_reached_the_service_does_what_it_can(connect, refusing):
    with connect(refusing, "b", **IMPATIENT) as client:
        assert client.choose(np.array([0, 1])).action == "z"
        assert client.choose_many(2).actions.tolist() == ["z", "z"]
        for eligible in [True, False, True], np.array([0]), [0]:
            with pytest.raises(ServiceError, match="without the actions' names"):
                client.choose(ADVICE, eligible=eligible)
    with connect(refusing, "b", **IMPATIENT | {"fallback": itemgetter("b")}) as client:
        for frame in pl.DataFrame, pd.DataFrame:
            assert client.choose_many(frame({"b": ["x", "y"]})).actions.tolist() == ["x", "y"]
    with connect(refusing, "b", **IMPATIENT | {"fallback": 0}) as client:
        assert (client.choose().action, client.choose(eligible=[2, 1]).action) == (0, 2)


def test_the_callers_mistakes_still_raise(connect, relay, direct):
    direct.choose(ADVICE, id="taken")
    with connect(relay.url, "b", **IMPATIENT) as client:
        with pytest.raises(InputError, match="'w'"):
            client.choose({"a": "w"})
        with pytest.raises(ConflictError):
            client.choose({"a": "y"}, id="taken")
        assert not sent(relay, "DELETE")
        with outage(relay):
            *_, id = (client.choose(ADVICE).id for _ in range(breaker.FAILURES_TO_OPEN))
            for mistake in (
                lambda: client.choose({"a": math.nan}),
                lambda: client.choose(ADVICE, eligible=[]),
                lambda: client.choose(ADVICE, eligible="x"),
                lambda: client.choose(ADVICE, id=0.5),
                lambda: client.update(id),
                lambda: client.update("taken", 1.0, loss=0.0),
                lambda: client.update_many([id], [math.inf]),
            ):
                with pytest.raises(InputError):
                    mistake()


@pytest.mark.parametrize("setting", [{"deadline": 0}, {"deadline": "1"}, {"fallback": ["x"]}])
def test_a_bad_setting_is_refused(refusing, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        hr.Client(refusing, "b", **setting)


def test_configure_sends_only_what_is_given(connect, relay):
    with connect(relay.url, "b", patience=0) as client, outage(relay), pytest.raises(ServiceError):
        client.configure(window=timedelta(minutes=2), explore=0, floors={"a": 0.1})
    ((method, path, body),) = relay.requests
    assert (method, path) == ("PATCH", "/bandits/b")
    assert json.loads(body) == {"window": 120, "explore": 0, "floors": {"a": 0.1}}


def test_the_transports_agree_on_ids_repeats_and_redirects(connect, relay):
    with connect(relay.url, "b", timeout=300) as client:
        for id in "..", "a/b", "%2F", "a?b#c", "é \n":
            assert client.choose(ADVICE, id=id).id == client.fetch(id)["id"] == id
        assert len(set(relay.ports)) == 1
        relay.forget_connections()
        with pytest.raises(ConflictError, match="already"):
            client.add_expert("a")
        relay.forgotten.clear()
        relay.script = iter([LOSE_ANSWER, PASS, LOSE_ANSWER, PASS, 307])
        client.add_expert("c")
        assert client.update("..", 1.0) == "duplicate"
        with pytest.raises(ServiceError, match="answered 307"):
            client.verdict()


def test_a_fork_or_a_copy_leaves_the_queue_to_the_original(relay, direct):
    script = f"""
import os, pickle, hedgerow as hr
client = hr.Client({relay.url!r}, "b", **{IMPATIENT})
assert client.update({direct.choose(ADVICE).id!r}, 1.0) == "queued"
if not os.fork():
    client.close()
    os._exit(0)
assert os.wait()[1] == 0
pickle.loads(pickle.dumps(client)).close()
client.close()
"""
    relay.script = iter([503])
    subprocess.run([sys.executable, "-c", script], check=True)
    assert direct.counts.items() >= {"rewarded": 1, "duplicate": 0}.items()


def test_a_hung_service_does_not_keep_a_program_from_exiting(relay):
    script = f"import hedgerow as hr; print(hr.Client({relay.url!r}, 'b', **{OPEN}).choose({ADVICE}).action)"
    with outage(relay, HANG):
        assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120) == "z\n"


def test_a_missing_extra_says_what_to_install(refusing, monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    monkeypatch.delitem(sys.modules, "hedgerow.client.async_transport", raising=False)
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[async\]'"):
        hr.AsyncClient(refusing, "b")


class TestOnAnEventLoop:
    @pytest.fixture(autouse=True)
    def needs_aiohttp(self):
        pytest.importorskip("aiohttp")

    @pytest.mark.parametrize("settings", [{"timeout": 300}, IMPATIENT])
    def test_cancelled_tasks_are_withdrawn_by_one_task(self, relay, direct, settings):
        async def main():
            async with hr.AsyncClient(relay.url, "b", **settings) as client:
                calls = [asyncio.create_task(client.choose(ADVICE)) for _ in range(20)]
                # The loop must be running for this to return while the answers are held.
                await asyncio.to_thread(wait_until, lambda: direct.counts["decisions"] == 20)
                for call in calls:
                    call.cancel()
                await asyncio.wait(calls)
                assert all(call.cancelled() for call in calls)
                assert len(asyncio.all_tasks()) <= 2
            assert len(asyncio.all_tasks()) == 1

        relay.script = repeat(HOLD_ANSWER, 20)
        asyncio.run(main())
        assert direct.counts["cancelled"] == 20

    def test_a_client_outlives_its_loop_and_can_be_pickled(self, relay, direct):
        async def reconnect(client):
            async with client:
                return await client.actions

        relay.script = iter([LOSE_ANSWER, HANG])
        client = hr.AsyncClient(relay.url, "b", **IMPATIENT)
        assert asyncio.run(client.choose(ADVICE)).fallback
        relay.script = iter(())
        copy = pickle.loads(pickle.dumps(client))
        assert asyncio.run(reconnect(copy)) == asyncio.run(reconnect(client)) == ACTIONS
        assert direct.counts["cancelled"] == 1

    def test_it_loads_nothing_heavy_and_leaves_nothing_open(self, direct):
        script = f"""
import asyncio, sys, hedgerow as hr
assert hr.Client and "aiohttp" not in sys.modules
async def main():
    async with hr.AsyncClient({direct.url!r}, "b", **{IMPATIENT}) as client:
        await client.update((await client.choose({ADVICE})).id, 1.0)
        print(len(await client.leaderboard()), {{"numba", "sqlalchemy", "starlette"}} & set(sys.modules))
asyncio.run(main())
"""
        done = subprocess.run([sys.executable, "-X", "dev", "-c", script], capture_output=True, text=True)
        assert done.stdout == "2 set()\n"
        assert "unclosed" not in done.stderr.lower()
