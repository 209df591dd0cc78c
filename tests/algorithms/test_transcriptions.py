import math

import numpy as np
import pytest
import transcriptions as plain
from driving import engine, force, random_advice

import hedgerow as hr
from hedgerow.algorithms.doubling_qftrl import EPOCH, begin_epoch
from hedgerow.kernels.tsallis import new_solver

T = 300
PAIRS = {
    "exp4": lambda n, k: (hr.Exp4(horizon=T), plain.Exp4(n, k, T)),
    "exp4-ix": lambda n, k: (hr.Exp4IX(), plain.Exp4IX(n, k)),
    "algorithm 1": lambda n, k: (hr.QFTRL(horizon=T), plain.Algorithm1(n, k, T)),
    "algorithm 1, q=0.1": lambda n, k: (hr.QFTRL(horizon=T, q=0.1), plain.Algorithm1(n, k, T, 0.1)),
    "algorithm 1, q=0.9": lambda n, k: (hr.QFTRL(horizon=T, q=0.9), plain.Algorithm1(n, k, T, 0.9)),
    "algorithm 2": lambda n, k: (hr.DoublingQFTRL(horizon=T), plain.Algorithm2(n, T)),
    "algorithm 2, J=1": lambda n, k: (hr.DoublingQFTRL(horizon=T, guess=1), plain.Algorithm2(n, T, 1)),
    "algorithm 2, tiny J": lambda n, k: (
        hr.DoublingQFTRL(horizon=T, guess=1e-9),
        plain.Algorithm2(n, T, 1e-9),
    ),
    "tsallis-inf": lambda n, k: (hr.TsallisINF(), plain.TsallisINF(n)),
    "adaptive": lambda n, k: (hr.Adaptive(), plain.Adaptive(n)),
}


def follow(algorithm, reference, form, experts, actions):
    bandit = hr.Bandit(actions, None if form == "plain" else experts, algorithm, seed=1)
    losses = np.random.default_rng(2).random((T, actions)).round(1) * np.linspace(0.5, 1, actions)
    for advice, theta, loss in zip(*random_advice(form, T, experts, actions), losses, strict=True):
        decision = bandit.choose(advice)
        assert decision.probability == pytest.approx(reference.p @ theta[:, decision.action], abs=1e-9)
        bandit.update(decision.id, loss=loss[decision.action])
        reference.step(theta, decision.action, loss[decision.action])
        np.testing.assert_allclose(bandit.weights, reference.p, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize(
    ("form", "experts", "actions"), [("picked", 21, 4), ("soft", 13, 5), ("soft", 3, 6), ("plain", 5, 5)]
)
def test_whole_trajectory(name, form, experts, actions):
    algorithm, reference = PAIRS[name](experts, actions)
    follow(algorithm, reference, form, experts, actions)
    if name == "algorithm 2":
        assert reference.restarts >= 3


def test_exp3_follows_the_note():
    follow(hr.Exp3(horizon=T), plain.Exp3(7, T), "plain", 7, 7)


@pytest.mark.parametrize("form", ["picked", "soft"])
def test_hedge(form):
    advice, thetas = random_advice(form, 100, 9, 4)
    losses = np.random.default_rng(0).random((100, 4))
    results = hr.simulate(hr.Hedge(), hr.environments.Table(losses=losses, advice=advice), seeds=1)
    reference = plain.Hedge(9, 100)
    for theta, loss, weights in zip(thetas, losses, results.weights[0], strict=True):
        reference.step(theta, loss)
        np.testing.assert_allclose(weights, reference.p, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("algorithm", "expected"),
    [
        (hr.Exp4(rate=0.5), [0.257780250521, 0.344304954332, 0.397914795148]),
        (hr.QFTRL(horizon=3), [0.182150521333, 0.332857570096, 0.484991908570]),
        (hr.DoublingQFTRL(horizon=3, guess=1), [0.269296109764, 0.342217359854, 0.388486530382]),
    ],
)
def test_known_values(algorithm, expected):
    bandit = hr.Bandit(2, 3, algorithm)
    for action, loss in (0, 1), (1, 0.5), (0, 0.25):
        bandit, decision = force(bandit, np.array([[1, 0], [0.5, 0.5], [0.25, 0.75]]), action)
        bandit.update(decision.id, loss=loss)
    assert bandit.weights == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("advice", [np.arange(3), np.eye(3)])
def test_a_tie_does_not_restart(advice):
    bandit, levels = hr.Bandit(3, 3, hr.DoublingQFTRL(horizon=16, guess=0.25), seed=0), []
    for _ in range(16):
        levels.append(engine(bandit).learner.epoch["level"][0])
        bandit.update(bandit.choose(advice).id, loss=0.7)
    assert levels == [-3] * 3 + [-2] * 5 + [-1] * 8


@pytest.mark.parametrize(("capacity", "level"), [(1, -1), (16, 3), (math.nextafter(16, 17), 4), (0.3, -2)])
def test_levels_are_exact(capacity, level):
    begin_epoch(epoch := np.zeros(1, EPOCH), capacity, 100, 1000)
    assert epoch["level"][0] == level


@pytest.mark.parametrize("q", [0.05, 0.5, 0.7, 0.999])
def test_the_tsallis_step_survives_any_jump(q):
    leader = new_solver(3)
    for losses in [0, 1e6, 1e12], [1e12, 1e6, 0], [3, 2, 1], [1e12] * 3:
        leader.losses[:] = losses
        leader.follow(q, 0.5)
        assert leader.weights == pytest.approx(
            plain.tsallis_argmin(np.array(losses, float), q, 0.5), abs=1e-11
        )
