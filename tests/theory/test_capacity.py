import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow.errors import InputError
from hedgerow.theory.capacity import capacity, chi_squared, disagreement


def plain_q(advice, weights):
    """Q at each row of `weights`, straight from its definition."""
    first, second = weights @ advice, weights @ advice**2
    return np.divide(second, first, out=np.zeros_like(first), where=first > 0).sum(axis=-1) - 1


def assert_exact(advice, expected):
    found = capacity(advice)
    assert found.lower == pytest.approx(expected, abs=1e-7)
    assert found.upper == pytest.approx(expected, abs=1e-6)


@st.composite
def distributions(draw):
    """Small whole numbers, so that zeros, ties and duplicate experts are common."""
    actions = draw(st.integers(1, 5))
    row = st.lists(st.sampled_from([0, 0, 1, 1, 2, 3, 7, 50, 1000]), min_size=actions, max_size=actions)
    counts = np.array(draw(st.lists(row.filter(any), min_size=1, max_size=6)), float)
    return counts / counts.sum(axis=1, keepdims=True)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(distributions(), st.sampled_from([0, 3, 200]))
def test_brute_force_never_leaves_the_bracket(advice, steps):
    found = capacity(advice, steps=steps)
    rng = np.random.default_rng(0)
    tried = np.vstack([rng.dirichlet(np.full(len(advice), spread), 1000) for spread in (0.1, 1, 5)])
    assert plain_q(advice, tried).max() <= found.upper + 1e-9
    assert plain_q(advice, found.witness) == pytest.approx(found.lower, abs=1e-9)
    assert found.witness.min() >= 0
    assert found.witness.sum() == pytest.approx(1)
    assert 0 <= found.lower <= found.upper <= min(advice.shape) - 1 + 1e-9


def test_the_search_does_as_well_as_brute_force():
    rng = np.random.default_rng(1)
    rounds, tried = rng.dirichlet(np.full(3, 0.5), (100, 5)), rng.dirichlet(np.full(5, 0.2), 5000)
    brute = [plain_q(advice, tried).max() for advice in rounds]
    assert (capacity(rounds).lower >= np.array(brute) - 1e-3).all()


@pytest.mark.parametrize("advice", [[[0.2, 0.3, 0.5]] * 4, [[0.2, 0.8]], [[1.0]] * 3, [[0.0, 0.0]] * 2])
def test_experts_that_cannot_differ_have_no_capacity(advice):
    assert_exact(advice, 0)


def test_two_actions():
    for first in np.random.default_rng(2).random((50, 6)):
        high, low = first.max(), first.min()
        expected = 1 - (math.sqrt(high * low) + math.sqrt((1 - high) * (1 - low))) ** 2
        assert_exact(np.column_stack([first, 1 - first]), expected)


def test_two_experts():
    t = np.linspace(0, 1, 20_001)[:, None]
    for v, w in np.random.default_rng(3).dirichlet(np.ones(4), (20, 2)):
        assert_exact([v, w], 1 - (v * w / (t * v + (1 - t) * w)).sum(axis=1).min())


@pytest.mark.parametrize("picks", [[0, 1, 2, 3, 4], [0, 0, 0, 0, 3, 3, 1]])
@pytest.mark.parametrize("greed", [0.1, 0.7, 1.0])
def test_epsilon_greedy_experts(picks, greed):
    distinct = len(set(picks))
    expected = greed**2 * (distinct - 1) / (greed + distinct * (1 - greed) / 5)
    assert_exact((1 - greed) / 5 + greed * np.eye(5)[picks], expected)


def test_experts_uniform_on_subsets():
    advice = [np.isin(range(6), subset) / 2 for subset in itertools.combinations(range(5), 2)]
    assert_exact(advice, 5 / 2 - 1)


def test_a_supremum_that_no_weights_attain():
    assert_exact([[1, 0], [0.5, 0.5]], 0.5)
    assert disagreement([[1, 0], [0.5, 0.5]], [1, 0]) == 0


def test_the_higher_of_two_local_maxima_is_found():
    advice = [[0, 0.03, 0.97], [0.6, 0.35, 0.05], [0.94, 0, 0.06], [0.1, 0, 0.9]]
    assert capacity(advice).lower == pytest.approx(1.06897, abs=1e-5)


def test_q_is_not_concave():
    advice = [[1, 0], [0.5, 0.5], [0, 1]]
    points = [3 / 4, 1 / 8, 1 / 8], [3 / 8, 1 / 2, 1 / 8], [9 / 16, 5 / 16, 1 / 8]
    left, right, middle = (disagreement(advice, weights) for weights in points)
    assert (left, right, middle) == pytest.approx((31 / 39, 7 / 15, 127 / 207))
    assert middle < (left + right) / 2


def test_q_is_the_mean_divergence_from_the_mixture():
    rng = np.random.default_rng(4)
    advice, weights = rng.dirichlet(np.ones(3), 5), rng.dirichlet(np.ones(5))
    divergences = [chi_squared(row, weights @ advice) for row in advice]
    assert disagreement(advice, weights) == pytest.approx(weights @ divergences)
    assert chi_squared([1, 0, 0], [0.5, 0.5, 0]) == 1
    assert chi_squared([0.5, 0.5], [1, 0]) == math.inf


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_one_action_advice_counts_the_actions_named(dtype):
    picks = np.random.default_rng(5).integers(-1, 4, (300, 3)).astype(dtype)
    expected = [max(len(set(row) - {-1}) - 1, 0) for row in picks.tolist()]
    for advice in picks, np.eye(5)[picks][..., :4]:
        found = capacity(advice)
        assert found.lower.tolist() == found.upper.tolist() == expected
        assert list(map(disagreement, advice, found.witness)) == pytest.approx(expected)
    assert capacity([10**12, 3, 3]).upper == 1


def test_a_batch_equals_its_rounds_and_sleepers_change_nothing():
    rounds = np.random.default_rng(6).dirichlet(np.ones(3), (5, 4))
    batch = capacity(rounds)
    assert batch.lower.tolist() == [capacity(advice).lower for advice in rounds]
    padded = capacity(np.pad(rounds, [(0, 0), (1, 0), (0, 1)]))
    assert padded.lower == pytest.approx(batch.lower, abs=1e-4)
    assert padded.upper == pytest.approx(batch.upper, abs=1e-2)
    assert not padded.witness[:, 0].any()


@pytest.mark.parametrize(
    ("advice", "message"),
    [
        ([0.5, 0.5], r"float64 of shape \(2,\)"),
        ([], "not empty"),
        (["a", "b"], "must be integers"),
        ([[0.5, 0.5], [1.0]], "differ in length"),
        (["small", "large"], "hedgerow capacity FILE"),
        ([[0, 1], [1, -2]], "round 1, expert 1 names action -2"),
        ([[0.5, 0.5], [0.9, 0.3]], "expert 1 must be probabilities"),
        ([[[1.0, 0.0]], [[math.nan, 1.0]]], "round 1, the advice of expert 0"),
        ([[1.5, -0.5]], "not negative"),
    ],
)
def test_bad_advice_is_refused_with_its_place(advice, message):
    with pytest.raises(InputError, match=message):
        capacity(advice)
