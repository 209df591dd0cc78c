"""Moments by enumerating every action."""

import numpy as np
import pytest
from driving import engine, force, random_advice

import hedgerow as hr
from hedgerow.kernels.advice import SOFT, Advice
from hedgerow.kernels.estimators import estimate_losses
from hedgerow.kernels.rounds import Round


def estimates_by_action(theta, phi, losses):
    advice = Advice(SOFT, np.zeros(len(theta), np.int32), theta.T.copy())
    estimates = np.zeros((len(phi), len(theta)))
    for action, out in enumerate(estimates):
        estimate_losses(Round(advice, np.zeros(0), action, phi[action]), losses[action], 0.0, out)
    return estimates


@pytest.mark.parametrize("seed", range(5))
def test_unbiased(seed):
    rng = np.random.default_rng(seed)
    theta, p, losses = rng.dirichlet(np.ones(4), 7), rng.dirichlet(np.ones(7)), rng.random(4)
    assert p @ theta @ estimates_by_action(theta, p @ theta, losses) == pytest.approx(theta @ losses)


@pytest.mark.parametrize("seed", range(5))
def test_variance_identity(seed):
    rng = np.random.default_rng(seed)
    p, losses = rng.dirichlet(np.ones(5)), rng.random(5)
    estimates = estimates_by_action(np.eye(5), p, losses)
    assert p @ estimates**2 == pytest.approx(losses**2 / p)
    assert p @ (estimates - losses) ** 2 == pytest.approx(losses**2 * (1 - p) / p)


@pytest.mark.parametrize("floors", [None, {0: 0.3}])
def test_the_gated_estimate_is_unbiased_and_spares_a_sleeper(floors):
    bandit = hr.Bandit(3, 4, hr.Adaptive(), seed=0, floors=floors)
    for advice in random_advice("soft", 30, 4, 3)[0]:
        bandit.update(bandit.choose(advice).id, loss=0.6)
    theta, losses = (
        np.array([[0.2, 0.5, 0.3], [1, 0, 0], [0, 0.5, 0.5], [0, 0, 0]]),
        np.array([0.9, 0.1, 0.5]),
    )
    mean = -engine(bandit).learner.master.losses
    for action in range(3):
        trial, decision = force(bandit, theta, action)
        trial.update(decision.id, loss=losses[action])
        mean += decision.probability * engine(trial).learner.master.losses
    own = np.average(theta[:3] @ losses, weights=bandit.weights[:3])
    assert mean == pytest.approx([*(theta[:3] @ losses - own), 0], abs=1e-12)


@pytest.mark.parametrize("unused_actions", [0, 3])
def test_the_estimate_divides_by_the_actions_probability(unused_actions):
    advice = np.pad([[1, 0], [0.5, 0.5]], [(0, 0), (0, unused_actions)])
    bandit, decision = force(hr.Bandit(2 + unused_actions, 2, hr.Exp4(rate=1)), advice, 0)
    bandit.update(decision.id, loss=1)
    assert decision.probability == 0.75
    assert np.log(bandit.weights[1] / bandit.weights[0]) == pytest.approx(4 / 3 - 2 / 3)


@pytest.mark.parametrize("algorithm", [hr.Exp3(rate=0.1), hr.Exp4(rate=0.1)])
def test_a_late_loss_uses_the_probability_of_its_decision(algorithm):
    bandit, first = force(hr.Bandit(2, algorithm=algorithm), None, 0)
    while bandit.weights[0] < 0.9:
        decision = bandit.choose()
        bandit.update(decision.id, loss=decision.action)
    before = np.log(bandit.weights[0] / bandit.weights[1])
    bandit.update(first.id, loss=1)
    assert before - np.log(bandit.weights[0] / bandit.weights[1]) == pytest.approx(0.1 * 2)
