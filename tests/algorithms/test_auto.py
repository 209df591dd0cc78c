"""What Auto learns beyond the best expert, and how it bears real traffic."""

import math

import numpy as np
import pytest
from driving import Clock, engine, random_advice

import hedgerow as hr
from hedgerow.algorithms import Problem
from hedgerow.algorithms.auto.features import FEATURES
from hedgerow.algorithms.auto.regression import EXCLUSIVE, MEAN, VARIANCE, new_regression, vote_scale
from hedgerow.environments import Experts, Table
from hedgerow.kernels.advice import PICKED, SOFT, Advice
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import new_sampler


def skilled(skills, rounds, actions=4, seed=0):
    """Labels, and experts that name them with these probabilities and otherwise guess."""
    rng, shape = np.random.default_rng(seed), (rounds, len(skills))
    labels = rng.integers(actions, size=rounds)
    return labels, np.where(rng.random(shape) < skills, labels[:, None], rng.integers(actions, size=shape))


def regrets(environment, rivals=(), **options):
    return hr.simulate(["auto", *rivals], environment, **{"seeds": 4, **options}).regret.mean(axis=1)


def test_it_is_the_default():
    assert hr.Bandit(2).algorithm == hr.Auto()


def test_plain_python_and_compiled_code_play_alike():
    (labels, advice), problem = skilled([0.2, 0.5, 0.7], 200), Problem(3, 4)
    bandit, learner, sampler = hr.Bandit(4, 3, seed=3), hr.Auto().start(problem), new_sampler(3, 3, 4)
    for label, picks in zip(labels, advice.astype(np.int32), strict=True):
        given, memo = Advice(PICKED, picks, np.zeros((0, 0))), np.zeros(hr.Auto().memo_size(problem))
        with np.errstate(over="ignore"):
            play = learner.act(given, memo, sampler)
        decision = bandit.choose(picks)
        assert (decision.action, decision.probability) == pytest.approx(play)
        learner.learn(Round(given, memo, *play), float(play[0] != label))
        bandit.update(decision.id, loss=float(play[0] != label))


def test_the_regression_steps_along_the_gradient_of_its_own_forecast():
    rng, regression = np.random.default_rng(0), new_regression(3, 4, advised=True)
    shares, features = rng.dirichlet(np.ones(4), 3), rng.random((4, FEATURES))
    advice = Advice(SOFT, np.zeros(3, np.int32), shares.T.copy())
    tables = regression.features, regression.actions, regression.experts, regression.pairs
    for table in tables:
        table[:, MEAN] = rng.normal(size=table[:, MEAN].shape)

    def log_odds():
        by_feature, by_action, by_expert, by_pair = (table[:, MEAN] for table in tables)
        votes = np.einsum("ia,aim->am", shares, by_expert + by_pair.reshape(4, 3, -1))
        scores = features @ by_feature + by_action + vote_scale(advice.picks) * votes - 0.5
        return scores[0] - np.log(1 + EXCLUSIVE * np.exp(scores[1:]).sum(axis=0))

    start, expected = log_odds(), []
    for table in tables:
        for row in table:
            row[MEAN] += 1e-6
            slope = (log_odds() - start) / 1e-6
            row[MEAN] -= 1e-6
            expected.append(row[MEAN] + 0.3 * row[VARIANCE] * slope)
    regression.predict(advice, features.T.ravel(), -0.5)
    assert np.log(regression.odds[0]) == pytest.approx(start)
    regression.linearise(features.T.ravel(), 0)
    regression.update(advice, features.T.ravel(), np.full(4, 0.3), np.zeros(4), np.zeros((3, 4)))
    assert np.concatenate(tables)[:, MEAN] == pytest.approx(np.array(expected), abs=1e-4)


def test_certain_probabilities_play_like_picks():
    picks, shares = random_advice("picked", 300, 5, 3)
    one, other = hr.Bandit(3, 5, seed=1), hr.Bandit(3, 5, seed=1)
    for pair in zip(picks, shares, strict=True):
        first, second = one.choose(pair[0]), other.choose(pair[1])
        assert (first.action, first.probability) == pytest.approx((second.action, second.probability))
        one.update(first.id, float(first.action == pair[0][2]))
        other.update(second.id, float(first.action == pair[0][2]))


def test_it_beats_the_best_of_independent_experts():
    labels, advice = skilled([0.5] * 7, 3_000)
    assert regrets(Table(labels=labels, advice=advice)) < -600


def test_it_follows_labels_that_come_in_runs():
    labels = np.repeat(np.random.default_rng(0).integers(3, size=100), 30)
    assert regrets(Table(labels=labels)) < -1_000


def test_a_crowd_of_copies_does_not_outvote_the_best_expert():
    labels, advice = skilled([0.9, 0.2], 5_000)
    results = hr.simulate("auto", Table(labels=labels, advice=advice[:, [0] + [1] * 50]), seeds=4)
    assert results.regret.mean() < 40
    assert results.weights[0, -1, 0] > 0.9


@pytest.mark.parametrize("scale", [1, 0.001])
def test_rare_rewards_of_any_size_are_learned_faster_than_by_thompson_on_clicks(scale):
    labels, advice = skilled(np.linspace(0, 0.9, 10), 20_000)
    clicks = np.random.default_rng(1).random((20_000, 4)) < 0.02 + 0.02 * np.eye(4)[labels]
    thompson = regrets(Table(rewards=clicks, advice=advice), ["thompson"])[1]
    assert regrets(Table(rewards=scale * clicks, advice=advice)) / scale < thompson


def test_it_recovers_from_being_sure_and_wrong():
    rewards = np.repeat([[0.01, 0.0001, 0.0001], [0.01, 0.9, 0.0001]], 30_000, axis=0)
    assert regrets(Table(rewards=rewards)) < 0  # staying put costs 26,700


def test_a_long_delay_does_not_unsettle_it():
    auto, thompson = regrets(Experts(10, 5), ["thompson"], rounds=10_000, delay=1_000)
    assert auto < thompson / 3


def test_it_learns_from_experts_who_mostly_abstain():
    labels, advice = skilled([0.9, 0.1] * 20, 3_000)
    advice[np.random.default_rng(1).random(advice.shape) < 0.85] = -1
    results = hr.simulate(["auto", "adaptive"], Table(labels=labels, advice=advice), seeds=4)
    auto, adaptive = results.losses.mean(axis=1)
    assert auto < 0.7 * adaptive


def play(bandit, labels, advice, silent=False):
    """The share of right actions. With `silent`, failures are never reported."""
    right = 0
    for label, picks in zip(labels, advice, strict=True):
        decision = bandit.choose(picks)
        right += decision.action == label
        if decision.action == label or not silent:
            bandit.update(decision.id, float(decision.action == label))
    return right / len(labels)


def test_a_late_newcomer_soon_leads_and_pending_decisions_still_count():
    (labels, advice), bandit = skilled([0.5, 0.3, 0.3, 1], 21_000), hr.Bandit(4, 3, seed=0, explore=0)
    assert play(bandit, labels[:20_000], advice[:20_000, :3]) < 0.7
    pending = bandit.choose(advice[0, :3])
    bandit.add_expert(3)
    bandit.add_action(4)
    assert bandit.update(pending.id, 1.0) == "accepted"
    assert play(bandit, labels[20_000:], advice[20_000:]) > 0.93


def test_reporting_only_successes_teaches_about_as_well():
    labels, advice = skilled([0.7, 0, 0, 0, 0], 3_000)
    full, silent = (play(hr.Bandit(4, 5, seed=0, clock=Clock()), labels, advice, one) for one in (0, 1))
    assert silent > full - 0.02


@pytest.mark.parametrize("loss", [0.25, math.nan])
def test_a_revised_round_leaves_the_sums_as_if_it_had_been_right(loss):
    problem, advice = Problem(2, 2), Advice(PICKED, np.array([0, 1], np.int32), np.zeros((0, 0)))
    revised, direct = (hr.Auto().start(problem) for _ in range(2))
    for learner in revised, direct:
        memo = np.zeros(hr.Auto().memo_size(problem))
        with np.errstate(over="ignore"):
            round = Round(advice, memo, *learner.act(advice, memo, new_sampler(0, 2, 2)))
    revised.learn(round, 1.0)
    revised.revise(round, 1.0, loss)
    if not math.isnan(loss):
        direct.learn(round, loss)
        assert revised.master.losses == pytest.approx(direct.master.losses)
    for name in "rounds", "rewards", "squares":
        assert revised.learned.sums[name] == pytest.approx(direct.learned.sums[name])
    assert revised.learned.features.variances == pytest.approx(direct.learned.features.variances)


def test_a_decision_that_is_pending_while_an_action_is_added_teaches_nothing_about_it():
    bandit = hr.Bandit(2, 2, seed=0)
    play(bandit, *skilled([0.8, 0.2], 200, actions=2))
    pending = bandit.choose_many([[0, 1]] * 20)
    bandit.add_action(2)
    untouched = engine(bandit).learner.learned.regression.actions[2].copy()
    bandit.update_many(pending.ids, np.ones(20))
    assert (engine(bandit).learner.learned.regression.actions[2] == untouched).all()
