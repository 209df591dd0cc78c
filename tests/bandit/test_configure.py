"""Changing settings keeps what was learned."""

import numpy as np
import pytest
from driving import Clock, engine, make, state

import hedgerow as hr
from hedgerow.errors import InputError, UnsupportedError


def play(bandit, rounds, rates=(0.3, 0.5, 0.56), seed=0):
    random = np.random.default_rng(seed)
    for _ in range(rounds // 100):
        decisions = bandit.choose_many(np.tile(np.arange(3), (100, 1)))
        bandit.update_many(decisions.ids, random.random(100) < np.take(rates, decisions.actions))
    return bandit


@pytest.mark.parametrize("missing", [0.5, "discard"])
def test_a_presumed_reward_is_corrected_from_the_default_that_it_was_given(missing):
    """Thompson's counts show exactly what was learned."""
    bandit, random = make("thompson", 2, window=100, clock=(clock := Clock())), np.random.default_rng(0)
    ids, learner = [], engine(bandit).learner
    prior = learner.wins.sum(), learner.losses.sum()
    for _ in range(50):
        ids += (made := bandit.choose_many(20).ids).tolist()
        bandit.update(made[random.integers(10)], 1.0)
    assert learner.losses.sum() - prior[1] > 800
    bandit.configure(missing=missing)
    assert set(bandit.update_many(ids[19::20], np.full(50, 0.75))) == {"accepted"}
    clock.now += 100
    assert bandit.counts["discarded" if missing == "discard" else "defaulted"] == 900
    defaults = 0 if missing == "discard" else 450
    assert learner.wins.sum() - prior[0] == pytest.approx(50 + 37.5 + defaults)
    assert learner.losses.sum() - prior[1] == pytest.approx(12.5 + defaults)


def test_after_discarding_silence_can_be_learned_as_failure():
    bandit, random = hr.Bandit(2, seed=0, missing="discard", clock=Clock()), np.random.default_rng(0)
    for step in range(200):
        if step == 50:
            bandit.configure(missing="worst")
        decisions = bandit.choose_many(50)
        clicked = decisions.ids[random.random(50) < np.where(decisions.actions, 0.3, 0.1)]
        bandit.update_many(clicked, np.ones(len(clicked)))
    assert bandit.weights[1] > 0.8


def test_a_stricter_tolerance_reopens_the_verdict_and_exploring_reaches_it_again():
    bandit = play(hr.Bandit(3, 3, seed=0, tolerance=0.15), 4000)
    assert bandit.verdict().kind == "good enough"
    weights = bandit.weights.tolist()
    bandit.configure(tolerance=0, confidence=0.99)
    assert (bandit.verdict().expert, bandit.verdict().confidence, bandit.weights.tolist()) == (
        None,
        0.99,
        weights,
    )
    verdict = play(bandit, 60_000, seed=1).verdict()
    assert (verdict.kind, verdict.expert) == ("winner", 2)
    assert 4000 < verdict.reached < 64_000


@pytest.mark.parametrize("first", [None, 1])
def test_the_lift_over_a_new_incumbent_covers_every_round(first):
    bandit = play(hr.Bandit(3, 3, seed=0, incumbent=first), 2000)
    bandit.configure(incumbent=0)
    lift = play(bandit, 30_000, seed=1).lift()
    assert (lift.incumbent, lift.rounds) == (0, 32_000)
    assert 0 < lift.lower < 0.24 < lift.upper


def test_floors_are_replaced():
    bandit = play(hr.Bandit(3, 3, seed=0, floors={0: 0.4}), 5000, rates=(0.1, 0.1, 0.9))
    for floors, expected in ({1: 0.3}, [0, 0.3, 0.7]), ({}, [0, 0, 1]):
        bandit.configure(floors=floors)
        played = bandit.choose_many(np.tile(np.arange(3), (2000, 1))).actions
        assert np.bincount(played, minlength=3) / 2000 == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    "bad",
    [
        {"window": 0},
        {"missing": 2},
        {"incumbent": "nobody"},
        {"confidence": 1},
        {"floors": {0: 1}},
        {"floors": [0]},
    ],
)
def test_one_bad_setting_changes_none(bad):
    before = state(bandit := play(hr.Bandit(3, 3, clock=Clock()), 200))
    with pytest.raises(InputError):
        bandit.configure(**{"tolerance": 0.2, "window": 5} | bad)
    assert state(bandit) == before


def test_an_algorithm_without_floors_refuses_them_and_exploring():
    for unsupported in {"floors": {0: 0.1}}, {"explore": 0.1}:
        with pytest.raises(UnsupportedError):
            make("exp4", 2, 2).configure(**unsupported)
