import signal
import threading
import tracemalloc

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.environments import Adversary, Bernoulli, Experts, Switching, Table
from hedgerow.errors import InputError


def test_results_do_not_depend_on_the_workers():
    one, many = (hr.simulate(["exp4", "thompson"], Experts(6, 3), 2000, 7, workers=count) for count in (1, 5))
    assert one.regret.shape == (2, 7)
    assert (one.curves == many.curves).all()
    assert (one.weights == many.weights).all()
    assert len(set(one.regret[0])) == 7
    assert hr.simulate("thompson", Experts(6, 3), 2000, [4]).regret[0, 0] == one.regret[1, 4]


def test_regret_is_in_mean_losses():
    by_loss, by_reward = (
        hr.simulate("even-split", Bernoulli(**means), 100_000, 2)
        for means in ({"losses": [0.25, 0.75]}, {"rewards": [0.75, 0.25]})
    )
    assert (by_loss.regret == by_reward.regret).all()
    assert by_loss.regret == pytest.approx(25_000, rel=0.02)
    assert by_loss.expert_losses[0] == pytest.approx([25_000, 75_000])


def test_switching():
    results = hr.simulate("even-split", Switching(losses=[[0, 1], [1, 0.5]], every=100), 250, 1)
    assert results.expert_losses[0] == pytest.approx([100, 200])


def test_experts_who_agree_cost_nothing():
    regrets = [
        hr.simulate("even-split", Experts(5, 4, agreement=dial), 20_000, 2).regret.mean()
        for dial in (0, 0.5, 1)
    ]
    assert regrets == pytest.approx([regrets[0], regrets[0] / 2, 0], rel=0.1, abs=1e-6)


def test_the_adversary_punishes_a_habit():
    results = hr.simulate("even-split", Adversary(3, advice=[0]), 1000, 1)
    assert results.losses[0, 0] > 950


def test_a_sleeper_is_charged_what_the_learner_was():
    advice = np.tile([0, -1, -1], (10, 1))
    advice[:4, 1] = 1
    results = hr.simulate("even-split", Table(losses=np.tile([1.0, 0.0], (10, 1)), advice=advice), seeds=1)
    assert results.expert_losses[0].tolist() == [10, 6, results.losses[0, 0]]


def test_delay_withholds_outcomes():
    weights = hr.simulate("exp4", Bernoulli(losses=[1, 1, 1]), 100, 1, delay=40).weights[0]
    assert np.ptp(weights[39]) == 0 < np.ptp(weights[40])


def test_memory_does_not_grow_with_the_rounds():
    def peak(rounds):
        tracemalloc.start()
        hr.simulate("exp3", Bernoulli(losses=[0.4, 0.6]), rounds, 4)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1000)
    assert peak(1_000_000) < 2 * peak(1000)


def test_progress_and_ctrl_c():
    seen, threads = [], threading.active_count()
    hr.simulate("exp3", Bernoulli(losses=[0, 1]), 1000, 3, progress=lambda *report: seen.append(report))
    assert seen == sorted(seen)
    assert seen[-1] == (3000, 3000)

    def interrupt(played, everything):
        if played > 1_000_000 and seen:
            seen.clear()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        hr.simulate("exp3", Bernoulli(losses=[0, 1]), 10**8, progress=interrupt)
    assert threading.active_count() <= threads


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Bernoulli(), "either losses= or rewards="),
        (lambda: Bernoulli(losses=[0.5, np.nan]), r"losses\[1\] is nan"),
        (lambda: Table(losses=[[0, 1], [0, 2]]), r"losses\[1, 1\] is 2"),
        (lambda: Table(losses=[[0, 1]], advice=[[0, 2]]), r"advice\[0, 1\] is not an action"),
        (lambda: Table(losses=[[0, 1]], advice=[[[0.5, 0.4]]]), "sum to 1"),
        (lambda: Table(losses=[[0, 1]], advice=[[0], [1]]), "1 rounds of outcomes but 2"),
        (lambda: hr.simulate("exp3", Table(losses=[[0, 1]]), 2), "rounds must be"),
        (lambda: hr.simulate("exp3", Bernoulli(losses=[0])), "never ends, so give rounds="),
        (lambda: hr.simulate(["exp3", "Exp3"], Bernoulli(losses=[0]), 5), "twice"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
