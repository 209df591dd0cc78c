"""Pending decisions that have been packed are learned exactly as those in the ring are."""

import warnings

import numpy as np
import pytest
from driving import STEPPED, Clock, engine, make, mixed_traffic, use_small_pages

import hedgerow as hr
from hedgerow.core.pages import Pages
from hedgerow.kernels import ledger


def pages_of(bandit):
    return bandit._backend.state.driver.pages


@pytest.mark.parametrize("name", STEPPED)
@pytest.mark.parametrize("experts", [None, 3])
def test_packing_changes_nothing(name, experts, monkeypatch):
    def run(reopen):
        clock = Clock()
        return mixed_traffic(make(name, 40, experts, window=60, clock=clock), clock, reopen)

    try:
        expected, whole = run(lambda bandit: bandit)
    except hr.errors.UnsupportedError:
        assert experts
        return
    use_small_pages(monkeypatch)
    monkeypatch.setattr("hedgerow.core.buffers.page_bits", lambda *sizes: pages_of(whole).bits)
    answers, packed = run(lambda it: hr.Bandit._on(*it._backend.recipe()))
    assert answers == expected
    assert pages_of(packed).kept
    assert not pages_of(whole).kept


def test_a_pending_decision_is_small_and_a_large_request_costs_only_itself():
    random, sizes = np.random.default_rng(0), {}
    for actions in 10, 200:
        bandit = hr.Bandit(actions, 20)
        bandit.choose(random.dirichlet(np.ones(actions), 20))
        for _ in range(20):
            decisions = bandit.choose_many(random.integers(actions, size=(1000, 20)))
            bandit.update_many(decisions.ids[:50], random.random(50))
        sizes[actions] = pages_of(bandit).bytes / pages_of(bandit).sealed
        assert engine(bandit).ledger.rounds.shares.nbytes < 2**23
    assert sizes[10] < 600
    assert sizes[200] < 1600


def test_closing_windows_early_says_what_the_window_has_become(monkeypatch):
    monkeypatch.setattr(Pages, "max_pending", 600)
    bandit = hr.Bandit(2, clock=(clock := Clock()))

    def serve(decisions, seconds):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(decisions):
                clock.now += seconds
                bandit.choose()
        return [str(warning.message) for warning in caught]

    assert serve(600, 60) == []
    assert bandit.counts["evicted"] == 0
    (message,) = serve(1, 60)
    assert "600 pending decisions" in message
    assert "about 10 hours instead of 24 hours" in message
    assert serve(2000, 60) == []
    assert "minutes" in serve(3000, 1)[-1]


def test_a_window_that_passes_in_time_is_no_eviction():
    bandit = hr.Bandit(2, window=5, max_pending=5, clock=(clock := Clock()))
    with warnings.catch_warnings(action="error"):
        for _ in range(50):
            clock.now += 1
            bandit.choose()
    assert bandit.counts["evicted"] == 0


def test_one_late_reward_does_not_make_a_call_count_all_that_followed_it():
    bandit = hr.Bandit(2, seed=0)
    first, cursor = bandit.choose(), engine(bandit).ledger.cursor
    bandit.update_many(bandit.choose_many(40_000).ids, np.arange(40_000) % 2)
    assert bandit.update(first.id, 1.0) == "accepted"
    assert (cursor["oldest_pending"], bandit.counts["pending"]) == (ledger.BURST, 0)
    assert bandit.verdict().rounds == 40_001
    bandit.update_many(bandit.choose_many(3000).ids, np.ones(3000))
    assert cursor["oldest_pending"] == 43_001
