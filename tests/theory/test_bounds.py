import itertools
import math

import pytest

from hedgerow.theory import bounds

SIZE = {"experts": 100, "rounds": 10_000}


def test_known_values():
    assert bounds.qftrl(**SIZE, actions=10) == pytest.approx(2163, abs=1)
    assert bounds.doubling_qftrl(**SIZE, capacity=9) == pytest.approx(65_901, abs=1)
    assert bounds.exp3(actions=2, rounds=100) == pytest.approx(16.651, abs=1e-3)
    assert bounds.exp4(**SIZE, actions=10) == pytest.approx(959.7, abs=0.1)
    assert bounds.hedge(**SIZE) == pytest.approx(151.7, abs=0.1)
    assert bounds.adaptive(**SIZE, capacity=9) == pytest.approx(1880.8, abs=0.1)
    assert bounds.adaptive_restricted(**SIZE, capacity=9) == pytest.approx(1295.7, abs=0.1)


@pytest.mark.parametrize("capacity", [0, 1e-5, 0.01, 1, 9, 99])
def test_the_second_form_of_theorem_4_1_follows_from_the_first(capacity):
    guess = math.log(math.e**2 * 100) / 10_000
    first = bounds.doubling_qftrl(**SIZE, capacity=capacity, guess=guess)
    assert first <= bounds.doubling_qftrl(**SIZE, capacity=capacity) <= first + 40 * math.e * guess * 10_000


def test_theorem_4_1_is_trivial_on_a_short_horizon():
    assert bounds.doubling_qftrl(experts=100, rounds=6, capacity=1) == 6


def test_the_sharp_constant_covers_the_proof_of_theorem_3_1():
    for experts, actions in itertools.product([1, 2, 7, 100, 10**6], [1, 2, 10, 1000]):
        width = min(experts, actions)
        spread = math.log(experts / width)
        q = (1 + spread / (math.hypot(spread, 2) + 2)) / 2
        proved = math.sqrt(2 * experts ** (1 - q) * width**q / (q * (1 - q)))
        assert proved <= bounds.qftrl_sharp(experts=experts, actions=actions, rounds=1) <= 1.2 * proved


def test_lower_rates():
    assert bounds.clique_lower_rate(experts=5, actions=5, rounds=1) ** 2 == pytest.approx(math.log(4 * 3))
    assert bounds.restricted_lower_rate(experts=8, actions=2, rounds=1) ** 2 == pytest.approx(math.log(16))
    assert bounds.restricted_lower_rate(experts=4, actions=9, rounds=100) == 20
