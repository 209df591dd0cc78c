"""The service as an HTTP client sees it. Every request goes to a server that the test starts."""

import base64
import inspect
import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import msgspec
import numpy as np
import pandas as pd
import pytest
from durable.helpers import ACTIONS, ADVICE, EXPERTS, metrics, replayed, send, serving, wait_until
from durable.relay import HANG, LOSE_ANSWER, PASS, relaying

import hedgerow as hr
from hedgerow.cli import main
from hedgerow.protocol import limits
from hedgerow.protocol.messages import CreateRequest
from hedgerow.store import history, schema
from hedgerow.store.database import Database

TOKEN = "sixteen-characters-or-more"


@pytest.fixture
def server(sqlite, clock):
    with serving(sqlite, clock=clock) as server:
        assert (
            send(server, "PUT", "/bandits/b", {"actions": ACTIONS, "experts": EXPERTS, "window": 60})[0]
            == 200
        )
        yield server


def test_the_service_and_the_client_keep_up_with_bandit():
    local = {"clock", "store", "name"}
    settings = {field.name for field in msgspec.structs.fields(CreateRequest)} - {"algorithm_settings"}
    assert settings == set(inspect.signature(hr.Bandit).parameters) - local
    for name in {name for name in vars(hr.Bandit) if not name.startswith("_")} - {"load", "open", "save"}:
        ours, theirs = getattr(hr.Client, name), getattr(hr.Bandit, name)
        if callable(theirs) and name != "warm_start":  # the service takes only advice that is in the log
            assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters)


def test_each_kind_of_reward_has_its_status_and_its_counter(server, clock):
    for id in ("paid", "slow"):
        send(server, "POST", "/bandits/b/decisions", {"advice": ADVICE, "id": id})

    def report(body):
        status, answer = send(server, "POST", "/bandits/b/rewards", body)
        return status, answer.get("status") or answer["error"]

    for text in (
        '"reward": NaN',
        '"reward": null',
        '"reward": "0.9"',
        '"rewrad": 1',
        '"reward": 1e999',
        '"loss": 2',
    ):
        assert report(f'{{"id": "paid", {text}}}'.encode()) == (400, "invalid")
    assert report({"id": "nobody", "reward": 1}) == (404, "unknown")
    assert report({"id": "paid", "reward": 0.1}) == (200, "accepted")
    assert report({"id": "paid", "reward": 0.1}) == (200, "duplicate")
    assert report({"id": "paid", "reward": 0}) == (409, "conflicting")
    clock.now += 60
    assert report({"id": "slow", "reward": 1}) == (410, "late")
    scraped = metrics(server)
    for answer in ("accepted", "duplicate", "conflicting", "late", "unknown", "invalid"):
        assert scraped["hedgerow_rewards_total", answer, "b"] == (6 if answer == "invalid" else 1)
    for id, status, reward in ("paid", "rewarded", 0.1), ("slow", "defaulted", 0):
        found = send(server, "GET", f"/bandits/b/decisions/{id}")[1]
        assert found.items() >= {"id": id, "status": status, "reward": reward, "time": 1e9}.items()


def test_concurrent_requests_share_a_commit_and_a_bad_one_spoils_no_other(server, sqlite):
    batcher, pause = server.registry.bandits["b"].batcher, threading.Event()
    asks = [
        {"advice": {"a": "w"} if number % 5 == 0 else ADVICE, "id": number // 2} for number in range(2, 22)
    ]
    with ThreadPoolExecutor(20) as threads:
        with batcher.backend.journal.lock:
            answers = threads.map(lambda ask: send(server, "POST", "/bandits/b/decisions", ask), asks)
            while len(batcher.queue) < 20:
                pause.wait(0.01)
        assert [status for status, _ in answers] == [200 if ask["advice"] is ADVICE else 400 for ask in asks]
    assert send(server, "GET", "/bandits/b")[1]["counts"]["decisions"] == 10
    with Database(sqlite).reading() as connection:
        assert len(connection.execute(schema.journal.select()).all()) == 2


def test_history_keeps_its_totals_as_its_buckets_merge(server, clock, monkeypatch):
    monkeypatch.setattr(history, "MAX_BUCKETS", 8)
    client, played = hr.Client(server.url, "b"), []
    for step in range(40):
        made = client.choose_many([ADVICE] * 10)
        client.update_many(made.ids[:5], np.full(5, 1.0 if step < 32 else 0.5))
        played += made.actions.tolist()
        clock.now += 2
    series = send(server, "GET", "/bandits/b/history")[1]
    assert (series["seconds"], series["decisions"]) == (16, [80] * 5)
    assert (series["defaulted"], series["pending"]) == ([40, 15, 0, 0, 0], [0, 25, 40, 40, 40])
    assert series["mean_reward"] == pytest.approx([0.5, 40 / 55, 1, 1, 0.5])
    assert series["mean_reward_if_no_more"] == [0.5, 0.5, 0.5, 0.5, 0.25]
    totals = {it["name"]: sum(it["decisions"]) for it in series["actions"] + series["experts"]}
    x, y = played.count("x"), played.count("y")
    assert totals == {"x": x, "y": y, "z": 0, "a": x, "b": y}


def test_a_damaged_bandit_stops_no_other_and_can_be_deleted(sqlite):
    odd = 'a "b"\\ {c}'
    for name in ("damaged", odd):
        hr.Bandit(ACTIONS, EXPERTS, store=sqlite, name=name)
    with Database(sqlite).writing() as connection:
        connection.execute(schema.snapshots.delete().where(schema.snapshots.c.bandit == 1))
    with serving(sqlite) as server:
        assert send(server, "GET", "/health") == (200, {"status": "degraded", "failing": 1})
        assert send(server, "GET", "/bandits/damaged")[0] == 503
        assert hr.Client(server.url, odd).choose(ADVICE).probability == 0.5
        assert (
            metrics(server).items() >= {("hedgerow_up", "damaged"): 0, ("hedgerow_pending", odd): 1}.items()
        )
        assert send(server, "DELETE", "/bandits/damaged") == (200, {"bandits": [odd]})
        assert send(server, "GET", "/bandits/damaged")[1]["error"] == "unknown-bandit"
        assert send(server, "GET", "/health")[1]["status"] == "ok"


def test_another_sites_page_can_neither_drive_nor_read_it(server):
    """The headers are those that a browser would send; the connection is always to the test's server."""
    ask = "POST", "/bandits/b/decisions", {"advice": ADVICE}
    for kind in ("text/plain", "application/x-www-form-urlencoded", "text/plain; application/json", ""):
        assert send(server, *ask, content_type=kind)[0] == 415
    for headers in (
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"host": "other.example", "origin": "http://other.example"},
        {"host": "127.0.0.1.other.example:80"},
        {"sec_fetch_site": "cross-site", "sec_fetch_dest": "script"},
    ):
        assert send(server, *ask, **headers)[0] == send(server, "GET", "/bandits/b", **headers)[0] == 403
    assert send(server, "GET", "/bandits/b")[1]["counts"]["decisions"] == 0
    for headers in (
        {"origin": server.url},
        {"host": "LOCALHOST:80"},
        {"host": "[::1]:80"},
        {"host": "[::1]"},
    ):
        assert send(server, *ask, **headers)[0] == 200


def test_a_token_guards_everything_but_health(sqlite):
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    with serving(sqlite, token=TOKEN) as server:
        assert send(server, "GET", "/health")[0] == 200
        for path in ("/bandits", "/metrics", "/openapi.json", "/"):
            for wrong in ("", TOKEN, f"Bearer {TOKEN}x", "Basic !", "Bearer é"):
                assert send(server, "GET", path, authorization=wrong)[0] == 401
        for right in (f"Bearer {TOKEN}", f"Basic {basic}"):
            assert send(server, "GET", "/bandits", authorization=right, host="bandits.example")[0] == 200
        assert hr.Client(server.url, "b", token=TOKEN).create(ACTIONS, EXPERTS).actions == ACTIONS
        with pytest.raises(hr.errors.ServiceError, match="Bearer"):
            hr.Client(server.url, "b").choose(ADVICE)


def test_an_open_address_needs_a_good_token(sqlite, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("hedgerow.service.server.bound", lambda *address: pytest.fail("it would have bound"))
    for token, host, cause in (
        ("", "0.0.0.0", "HEDGEROW_TOKEN"),
        ("", "", "HEDGEROW_TOKEN"),
        ("short", "::", "16"),
    ):
        monkeypatch.setenv("HEDGEROW_TOKEN", token)
        assert main(["serve", "--store", sqlite, "--host", host]) == 2
        assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_limits_are_refused_with_their_cause(server, monkeypatch):
    def refusal(*request, **headers):
        status, answer = send(server, *request, **headers)
        assert 400 <= status < 500
        return answer["message"]

    assert "16 MB" in refusal("POST", "/bandits/b/decisions", b"", content_length=str(2**24 + 1))
    assert "$.advice[0][0]" in refusal("POST", "/bandits/b/decisions", b'{"advice":' + b"[" * 100_000)
    assert "10000" in refusal("POST", "/bandits/b/batch/decisions", {"decisions": [{}] * 10_001})
    for field, most in ("actions", 10**4), ("experts", 10**4), ("max_pending", 10**7):
        assert str(most) in refusal("PUT", "/bandits/c", {"actions": 2, field: most + 1})
    assert "algorithm_settings" in refusal(
        "PUT", "/bandits/c", {"actions": 2, "algorithm_settings": {"q": 1}}
    )
    for name, value in {"BANDITS": 1, "MEMBERS": 3, "CELLS": 11, "BODY_BYTES": 200}.items():
        monkeypatch.setattr(limits, name, value)
    assert "limit" in refusal("PUT", "/bandits/c", {"actions": 2})
    assert "at most 3 actions" in refusal("POST", "/bandits/b/actions", {"name": "w"})
    soft = {"decisions": [{"advice": ADVICE}, {"advice": {"a": [1, 0, 0]}}]}
    assert "smaller batches" in refusal("POST", "/bandits/b/batch/decisions", soft)
    assert "at most" in refusal("POST", "/bandits/b/decisions", iter([b" " * 201]))  # in chunks
    monkeypatch.setattr(limits, "WAITING_BYTES", 1)
    assert send(server, "POST", "/bandits/b/decisions", {"advice": ADVICE})[1]["error"] == "busy"
    assert send(server, "GET", "/bandits/b")[1]["counts"]["decisions"] == 0


def test_the_client_repeats_a_request_whose_answer_was_lost(server):
    with relaying(server.url, itertools.cycle([LOSE_ANSWER, PASS])) as relay:
        client = hr.Client(relay.url, "b", timeout=300)
        assert client.update(client.choose(ADVICE).id, 1.0) == "duplicate"
        client.add_expert("c")
        counted = client.counts["decisions"], client.counts["rewarded"], client.experts
        assert counted == (1, 1, [*EXPERTS, "c"])
        with pytest.raises(hr.errors.ServiceError, match="no answer"):
            hr.Client(relay.url, "b", timeout=300, patience=0).choose(ADVICE)


def test_a_stale_connection_hides_no_conflict(server):
    with relaying(server.url) as relay:
        client = hr.Client(relay.url, "b", timeout=300)
        for add, name in (client.add_expert, "a"), (client.add_action, "x"):
            assert client.actions == ACTIONS
            relay.forget_connections()
            with pytest.raises(hr.errors.ConflictError, match="already"):
                add(name)


def test_a_refused_connection_hides_no_conflict(server, monkeypatch):
    with socket.socket() as reserved, ExitStack() as stack:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        with pytest.raises(hr.errors.ServiceError, match=r"no answer from [^ ]+: \[\w+ \d+\] .*refused"):
            hr.Client(f"http://127.0.0.1:{port}", "b", patience=0).add_expert("a")

        def start_listening(seconds):
            reserved.close()
            stack.enter_context(relaying(server.url, port=port))

        monkeypatch.setattr("hedgerow.client.blocking_transport.time", SimpleNamespace(sleep=start_listening))
        with pytest.raises(hr.errors.ConflictError, match="already"):
            hr.Client(f"http://127.0.0.1:{port}", "b", timeout=300).add_expert("a")


def test_only_the_client_repeats_and_nothing_follows_a_redirect(server):
    with relaying(server.url, [PASS, LOSE_ANSWER, 307, 503, 200, HANG, 502, PASS]) as relay:
        client = hr.Client(relay.url, "b", timeout=300, patience=0)
        assert client.actions == ACTIONS
        for cause in "no answer", "answered 307 Temporary Redirect", "answered 503", "answered 200":
            with pytest.raises(hr.errors.ServiceError, match=cause):
                client.verdict()
        with pytest.raises(hr.errors.ServiceError, match="timed out"):
            hr.Client(relay.url, "b", timeout=0.5, patience=0).verdict()
        assert hr.Client(relay.url, "b", timeout=300).experts == EXPERTS
        assert len(relay.ports) == 8


def test_the_client_ignores_proxy_variables_and_netrc(sqlite, monkeypatch, tmp_path):
    (tmp_path / ".netrc").write_text(f"default login anyone password {TOKEN}")
    with serving(sqlite, token=TOKEN) as server, relaying(server.url) as proxy:
        variables = {"http_proxy": proxy.url, "all_proxy": proxy.url, "no_proxy": "", "HOME": str(tmp_path)}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        hr.Client(server.url, "b", token=TOKEN, timeout=300).create(ACTIONS, EXPERTS)
        with pytest.raises(hr.errors.ServiceError, match="Bearer"):
            hr.Client(server.url, "b").verdict()
        assert not proxy.ports


def test_ids_and_names_reach_the_service_as_they_are(server, sqlite):
    long_name = "n" * (limits.NAME + 1)
    hr.Bandit([long_name], store=sqlite, name="long")
    assert hr.Client(server.url, "long", timeout=300).actions == [long_name]
    client = hr.Client(server.url, "b", timeout=300)
    for id in "..", ".", "a/b", "../../b", "%2F", "100%", "a?b#c", "é \n":
        assert client.choose(ADVICE, id=id).id == client.fetch(id)["id"] == id
        assert client.cancel(id) == "accepted"
    assert client.counts["cancelled"] == 8


def test_a_connection_is_reused_but_not_by_a_fork_or_a_copy(server):
    with relaying(server.url) as relay:
        script = f"""
import os, pickle, hedgerow as hr
client = hr.Client({relay.url!r}, "b", timeout=300, patience=0)
client.actions
if not os.fork():
    client.actions
    raise SystemExit
assert os.wait()[1] == 0
pickle.loads(pickle.dumps(client)).actions
client.actions
client.close()
client.actions
"""
        subprocess.run([sys.executable, "-c", script], check=True)
        first, _, _, again, _ = relay.ports
        assert first == again
        assert len(set(relay.ports)) == 4


def test_threads_can_share_a_client(server):
    client = hr.Client(server.url, "b", timeout=300, patience=0)
    with ThreadPoolExecutor(16) as threads:
        ids = list(threads.map(lambda id: client.choose(ADVICE, id=f"t{id}").id, range(200)))
    assert ids == [f"t{id}" for id in range(200)]


@pytest.mark.parametrize(
    "url",
    ["127.0.0.1:8000", "ftp://127.0.0.1", "http://", "http://me:secret@127.0.0.1", "http://127.0.0.1:x"],
)
def test_a_bad_url_is_refused(url):
    with pytest.raises(hr.errors.InputError, match="URL must be like"):
        hr.Client(url, "b")


def test_a_warm_start_is_learned_once(server, sqlite):
    log = pd.DataFrame({"arm": ["x", "y"] * 20, "reward": [1, 0] * 20, "probability": 0.5, "a": "x"})
    log["old"] = ["y", "y", None, "y"] * 10
    client, local = hr.Client(server.url, "b", timeout=300), hr.Bandit(ACTIONS, EXPERTS)
    reading = {"policies": {"a": "a", "b": "old"}, "action": "arm"}
    expected = local.warm_start(log, **reading)
    assert (
        client.warm_start(log, **reading) == client.warm_start(log, **reading) == expected == {"learned": 40}
    )
    assert client.weights.tolist() == local.weights.tolist() == replayed(sqlite, "b").state.weights().tolist()
    assert client.weights[0] > 0.5


def test_the_client_loads_nothing_heavy(server):
    script = f"""
import sys, hedgerow as hr
client = hr.Client({server.url!r}, "b")
client.update(client.choose({ADVICE}).id, 1.0)
import polars
client.choose_many(polars.DataFrame({{"a": ["X"], "b:y": ["100%"]}}))
print(client.verdict().rounds, len(client.leaderboard()), {{"numba", "sqlalchemy", "starlette"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 2 set()\n"


def test_schemathesis_finds_no_server_error_and_no_answer_off_the_schema(server, tmp_path):
    """Its bandit is the test's own, so that requests get further than a 404."""
    pytest.importorskip("schemathesis")
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "b"\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    command += [f"{server.url}/openapi.json", "--checks", checks, "--max-examples", "15", "--seed", "1"]
    command += [
        "--phases",
        "coverage,fuzzing",
        "--exclude-operation-id",
        "delete",
        "--request-timeout",
        "300",
    ]
    result = subprocess.run(
        [*command, "--suppress-health-check", "all"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    scraped = metrics(server)
    assert sum(count for key, count in scraped.items() if key[0] == "hedgerow_request_seconds_count") > 300


def test_an_empty_body_is_an_empty_object(server):
    send(server, "PUT", "/bandits/plain", {"actions": ["only"]})
    assert send(server, "POST", "/bandits/plain/decisions")[1]["action"] == "only"
    assert "`id`" in send(server, "POST", "/bandits/plain/rewards")[1]["message"]


def half_send(server, size):
    connection = socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])), timeout=300)
    head = "POST /bandits/b/decisions HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    connection.sendall(f"{head}content-length: {size + 1}\r\n\r\n{' ' * size}".encode())
    return connection


def test_half_sent_bodies_count_towards_the_limit_until_they_are_given_up(server, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_BYTES", 1000)
    bodies, ask = server.config.app.bodies, ("POST", "/bandits/b/decisions", {"advice": ADVICE})
    with half_send(server, 990):
        wait_until(lambda: bodies.held == 990)
        assert send(server, *ask)[1]["error"] == "busy"
    wait_until(lambda: bodies.held == 0)
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.05)
    with half_send(server, 990) as stalled:
        assert b"did not arrive in time" in stalled.makefile("rb").read()
    assert (send(server, *ask)[0], bodies.held) == (200, 0)


@pytest.mark.parametrize("size", [0, 10])
def test_a_half_sent_body_does_not_keep_the_server_from_stopping(server, size, caplog):
    server.config.timeout_graceful_shutdown = 600
    with half_send(server, size) as stalled:
        wait_until(lambda: server.server_state.tasks)
        server.should_exit = True
        assert stalled.recv(100) == b""
    assert not caplog.records


def test_connections_send_small_answers_at_once_without_uvloop(sqlite, monkeypatch):
    monkeypatch.setattr("uvicorn.Config.get_loop_factory", lambda config: None)
    with serving(sqlite) as server, half_send(server, 0):
        wait_until(lambda: server.server_state.connections)
        (connection,) = server.server_state.connections
        assert "uvloop" not in type(connection.transport).__module__
        assert connection.transport.get_extra_info("socket").getsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY
        )


def test_the_live_demo_leaves_nothing_behind_when_it_is_terminated(tmp_path):
    command = [sys.executable, "-m", "hedgerow", "demo", "--live", "--port", "0", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as demo:
        assert demo.stdout.readline()
        assert list(tmp_path.iterdir())
        demo.send_signal(signal.SIGTERM)
    assert not list(tmp_path.iterdir())
