"""Rewards that are late, lost, held up or never reported, and the model of delay behind them."""

import math
from collections import defaultdict

import numpy as np
import pytest
from driving import Clock, engine, make, state

import hedgerow as hr
from hedgerow.kernels.delay import LATE_SHARE

NEVER = -1
presuming = pytest.mark.parametrize("name", ["auto", "adaptive", "thompson"])


def serve(bandit, minutes, outcomes, size=50, due=None):
    """Return action 1's share in each minute. `outcomes` gives a batch's rewards, and their delays in minutes."""
    due, shares = defaultdict(list) if due is None else due, []
    for minute in minutes:
        decisions = bandit.choose_many(size)
        shares.append(np.mean(decisions.actions == 1))
        for id, reward, delay in zip(decisions.ids, *outcomes(minute, decisions.actions), strict=True):
            if delay != NEVER:
                due[minute + int(delay)].append((id, reward))
        if arrived := due.pop(minute, None):
            bandit.update_many(*zip(*arrived, strict=True))
    return np.array(shares)


def clicks(random, rates, delays):
    def outcomes(minute, actions):
        clicked = random.random(len(actions)) < np.take(rates, actions)
        return 1.0 * clicked, np.where(clicked, delays(minute, actions), NEVER)

    return outcomes


def scores(random, means, delays, lost=0.0):
    def outcomes(minute, actions):
        values = random.normal(np.take(means, actions), 0.15).clip(0, 1)
        waits = random.exponential(np.take(delays, actions))
        return values, np.where(random.random(len(actions)) < lost, NEVER, waits)

    return outcomes


def mean_share(outcomes, name="auto", seeds=6, **settings):
    bandits = (make(name, 2, seed=seed, clock=Clock(), **settings) for seed in range(seeds))
    return np.mean([serve(bandit, range(300), outcomes) for bandit in bandits])


@pytest.mark.parametrize("delays", [(1, 40), (40, 1)])
def test_a_slow_action_is_not_taken_for_a_failing_one(delays):
    assert mean_share(scores(np.random.default_rng(0), (0.6, 0.7), delays)) > 0.8


def test_slow_clicks_are_waited_for_when_only_clicks_are_reported():
    random = np.random.default_rng(0)
    outcomes = clicks(random, (0.1, 0.2), lambda minute, actions: random.exponential(1 + 9 * actions))
    assert mean_share(outcomes) > 0.8


@pytest.mark.parametrize("lost", [0.08, 0.25, 0.5])
def test_scores_that_are_lost_at_random_leave_the_ranking_alone(lost):
    outcomes = scores(np.random.default_rng(0), (0.3, 0.4), (4, 4), lost=lost)
    assert mean_share(outcomes, bounds=(-1, 1)) > 0.8


@presuming
@pytest.mark.parametrize("backlog_comes", [True, False])
def test_an_outage_does_not_unsettle_it(name, backlog_comes):
    def delays(minute, actions):
        return (410 - minute if backlog_comes else NEVER) if 150 <= minute < 400 else 1

    outcomes = clicks(np.random.default_rng(0), (0.05, 0.2, 0.05), delays)
    shares = serve(make(name, 3, clock=Clock()), range(800), outcomes, size=100).reshape(-1, 10).mean(axis=1)
    assert shares[15:].min() > shares[14] - 0.1 > 0.8


def test_a_leader_that_stops_paying_is_no_outage():
    random, bandit, due = np.random.default_rng(0), hr.Bandit(2, seed=0, clock=Clock()), defaultdict(list)
    before, after = (clicks(random, rates, lambda minute, actions: 0) for rates in ((0.3, 0.15), (0, 0.15)))
    assert serve(bandit, range(200), before, due=due)[-50:].mean() < 0.1
    assert serve(bandit, range(200, 600), after, due=due)[-100:].mean() > 0.9


@pytest.mark.parametrize("mean_delay", [4, 16])
def test_the_wait_is_the_age_by_which_three_in_four_successes_have_come(mean_delay):
    random, bandit = np.random.default_rng(0), make("thompson", 2, clock=Clock())
    outcomes = clicks(
        random, (0.3, 0.3), lambda minute, actions: random.exponential(mean_delay, len(actions))
    )
    serve(bandit, range(600), outcomes)
    expected = mean_delay * math.log(1 / LATE_SHARE)
    assert engine(bandit).ledger.delay.totals["wait"] == pytest.approx(expected, rel=0.3)


@pytest.mark.parametrize("seed", range(8))
def test_once_every_window_has_closed_each_decision_has_been_learned_once(seed):
    random, clock = np.random.default_rng(seed), Clock()
    bandit, pending, rewards, cancelled = make("thompson", 3, seed=seed, clock=clock), [], 0.0, 0
    for _ in range(200):
        pending += list(bandit.choose_many(int(random.integers(1, 20))).ids)
        reported = pending.pop(max(len(pending) - int(random.geometric(0.05)), 0))
        if random.random() < 0.1:
            cancelled += bandit.cancel(reported) == "accepted"
        else:
            bandit.update(reported, reward := random.choice([1.0, random.random()]) if seed % 2 else 1.0)
            rewards += reward
    clock.now += 86_400
    decisions, learner = bandit.counts["decisions"], engine(bandit).learner
    assert learner.wins.sum() - 3 == pytest.approx(rewards)
    assert learner.losses.sum() - 3 == pytest.approx(decisions - cancelled - rewards)


def test_a_bandit_that_is_saved_in_an_outage_goes_on_alike(tmp_path):
    def outcomes(seed):
        return clicks(
            np.random.default_rng(seed),
            (0.1, 0.2),
            lambda minute, _: max(85 - minute, 1) if 40 <= minute < 80 else 1,
        )

    bandit, due = hr.Bandit(2, seed=0, clock=Clock()), defaultdict(list)
    serve(bandit, range(83), outcomes(0), due=due)
    assert engine(bandit).ledger.delay.outage["stop"] > 0
    bandit.save(tmp_path / "bandit")
    twins = bandit, hr.Bandit.load(tmp_path / "bandit", clock=Clock())
    for twin in twins:
        serve(twin, range(83, 120), outcomes(1), due=defaultdict(list, {at: [*due[at]] for at in due}))
    assert state(twins[0]) == state(twins[1])
