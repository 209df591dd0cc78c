"""A store keeps its pending decisions in the database, and little of them in memory."""

import numpy as np
import pytest
import sqlalchemy as sa
from driving import make, mixed_traffic, use_small_pages
from durable.helpers import ACTIONS, ADVICE, EXPERTS, Clock, replayed, state, state_of

import hedgerow as hr
from hedgerow.core import offline
from hedgerow.core.pages import Pages
from hedgerow.errors import StorageError, UnknownDecisionError
from hedgerow.store import pages, schema
from hedgerow.store.database import Database

LOG = {"action": ["x", "y"], "reward": [1, 0], "probability": [0.5, 0.5], "a": ["x", "x"], "b": ["y", "y"]}


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    use_small_pages(monkeypatch)


def stored(store, **settings):
    return hr.Bandit(ACTIONS, EXPERTS, store=store, name="test", **settings)


def sizes(store, column):
    with Database(store).reading() as connection:
        return connection.scalars(sa.select(sa.func.length(column)).order_by(*column.table.primary_key)).all()


@pytest.mark.parametrize(("name", "experts"), [("auto", 3), ("auto", None), ("adaptive", 3), ("exp3", None)])
def test_one_process_answers_as_a_bandit_in_memory_does(store, name, experts, tmp_path):
    def run(reopen, **place):
        clock = Clock()
        return mixed_traffic(make(name, 5, experts, window=60, clock=clock, **place), clock, reopen)

    def reopen(bandit):
        return hr.Bandit.open(store, "test", clock=bandit._backend._clock)

    def save_and_load(bandit):
        bandit.save(tmp_path / "saved")
        return hr.Bandit.load(tmp_path / "saved", clock=bandit._backend._clock)

    expected, _ = run(lambda bandit: bandit)
    answers, bandit = run(reopen, store=store, name="test")
    assert answers == expected
    assert sizes(store, schema.pages.c.rounds)
    assert state(bandit) == state_of(replayed(store, "test"))
    assert run(save_and_load, store=store, name="saved")[0] == expected


def test_the_whole_window_is_kept_without_memory_or_the_snapshot_growing(store, clock, monkeypatch):
    monkeypatch.setattr(Pages, "max_pending", 100)
    bandit, snapshots = stored(store, clock=clock), []
    first = bandit.choose(ADVICE, id="first")
    for rows in 200, 200, 5000, 200, 200:
        bandit.choose_many([ADVICE] * rows)
        assert bandit._backend.journal.replica.pages.bytes < 2 * pages.SPILL_BYTES
        snapshots.append(sum(sizes(store, schema.snapshots.c.body)))
    assert max(snapshots) < 2 * min(snapshots)
    assert bandit._backend.journal.replica.records.ids == {}
    again = hr.Bandit.open(store, "test", clock=clock)
    assert again.choose(ADVICE, id="first") == first
    assert again.update("first", 1.0) == "accepted"
    assert again.counts.items() >= {"pending": 5800, "evicted": 0}.items()
    clock.now += 86_400  # Every window closes in one commit, which another process cannot replay.
    assert again.counts["defaulted"] == 5800
    assert again._backend.journal.replica.pages.bytes < 2 * pages.SPILL_BYTES
    assert sizes(store, schema.pages.c.rounds) == []
    assert state(bandit) == state(again) == state_of(replayed(store, "test"))


def test_a_limit_that_is_given_holds_in_a_store(sqlite):
    bandit = stored(sqlite, max_pending=50)
    bandit.choose_many([ADVICE] * 300)
    assert hr.Bandit.open(sqlite, "test").counts.items() >= {"pending": 50, "evicted": 250}.items()


def test_a_bandit_that_is_too_large_for_memory_warns_once_it_is_loaded(sqlite, tmp_path, monkeypatch):
    monkeypatch.setattr(Pages, "max_pending", 100)
    ids = (bandit := stored(sqlite)).choose_many([ADVICE] * 300).ids
    bandit.save(tmp_path / "saved")
    with pytest.warns(RuntimeWarning, match="300 pending decisions"):
        assert hr.Bandit.load(tmp_path / "saved").update_many(ids[[0, -1]], [1, 1]) == ["late", "accepted"]


def test_processes_that_take_turns_agree_however_far_one_lags(store, clock):
    handles, random, ids = (
        [stored(store, window=40, clock=clock) for _ in range(3)],
        np.random.default_rng(0),
        [],
    )
    for _ in range(120):
        clock.now += 1
        bandit = handles[random.choice(3, p=[0.6, 0.3, 0.1])]
        ids += bandit.choose_many([ADVICE] * 15).ids.tolist()
        bandit.update_many(random.choice(ids, 8), random.random(8))
    expected = state_of(replayed(store, "test"))
    assert [state(bandit) == expected for bandit in handles] == [True] * 3


@pytest.mark.parametrize("is_long", [False, True])
def test_a_warm_start_is_journalled_as_rows(store, is_long, monkeypatch):
    monkeypatch.setattr(offline, "MAX_JOURNALLED_BYTES", 10 if is_long else 1000)
    bandit, other = stored(store), stored(store)
    bandit.choose_many([ADVICE] * 500)
    before = other.weights.tolist()
    assert bandit.warm_start(LOG) == {"learned": 2}
    assert sizes(store, schema.journal.c.body)[-1] < 400
    assert state(other) == state(bandit) == state(hr.Bandit.open(store, "test"))
    assert other.weights.tolist() != before


def test_a_look_at_very_many_pending_decisions_samples_them_evenly(sqlite, monkeypatch):
    """The second expert is right four times as often, and joins only after the oldest half of the look."""
    monkeypatch.setattr(pages, "MAX_LOOK", 4000)
    bandit, random = hr.Bandit(2, 2, "even-split", 0, store=sqlite, name="test"), np.random.default_rng(0)
    for step in range(20):
        decisions = bandit.choose_many(np.tile([0, 1 if step >= 5 else -1], (500, 1)))
        clicked = decisions.ids[random.random(500) < np.where(decisions.actions, 0.4, 0.1)]
        bandit.update_many(clicked, np.ones(len(clicked)))
    assert bandit.leaderboard().sort("expert")["value"].to_list() == pytest.approx([0.1, 0.4], abs=0.04)


@pytest.mark.parametrize("damage", ["entries", "rounds", "lost"])
def test_a_damaged_page_is_loud(store, damage):
    ids = stored(store).choose_many([ADVICE] * 900).ids
    row = schema.pages.c.stop == 404
    change = (
        schema.pages.delete() if damage == "lost" else schema.pages.update().values({damage: b"nonsense"})
    )
    with Database(store).writing() as connection:
        assert connection.execute(change.where(row)).rowcount == 1
    with pytest.raises(StorageError, match=r"'test' is damaged: a page"):
        stored(store).update(ids[401], 1.0)


def test_a_bandit_that_is_made_again_does_not_take_the_old_ones_rewards(store):
    ids = [hr.Bandit(ACTIONS, EXPERTS, seed=1).choose(ADVICE).id]
    for generation in range(3):
        bandit = stored(store, seed=1)
        ids.append(bandit.choose(ADVICE).id)
        for old in ids[1:-1]:
            with pytest.raises(UnknownDecisionError):
                bandit.update(old, 1.0)
        assert hr.Bandit.open(store, "test").update(ids[-1], 1.0) == "accepted"
        assert (ids[-1] == ids[0]) == (generation == 0)
        bandit._backend.delete()


def test_a_backlog_of_windows_is_closed_in_several_commits_with_the_same_result(store, clock, monkeypatch):
    monkeypatch.setattr("hedgerow.store.backend.CLOSED_AT_ONCE", 100)
    bandits = stored(store, seed=0, clock=clock), hr.Bandit(ACTIONS, EXPERTS, seed=0, clock=clock)
    for step in range(20):
        clock.now += 1
        for bandit in bandits:
            bandit.update(bandit.choose_many([ADVICE] * 50).ids[0], step % 2)
    clock.now += 86_400 - 1.5
    commits = len(sizes(store, schema.journal.c.body))
    assert bandits[0].choose(ADVICE) == bandits[1].choose(ADVICE)
    assert bandits[0].counts == bandits[1].counts
    assert bandits[0].counts["defaulted"] == 18 * 49
    assert len(sizes(store, schema.journal.c.body)) - commits >= 6


def test_a_deletion_that_was_cut_short_is_finished_by_the_next(store, monkeypatch):
    first, second = (hr.Bandit(ACTIONS, EXPERTS, store=store, name=name) for name in ("first", "second"))
    for bandit in first, second, stored(store):
        bandit.update_many(bandit.choose_many([ADVICE] * 100).ids, np.ones(100))
        bandit.choose_many([ADVICE] * 2000, ids=range(2000))
    with monkeypatch.context() as patch:
        patch.setattr(Database, "delete", lambda *given: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            first._backend.delete()
    assert Database(store).names() == ["second", "test"]
    second._backend.delete()
    with Database(store).reading() as connection:
        for table in schema.heads, *schema.OF_A_BANDIT:
            assert set(connection.scalars(sa.select(table.c.bandit))) == {3}
    assert stored(store).update(1000, 1.0) == "accepted"
