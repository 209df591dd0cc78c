"""Auto on ordinary traffic: long steady runs, changes, large batches, bad luck and one-sided logs."""

import numpy as np
import pytest
from driving import engine

import hedgerow as hr
from hedgerow.algorithms.auto.fixed_rules import UNSEEN, VARIES, new_fixed_rules
from hedgerow.environments import Bernoulli, Table
from hedgerow.kernels.advice import ASLEEP, PICKED, SOFT, Advice
from hedgerow.kernels.compiler import simd


def serve(bandit, rates, rounds, random, advice=None, size=100):
    """Return the actions played, with every outcome reported after its batch."""
    played = []
    for _ in range(rounds // size):
        decisions = bandit.choose_many(size if advice is None else np.tile(advice, (size, 1)))
        bandit.update_many(decisions.ids, random.random(size) < np.take(rates, decisions.actions))
        played.append(decisions.actions)
    return np.concatenate(played)


@pytest.mark.parametrize("rates", [[0.2, 0.22], [0.07, 0.06, 0.05, 0.05]])
def test_in_a_steady_world_its_regret_is_near_thompson_s(rates):
    results = hr.simulate(["auto", "thompson"], Bernoulli(rewards=rates), rounds=300_000, seeds=12)
    auto, thompson = results.regret.mean(axis=1)
    assert auto < 2 * thompson


def test_after_a_long_steady_run_it_still_follows_a_change():
    bandit, random = hr.Bandit(3, seed=0), np.random.default_rng(0)
    assert np.mean(serve(bandit, [0.3, 0.2, 0.2], 300_000, random)[-10_000:] == 0) > 0.99
    assert np.mean(serve(bandit, [0.1, 0.2, 0.25], 40_000, random)[-10_000:] == 2) > 0.8


@pytest.mark.parametrize("majority", [2, 10])
def test_a_first_batch_tries_the_minority_s_advice(majority):
    decisions = hr.Bandit(2, majority + 1, seed=0).choose_many([[1] + [0] * majority] * 3000)
    assert decisions.actions.sum() >= 30


@pytest.mark.parametrize("seed", range(4))
def test_a_log_of_only_the_incumbent_does_not_starve_its_rival(seed):
    random = np.random.default_rng(seed)
    log = {
        "action": np.zeros(10_000, int),
        "probability": np.ones(10_000),
        "reward": random.random(10_000) < 0.3,
    }
    warm, cold = (hr.Bandit(2, 2, seed=seed) for _ in range(2))
    warm.warm_start(log, advice=np.tile([0, 1], (10_000, 1)))
    assert not engine(warm).learner.master.losses.any()
    shares = [serve(bandit, [0.3, 0.4], 5_000, random, [0, 1]).mean() for bandit in (warm, cold)]
    assert shares[0] > shares[1] - 0.15 > 0.6


def test_a_short_run_of_failures_does_not_swing_the_next_batch():
    bandit, random = hr.Bandit(3, 3, seed=0), np.random.default_rng(0)
    advice = random.integers(3, size=(4_005, 3))
    for round, picks in enumerate(advice[:3_005]):
        decision = bandit.choose(picks)
        bandit.update(decision.id, decision.action == picks[1] and round < 3_000)
    assert np.mean(bandit.choose_many(advice[3_005:]).actions == advice[3_005:, 1]) > 0.95


def test_copies_of_a_fixed_rule_do_not_slow_it_down():
    rewards = np.random.default_rng(0).random((30_000, 2)) < [0.1, 0.13]
    tables = (Table(rewards=rewards, advice=np.tile([0] * copies + [1], (30_000, 1))) for copies in (1, 100))
    alone, copied = (hr.simulate("auto", table, seeds=8).regret.mean() for table in tables)
    assert copied < alone + 60  # The even split of the two actions loses 450.


@pytest.mark.parametrize("form", [PICKED, SOFT])
def test_an_expert_is_a_fixed_rule_until_it_first_advises_something_else(form):
    def counted(*picks):
        picks = np.array(picks, np.int32)
        advice = Advice(form, picks if form == PICKED else picks.clip(max=0), np.eye(3)[picks].T.copy())
        return list(rules.leave_out(advice).picks != ASLEEP)

    rules = new_fixed_rules(4)
    assert counted(0, 1, 2, ASLEEP) == counted(0, 1, ASLEEP, ASLEEP) == [False] * 4
    assert counted(0, 2, 2, ASLEEP) == counted(0, 1, 2, ASLEEP) == [False, True, False, False]
    assert list(rules.actions) == [0, VARIES, 2, UNSEEN]


def test_the_lanes_exponential_has_seven_digits():
    exponents = np.linspace(-30, 30, 601)
    assert simd.exp(exponents) == pytest.approx(np.exp(exponents), rel=1e-7, abs=0)


def test_it_follows_a_drift_that_is_too_slow_to_see_from_one_batch_to_the_next():
    rates = np.linspace([0.3, 0.2], [0.2, 0.3], 300)
    played = []
    for seed in range(4):
        bandit, random = hr.Bandit(2, seed=seed), np.random.default_rng(seed)
        played.append([serve(bandit, now, 2_000, random, size=200).mean() for now in rates])
    assert np.mean(played, axis=0)[:100].mean() < 0.1
    assert np.mean(played, axis=0)[-30:].mean() > 0.9
