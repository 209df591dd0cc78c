from dataclasses import replace

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.environments import Adversary, Bernoulli, Table
from hedgerow.theory import bounds

ADVICE = np.tile([0, 0, 1, 1, 1], (100, 1))


@pytest.fixture(scope="module")
def results():
    return hr.simulate("exp4", Table(losses=np.ones((100, 4)), advice=ADVICE), seeds=1)


def bound_of(results, algorithm, **changes):
    return replace(results, algorithms={"it": algorithm.for_rounds(100)}, **changes).bounds().get("it")


@pytest.mark.parametrize(
    ("algorithm", "source", "regret"),
    [
        (hr.Exp3(), "Exp3's bound", bounds.exp3(actions=5, rounds=100)),
        (hr.Exp4(), "EXP4's bound", bounds.exp4(experts=5, actions=4, rounds=100)),
        (hr.Exp4(horizon=900), "EXP4's bound", bounds.exp4(experts=5, actions=4, rounds=900)),
        (hr.Hedge(), "Hedge's bound", bounds.hedge(experts=5, rounds=100)),
        (hr.QFTRL(), "Theorem 3.1", bounds.qftrl(experts=5, actions=4, rounds=100)),
        (hr.DoublingQFTRL(), "Theorem 4.1", bounds.doubling_qftrl(experts=5, rounds=100, capacity=1)),
        (
            hr.DoublingQFTRL(400, 2),
            "Theorem 4.1",
            bounds.doubling_qftrl(experts=5, rounds=400, capacity=0.25, guess=2),
        ),
        (hr.Auto(), "Auto's bound", bounds.auto(experts=5, rounds=100, capacity=1)),
        (hr.Adaptive(), "Theorem A'", bounds.adaptive(experts=5, rounds=100, capacity=1)),
    ],
)
def test_each_algorithm_names_its_theorem(results, algorithm, source, regret):
    assert bound_of(results, algorithm) == (source, regret)


@pytest.mark.parametrize(
    "algorithm",
    [hr.Exp4(rate=0.1), hr.QFTRL(q=0.3), hr.DoublingQFTRL(horizon=3), hr.Thompson(), hr.EvenSplit()],
)
def test_settings_of_ones_own_have_no_bound(results, algorithm):
    assert bound_of(results, algorithm) is None


def test_the_environment_decides_the_capacity_and_the_protocol(results):
    alike = Bernoulli(losses=[0.5] * 4, advice=[[0.25] * 4] * 5)
    alike.restricted = True
    expected = bounds.adaptive_restricted(experts=5, rounds=100, capacity=0)
    assert bound_of(results, hr.Adaptive(), environment=alike) == ("Theorem A", expected)
    # Auto's learned expert may disagree with distributions that agree among themselves.
    assert bound_of(results, hr.Auto(), environment=alike).regret == bounds.auto(
        experts=5, rounds=100, capacity=4
    )


def test_no_bound_with_a_delay_a_reacting_environment_or_abstention(results):
    assert results.bounds()
    assert not replace(results, delay=1).bounds()
    assert not replace(results, environment=Adversary(4)).bounds()
    advice = ADVICE.copy()
    advice[70, 2] = -1
    assert not hr.simulate("exp4", Table(losses=np.ones((100, 4)), advice=advice), seeds=1).bounds()


def test_the_plot_overlays_only_bounds_that_apply_and_say_something(results):
    def shown(results, **options):
        (axes,) = results.plot(**options).axes
        levels = [line.get_ydata()[0] for line in axes.lines if line.is_dashed() and len(line.get_ydata())]
        return [text.get_text() for text in axes.get_legend().get_texts()], levels

    near = replace(results, curves=results.curves + 20)
    assert shown(near) == (["EXP4's bound: 35.9", "exp4"], [results.bounds()["exp4"].regret])
    assert shown(results) == (["EXP4's bound: 35.9 (off scale)", "exp4"], [])
    assert shown(near, bounds=False) == shown(replace(near, delay=1)) == (["exp4"], [])
    assert shown(replace(near, algorithms={"vacuous": hr.DoublingQFTRL(100)})) == (["vacuous"], [])
