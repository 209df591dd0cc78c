"""Servers on one PostgreSQL store decide without the bandit's lock, and keep the contract."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl
import pytest
from driving import use_small_pages
from durable.helpers import ACTIONS, ADVICE, EXPERTS, replayed, serving, state, state_of

import hedgerow as hr
from hedgerow.core.requests import Outcome, Request
from hedgerow.errors import ConflictError
from hedgerow.service import operations
from hedgerow.store import backend, sharing
from hedgerow.store.export import export


class Server:
    """One process's way to a shared bandit. It never notices another's commit until it appends its own."""

    def __init__(self, bandit):
        self.bandit, self.commits = bandit, sharing.SharedCommits(bandit._backend)

    def commit(self, requests=(), outcomes=(), meanwhile=None):
        def parse(state):
            parsed = operations.parse(
                state, [Request(*it) for it in requests], [Outcome(*it) for it in outcomes]
            )
            if meanwhile:
                meanwhile()
            return parsed

        return self.commits.commit(parse)


@pytest.fixture
def pair(postgresql, clock, monkeypatch):
    use_small_pages(monkeypatch)
    monkeypatch.setattr(sharing, "MAX_SILENCE", 5)
    monkeypatch.setattr(backend.StoredBackend, "is_shared", True)
    monkeypatch.setattr(sharing, "MAX_AGE", 1e6)
    make = partial(hr.Bandit, ACTIONS, EXPERTS, seed=0, window=50, store=postgresql, name="test", clock=clock)
    return Server(make()), Server(make())


def test_a_retry_or_a_repeat_on_the_other_server_gets_the_same_answer(pair, postgresql):
    one, other = pair
    (first, own), _ = one.commit([(ADVICE, None, "first"), (ADVICE,)])
    (again, new), _ = other.commit([(ADVICE, None, "first"), (ADVICE,)])
    assert (again, new.id) == (first, own.id + 1)
    assert other.commit([({"a": "z"}, None, "first")]) is None  # The lock's way gives the refusal.
    assert one.commit(outcomes=[(new.id, 1.0), ("first", 1.0)]) == ([], ["accepted", "accepted"])
    assert other.commit(outcomes=[(new.id, 1.0), ("first", 0.0)]) == ([], ["duplicate", "conflicting"])
    assert state(one.bandit) == state(other.bandit) == state_of(replayed(postgresql, "test"))


def test_a_race_for_an_id_or_a_reward_has_one_winner(pair):
    one, other = pair
    asked, won = [(ADVICE, None, "raced")], []
    assert one.commit(asked, meanwhile=lambda: won.extend(other.commit(asked)[0])) is None
    assert one.commit(asked) == (won, [])
    reported = [("raced", 1.0)]
    assert one.commit(outcomes=reported, meanwhile=lambda: other.commit(outcomes=reported)) == (
        [],
        ["duplicate"],
    )
    assert one.bandit.counts.items() >= {"decisions": 1, "rewarded": 1, "duplicate": 1}.items()


def test_a_retirement_applies_at_once(pair):
    one, other = pair
    assert one.commit([(ADVICE,)] * 50, meanwhile=lambda: other.bandit.retire_action("x")) is None
    assert one.bandit.counts["decisions"] == 0
    assert {decision.action for decision in one.commit([(ADVICE,)] * 50)[0]} == {"y"}


def test_a_deleted_bandit_takes_nothing(pair):
    one, other = pair
    assert one.commit([(ADVICE, None, "id")], meanwhile=other.bandit._backend.delete) is None


def test_two_servers_learn_and_log_true_probabilities(pair, postgresql, clock, tmp_path, monkeypatch):
    random, told, held_back = np.random.default_rng(0), [], []
    monkeypatch.setattr(backend.StoredBackend, "publish", lambda self, snapshot: held_back.append(snapshot))
    for step in range(200):
        clock.now += 0.5
        due = told[-90:-60]
        outcomes = [(it.id, float(random.random() < (0.7 if it.action == "x" else 0.4))) for it in due]
        decisions, receipts = pair[step % 3 % 2].commit([(ADVICE,)] * 30, outcomes[: 30 - step % 2])
        assert set(receipts) <= {"accepted"}
        told += decisions
        if step % 10 == 9:
            assert pair[0].bandit.counts == pair[1].bandit.counts
            while held_back:
                with (database := pair[0].bandit._backend.database).writing() as connection:
                    held_back.pop().write(database.dialect, connection)
    assert pair[0].bandit._backend.journal.replica.source.snapshot > 150
    assert state(pair[0].bandit) == state(pair[1].bandit) == state_of(replayed(postgresql, "test"))
    assert np.mean([it.action == "x" for it in told[-1000:]]) > 0.9
    on_y = [it.probability if it.action == "y" else 1 - it.probability for it in told]
    assert abs(sum(it.action == "y" for it in told) - sum(on_y)) < 4 * sum(on_y) ** 0.5
    assert pair[0].bandit.verdict().expert == "a"
    export(pair[0].bandit._backend.database, "test", tmp_path / "log.parquet")
    logged = set(pl.read_parquet(tmp_path / "log.parquet")["id", "action", "probability"].rows())
    assert logged >= {(str(it.id), it.action, it.probability) for it in told}


def test_real_servers_share_a_bandit_without_taking_turns(postgresql, monkeypatch):
    appended, append = [], sharing.SharedCommits._append
    monkeypatch.setattr(sharing.SharedCommits, "_append", lambda *given: appended.append(1) or append(*given))
    with serving(postgresql) as one, serving(postgresql) as other:
        clients = [
            hr.Client(server.url, "test", timeout=300).create(ACTIONS, EXPERTS) for server in (one, other)
        ]

        def work(number):
            first, second = clients if number % 2 else clients[::-1]
            decision = first.choose(ADVICE, id=number // 2)
            with pytest.raises(ConflictError):
                second.choose({"a": "z"}, id=number // 2)
            return decision, second.update(decision.id, 1.0)

        with ThreadPoolExecutor(6) as threads:
            decisions, receipts = zip(*threads.map(work, range(200)), strict=True)
        assert decisions[::2] == decisions[1::2]
        assert (receipts.count("accepted"), receipts.count("duplicate")) == (100, 100)
        assert clients[0].counts == clients[1].counts
    assert len(appended) > 20
