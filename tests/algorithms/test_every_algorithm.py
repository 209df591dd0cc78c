"""The checks that every algorithm joins by being in hedgerow.algorithms."""

import copy

import numpy as np
import pytest
from driving import OURS, STEPPED, Clock, make, random_advice, state

import hedgerow as hr
from hedgerow.algorithms import ALGORITHMS
from hedgerow.environments import Bernoulli, Experts, Table
from hedgerow.errors import HorizonError, InputError, UnsupportedError

every = pytest.mark.parametrize("name", OURS)
stepped = pytest.mark.parametrize("name", STEPPED)


def assert_distributions(weights):
    assert (weights >= 0).all()
    assert weights.sum(axis=-1) == pytest.approx(1)


@every
def test_ten_million_rounds(name):
    results = hr.simulate(name, Bernoulli(rewards=[1, 0]), 10_000_000, seeds=1)
    assert_distributions(results.weights)
    assert name == "even-split" or results.regret[0, 0] < 20_000


@every
@pytest.mark.parametrize(("experts", "actions"), [(1, 1), (1, 4), (4, 1), (2, 9)])
def test_small_shapes(name, experts, actions):
    advice = random_advice("picked", 50, experts, actions)[0]
    results = hr.simulate(
        name, Table(losses=np.random.default_rng(0).random((50, actions)), advice=advice), seeds=2
    )
    assert_distributions(results.weights)
    assert min(experts, actions) > 1 or results.regret == pytest.approx(0, abs=1e-9)


@every
@pytest.mark.parametrize("loss", [0, 1e-300, 1])
def test_extreme_losses(name, loss):
    losses = np.full((4000, 3), float(loss))
    losses[2000:3000, 0], losses[3000:, 1] = 1, 0
    table = Table(losses=losses, advice=random_advice("picked", 4000, 5, 3)[0])
    assert_distributions(hr.simulate(name, table, seeds=2, delay=7).weights)


@every
def test_it_beats_the_even_split(name):
    results = hr.simulate({"it": name, "even": "even-split"}, Experts([0, 0, 1], 4), 10_000, seeds=3)
    it, even = results.regret.mean(axis=1)
    assert it == even if name == "even-split" else it < even / 2


@stepped
@pytest.mark.parametrize("form", ["plain", "picked"])
def test_steps_batches_and_the_simulator_agree(name, form):
    advice, losses = random_advice(form, 150, 6, 4)[0], np.random.default_rng(1).random((150, 4))
    experts = None if form == "plain" else 6
    results = hr.simulate(name, Table(losses=losses, advice=advice if experts else None), seeds=[5])
    single, batched = (make(name, 4, experts, rounds=150, seed=5) for _ in range(2))
    total = 0
    for round, loss in enumerate(losses):
        decision = single.choose(advice[round])
        single.update(decision.id, loss=loss[decision.action])
        total += loss[decision.action]
        assert list(batched.choose_many(advice[round : round + 1] if experts else 1)) == [decision]
        batched.update_many([decision.id], losses=[loss[decision.action]])
    assert total == pytest.approx(results.losses[0, 0])
    if experts or single.algorithm.plays_its_weights:
        assert single.weights == pytest.approx(results.weights[0, -1], abs=1e-9)


@stepped
def test_a_refused_call_changes_nothing(name):
    bandit = make(name, 3, 2, clock=Clock())
    decision, good = bandit.choose([0, 1]), np.array([0, 1])
    before = state(bandit)
    for refused in [
        *(
            lambda bad=bad: bandit.update(decision.id, bad)
            for bad in (np.nan, np.inf, -np.inf, None, 1.5, "0.9")
        ),
        lambda: bandit.update(decision.id + 1, 1.0),
        lambda: bandit.update_many([decision.id, decision.id + 1], [1, 1]),
        lambda: bandit.update_many([decision.id] * 2, [1, np.nan]),
        lambda: bandit.choose(np.array([0, 3])),
        lambda: bandit.choose(good, eligible=[]),
        lambda: bandit.choose_many(np.array([good, [0, -2]])),
        lambda: bandit.choose_many([good, good], ids=["a", "a"]),
        lambda: bandit.add_expert("new", floor=2),
    ]:
        with pytest.raises(InputError):
            refused()
        assert state(bandit) == before
    assert bandit.update(decision.id, 1.0) == "accepted"


@stepped
def test_saving_changes_nothing_that_follows(name, tmp_path):
    straight, resumed = (make(name, 4, 6, rounds=1000, clock=Clock()) for _ in range(2))
    waiting, rng = [], np.random.default_rng(0)
    for round, advice in enumerate(random_advice("picked", 1000, 6, 4)[0]):
        if round in (0, 1, 500):
            resumed.save(tmp_path / "bandit")
            resumed = hr.Bandit.load(tmp_path / "bandit", clock=Clock())
        id = f"request {round}" if round % 3 else None
        waiting.append(straight.choose(advice, id=id))
        assert resumed.choose(advice, id=id) == waiting[-1]
        if len(waiting) > 20:
            decision = waiting.pop(rng.integers(20))
            for bandit in straight, resumed:
                bandit.update(decision.id, decision.action / 3)
    assert resumed.counts == straight.counts
    assert (resumed.weights == straight.weights).all()


@stepped
def test_training_a_copy_leaves_the_original(name):
    bandit = make(name, 3, clock=Clock())
    before, twin = state(bandit), copy.deepcopy(bandit)
    twin.update(twin.choose().id, 0.0)
    assert state(bandit) == before != state(twin)


@stepped
def test_a_forbidden_action_is_never_played(name):
    bandit, rng = make(name, 5, 3), np.random.default_rng(0)
    for _ in range(300):
        eligible = rng.choice(5, rng.integers(1, 4), replace=False)
        decision = bandit.choose(rng.integers(-1, 5, 3), eligible=eligible)
        assert decision.action in eligible
        assert 0 < decision.probability <= 1
        bandit.update(decision.id, rng.random())
    assert_distributions(bandit.weights)


@pytest.mark.parametrize("name", [name for name in STEPPED if ALGORITHMS[name].knows_probabilities])
def test_without_experts_the_weights_are_the_next_probabilities(name):
    bandit = make(name, 4)
    for _ in range(30):
        weights, decision = bandit.weights, bandit.choose()
        assert decision.probability == pytest.approx(weights[decision.action])
        bandit.update(decision.id, decision.action / 3)


@pytest.mark.parametrize("name", [name for name in STEPPED if ALGORITHMS[name].knows_probabilities])
def test_frequencies_match_the_probabilities(name):
    bandit = make(name, 4, 5)
    for advice in random_advice("picked", 40, 5, 4)[0]:
        bandit.update((decision := bandit.choose(advice)).id, decision.action / 3)
    decisions = bandit.choose_many(np.tile([0, 1, 1, -1, 3], (20_000, 1)))
    for action in np.unique(decisions.actions):
        played = decisions.actions == action
        assert played.mean() == pytest.approx(decisions.probabilities[played].mean(), abs=0.015)


@pytest.mark.parametrize("name", [name for name in STEPPED if ALGORITHMS[name]().for_rounds(2).last_round])
def test_past_the_horizon(name):
    bandit = make(name, 2, rounds=2)
    with pytest.raises(HorizonError, match="cannot make 3 more"):
        bandit.choose_many(3)
    decisions = [bandit.choose(), bandit.choose()]
    with pytest.raises(HorizonError, match="past its horizon"):
        bandit.choose()
    assert bandit.update(decisions[0].id, 1) == "accepted"
    with pytest.raises(HorizonError):
        hr.simulate(bandit.algorithm, Bernoulli(losses=[0, 1]), 3)
    with pytest.raises(InputError, match="horizon="):
        hr.Bandit(2, algorithm=name)


def test_a_bandit_refuses_hedge():
    with pytest.raises(UnsupportedError, match="every action's outcome"):
        hr.Bandit(2, algorithm=hr.Hedge(horizon=5))


@pytest.mark.parametrize("algorithm", [hr.Exp3(rate=50), hr.Exp4(rate=50), hr.QFTRL(rate=50)])
def test_a_huge_rate_can_recover(algorithm):
    losses = np.repeat([[0.0, 1.0], [1.0, 0.0]], 3000, axis=0)
    weights = hr.simulate(algorithm, Table(losses=losses), seeds=1).weights[0]
    assert_distributions(weights)
    assert weights[-1, 1] > 0.99
