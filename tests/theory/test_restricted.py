import math

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.algorithms import ALGORITHMS
from hedgerow.environments import Cliques, PlantedExpert, StickyAdvice, Table
from hedgerow.errors import HorizonError, InputError, UnsupportedError
from hedgerow.kernels.simulate import play
from hedgerow.kernels.stream import WORLD, new_stream
from hedgerow.simulation.run import prepare
from hedgerow.theory import CliqueGraph, GraphLearner

ALLOWED = ["adaptive", "exp4", "qftrl"]


@pytest.mark.parametrize(
    ("algorithm", "expected"),
    [
        (hr.Exp4(rate=0.5), [0.257780250521, 0.344304954332, 0.397914795148]),
        (hr.QFTRL(horizon=3), [0.182150521333, 0.332857570096, 0.484991908570]),
    ],
)
def test_one_column_gives_the_weights_of_the_standard_model(algorithm, expected):
    advice = np.array([[1, 0], [0.5, 0.5], [0.25, 0.75]])
    for seed in range(20):  # until the second round's expert is one who can play action 1
        bandit = hr.RestrictedBandit(2, 3, algorithm, seed)
        for action, loss in (0, 1), (1, 0.5), (0, 0.25):
            if advice[bandit.choose(), action]:
                bandit.update(action, advice[:, action], loss=loss)
        if bandit.rounds == 3:
            break
    assert bandit.weights == pytest.approx(expected, abs=1e-10)


def test_adaptive_is_the_learner_of_theorem_a():
    rng, bandit = np.random.default_rng(0), hr.RestrictedBandit(3, 5, seed=0)
    totals, gap, weights = np.zeros(5), 0.0, np.full(5, 0.2)
    for _ in range(300):
        advice = rng.dirichlet(np.full(3, 0.3), 5)
        action, loss = rng.choice(3, p=advice[bandit.choose()]), rng.random()
        bandit.update(action, dict(enumerate(advice[:, action])), loss=loss)

        z, heat = (advice[:, action] / (weights @ advice[:, action]) - 1) * loss, gap / math.log(5)
        gap += heat * math.log(weights @ np.exp(-z / heat)) if heat else max(-z)
        totals += z
        weights = np.exp((totals.min() - totals) * math.log(5) / gap)
        weights /= weights.sum()
        assert bandit.weights == pytest.approx(weights, abs=1e-8)


@pytest.mark.parametrize("name", ALLOWED)
@pytest.mark.parametrize("actions", [2, 5, 6])
def test_the_reduction_keeps_regret_path_by_path(name, actions):
    rounds, vertices = 200, 8
    losses = np.random.default_rng(actions).random((rounds, vertices)) < np.linspace(0.2, 0.7, vertices)
    results = hr.simulate(name, Cliques(losses=losses, actions=actions), seeds=3)
    graph = CliqueGraph(vertices, actions)
    for seed, curve in enumerate(results.curves[0]):
        player = GraphLearner(hr.RestrictedBandit(actions, vertices, results.algorithms[name], seed), graph)
        suffered = []
        for row in losses:
            vertex = player.choose()
            player.update(row[graph.neighbours(vertex)])
            suffered.append(row[vertex])
        assert curve.tolist() == (np.cumsum(suffered) - losses.cumsum(axis=0).min(axis=1)).tolist()


def test_the_wrapper_takes_any_learner_and_shows_it_only_the_backers():
    class Stubborn:
        def choose(self):
            return 3

        def update(self, action, backers, *, loss):
            self.heard = action, backers, loss

    graph = CliqueGraph(vertices=8, actions=5)
    assert graph.action_losses.tolist() == [0, 1, 0, 1, 1]
    assert graph.advice([0, 1, 1, 1, 0, 0, 0, 1]).tolist() == [0, 3, 1, 3, 0, 2, 0, 3]
    player = GraphLearner(Stubborn(), graph)
    assert graph.neighbours(player.choose()).tolist() == [1, 3, 5, 7]
    with pytest.raises(InputError, match="4 numbers, each 0 or 1"):
        player.update([1, 0.5, 0, 1])
    player.update([1, 1, 0, 1])
    assert player.learner.heard == (3, [1, 3, 7], 1)


def test_the_simulator_picks_its_expert_whatever_the_advice():
    """With no loss there is nothing to learn, so the picks must be those of a learner shown other advice."""

    picks = []
    for advice in [0, 1, 2], [2, 0, 1]:
        table = Table(losses=np.zeros((50, 3)), advice=np.tile(advice, (50, 1)))
        table.restricted = True
        run = prepare(hr.Adaptive(), table, 50, 0, delay=50)
        play(run, 0, 50)
        picks.append([advice.index(action) for action in run.rounds.entries["action"][:50]])
    assert picks[0] == picks[1]
    assert set(picks[0]) == {0, 1, 2}


@pytest.mark.parametrize("name", sorted(name for name in ALGORITHMS if name not in ALLOWED))
def test_other_algorithms_are_refused_with_a_reason(name):
    reason = "restart test needs Q" if name == "doubling-qftrl" else "under restricted advice, because"
    with pytest.raises(UnsupportedError, match=reason):
        hr.RestrictedBandit(2, 3, name)
    with pytest.raises(UnsupportedError, match=reason):
        hr.simulate(name, PlantedExpert(8, 4, gap=0.1), 10)


def test_an_expert_who_may_be_picked_unseen_cannot_abstain():
    table = Table(losses=np.ones((2, 2)), advice=[[0, 1], [0, -1]])
    with pytest.raises(UnsupportedError, match="may abstain"):
        hr.simulate("exp4", table, restricted=True)
    assert not table.restricted


@pytest.mark.parametrize(
    ("action", "backers", "reward", "message"),
    [
        ("up", ["a", "b"], 1, "no action 'up'"),
        ("left", ["a", "b", "c"], 1, "no expert 'c'"),
        ("left", [], 1, "must be among the backers"),
        ("left", "ab", 1, "a list of experts"),
        ("left", [1.0, 1.0], 1, "names each once"),
        ("left", [1, 1], 1, "names each once"),
        ("left", {"a": 1, "b": 1.5}, 1, "'b''s probability"),
        ("left", np.array([1, np.nan]), 1, "2 probabilities"),
        ("left", ["a", "b"], math.nan, "a reward"),
    ],
)
def test_a_bad_report_changes_nothing(action, backers, reward, message):
    bandit = hr.RestrictedBandit(["left", "right"], ["a", "b"], hr.Exp4(horizon=1), seed=0)
    with pytest.raises(InputError, match="call choose"):
        bandit.update("left", ["a", "b"], reward=1)
    expert = bandit.choose()
    with pytest.raises(InputError, match=message):
        bandit.update(action, backers, reward=reward)
    assert (bandit.choose(), bandit.rounds, bandit.weights.tolist()) == (expert, 0, [0.5, 0.5])
    bandit.update("left", [expert], reward=0)
    assert bandit.weights["ab".index(expert)] < 0.5
    with pytest.raises(HorizonError):
        bandit.choose()


def test_only_the_planted_expert_beats_a_coin():
    environment, stream = PlantedExpert(7, 5, gap=0.3), new_stream(0, WORLD)
    world, losses = environment.start(3), np.zeros(7)
    with np.errstate(over="ignore"):
        for number in range(1000):
            world.advance(number, 0, stream)
            assert (world.advice // 2 == np.arange(7) % 2).all()
            losses += world.losses[world.advice] / 1000
    assert losses == pytest.approx(0.5 - 0.3 * (np.arange(7) == environment.planted(3)), abs=0.06)
    assert {environment.planted(seed) for seed in range(60)} == set(range(7))


def test_sticky_advice_changes_only_in_the_batch_just_played():
    environment, stream = StickyAdvice(3, 40, gap=0.2), new_stream(0, WORLD)
    world, batch_of = environment.start(0), np.repeat([-1, 0, 1, 2], [1, 40, 40, 40])
    with np.errstate(over="ignore"):
        world.advance(0, -1, stream)
        for number, action in enumerate([0, 1, 4, 6, 5, 2, 3, 0], 1):
            before = world.advice.copy()
            world.advance(number, action, stream)
            assert set(batch_of[world.advice != before]) == ({(action - 1) // 2} if action else set())
            assert ((world.advice - 1) // 2 == batch_of).all()
            assert world.losses[world.advice[environment.planted(0)]] == pytest.approx(0.3)
            assert sorted(world.losses) == pytest.approx([0.3, 0.4, 0.5, 0.5, 0.5, 0.5, 0.7])
